"""`inspect` and `compare`."""

import itertools
from pathlib import Path

import av
import cv2
import numpy as np

from command_timing.measurement import scale_count, time_command
from irisedge.core.arrays import GrayImage
from irisedge.sources.demo import LENGTH, render_demo_face, render_demo_frame


def time_inspection(directory: Path, scale: float) -> None:
    """Time `inspect` on directories, videos and large stills, which it creates in `directory`."""
    frames = [render_demo_frame(frame_index)[0] for frame_index in range(0, LENGTH, 2)]
    for index, gray in enumerate(frames):
        cv2.imwrite(str(directory / f"{index}.jpg"), gray)
    for file_count in (scale_count(1000, scale), scale_count(10_000, scale)):
        image_directory = directory / f"files{file_count}"
        image_directory.mkdir(exist_ok=True)
        for index in range(file_count):
            (image_directory / f"{index}.jpg").hardlink_to(directory / f"{index % len(frames)}.jpg")
        time_command(f"inspect, {file_count} files", "inspect", image_directory, "--json")
        overlay_options = ["--json", "--overlay", str(directory / f"overlays{file_count}")]
        time_command(f"inspect --overlay, {file_count} files", "inspect", image_directory, *overlay_options)

    for frame_count in (scale_count(540, scale), scale_count(5400, scale)):
        _write_video(directory / "video.mp4", frames, frame_count)
        time_command(f"inspect, H.264 video of {frame_count} frames", "inspect", directory / "video.mp4", "--json")

    face = render_demo_face(50)[0]
    magenta_face = np.dstack([face, face // 8, face])  # as a NoIR camera saves it
    for width, height in ((4608, 2592), (9216, 5184)):
        cv2.imwrite(str(directory / "still.jpg"), cv2.resize(magenta_face, (width, height)))
        time_command(
            f"inspect, color JPEG of {width * height / 1e6:.0f} megapixels", "inspect", directory / "still.jpg"
        )


def time_comparison(directory: Path, scale: float) -> None:
    """Time `compare` on two images of one eye, and on two of a face. Neither depends on `scale`."""
    for name, render_frame in (("640x480 eyes", render_demo_frame), ("2304x1296 faces", render_demo_face)):
        cv2.imwrite(str(directory / "a.png"), render_frame(50)[0])
        cv2.imwrite(str(directory / "b.png"), render_frame(60)[0])
        time_command(f"compare, two {name}", "compare", directory / "a.png", directory / "b.png")


def _write_video(path: Path, frames: list[GrayImage], frame_count: int) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, options={"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.cctx.height, stream.cctx.width = frames[0].shape
        for gray in itertools.islice(itertools.cycle(frames), frame_count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(gray, "gray")))
        container.mux(stream.encode())
