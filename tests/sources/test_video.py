import os
from fractions import Fraction

import av
import numpy as np
import pytest
from support.images import render_eye_frame, write_frames

import irisedge

FRAME_COUNT = 30
GRAY = np.ascontiguousarray(render_eye_frame()[::4, ::4])
CODECS = {".avi": "mjpeg", ".mjpeg": "mjpeg", ".webm": "libvpx", ".mpg": "mpeg2video"}


def write_video(path, times_ms=None, audio_ms=0, display_rotation=None):
    """Write a moving eye at 30 frames a second, or at `times_ms`, with `audio_ms` of silence."""
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(path, "w", container_options=options) as container:
        stream = container.add_stream(CODECS.get(path.suffix, "libx264"), 30)
        stream.cctx.height, stream.cctx.width = GRAY.shape
        stream.cctx.pix_fmt = "yuvj420p" if stream.cctx.name == "mjpeg" else "yuv420p"
        stream.cctx.time_base = Fraction(1, 1000 if times_ms else 30)
        if display_rotation:
            stream.set_display_rotation(*display_rotation)
        audio_stream = container.add_stream("aac", 8000, layout="mono") if audio_ms else None
        for index, timestamp in enumerate(times_ms or range(FRAME_COUNT)):
            frame = av.VideoFrame.from_ndarray(np.roll(GRAY, index, axis=1), "gray")
            frame.pts = timestamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio_stream:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8 * audio_ms), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            silence.pts = 0
            container.mux(audio_stream.encode(silence) + audio_stream.encode())
    return path


def list_video_packets(path):
    """Return the offset and the size of each packet."""
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def read_timestamps_ms(path):
    return [round(frame.timestamp_ns / 1e6) for frame in irisedge.open_source(path)]


def compute_mean_difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("suffix", [".avi", ".h264", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpg", ".ts", ".webm"])
def test_open_source_of_video_yields_every_frame_at_its_rate(tmp_path, suffix):
    write_video(tmp_path / f"video{suffix}")
    frames = list(irisedge.open_source(tmp_path))
    assert [frame.number for frame in frames] == list(range(FRAME_COUNT))
    assert [frame.timestamp_ns / 1e9 for frame in frames] == pytest.approx(np.arange(FRAME_COUNT) / 30, abs=1e-3)
    assert compute_mean_difference(frames[0].gray, GRAY) < 4


@pytest.mark.parametrize("suffix", [".mkv", ".mp4"])
def test_open_source_of_variable_rate_video_keeps_timestamps(tmp_path, suffix):
    times_ms = [0, 33, 66, 500, 533, 1500, 1533]
    assert read_timestamps_ms(write_video(tmp_path / f"video{suffix}", times_ms)) == times_ms


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".ts"])
def test_open_source_of_video_with_longer_audio_reports_no_error(tmp_path, suffix):
    assert len(read_timestamps_ms(write_video(tmp_path / f"video{suffix}", audio_ms=3000))) == FRAME_COUNT


def test_open_source_of_video_trimmed_by_edit_list_yields_visible_frames(tmp_path):
    with av.open(write_video(tmp_path / "whole.mp4")) as original, av.open(tmp_path / "trimmed.mp4", "w") as trimmed:
        stream = trimmed.add_stream_from_template(original.streams.video[0])
        for packet in original.demux(video=0):
            if packet.size:
                half_second = round(0.5 / float(packet.time_base))
                packet.pts -= half_second
                packet.dts -= half_second
                packet.stream = stream
                trimmed.mux(packet)
    assert len(read_timestamps_ms(tmp_path / "trimmed.mp4")) == FRAME_COUNT // 2


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mp4"])
@pytest.mark.parametrize("kept_fraction_of_packet", [0, 0.5])
def test_open_source_of_truncated_video_yields_frames_then_error(tmp_path, suffix, kept_fraction_of_packet):
    path = write_video(tmp_path / f"video{suffix}")
    offset, size = list_video_packets(path)[15]
    os.truncate(path, offset + int(kept_fraction_of_packet * size))
    *frames, unreadable = irisedge.open_source(path)
    assert len(frames) == 15
    assert unreadable.error == "the video ends early, after 15 frames"


def test_open_source_of_video_with_damaged_frame_yields_the_others_then_error(tmp_path):
    path = write_video(tmp_path / "video.avi")
    offset, size = list_video_packets(path)[10]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(size))
    *frames, unreadable = irisedge.open_source(path)
    assert len(frames) == FRAME_COUNT - 1
    assert "damaged video: 1 " in unreadable.error


@pytest.mark.parametrize(
    ("display_rotation", "transform"),
    [
        ((90,), np.rot90),
        ((-90,), lambda gray: np.rot90(gray, -1)),
        ((180,), lambda gray: np.rot90(gray, 2)),
        ((0, True), np.fliplr),
    ],
)
def test_open_source_of_video_with_display_matrix_yields_displayed_image(tmp_path, display_rotation, transform):
    *_, frame = irisedge.open_source(write_video(tmp_path / "video.mp4", display_rotation=display_rotation))
    assert compute_mean_difference(frame.gray, transform(np.roll(GRAY, FRAME_COUNT - 1, axis=1))) < 4


def test_open_source_of_directory_continues_timestamps_across_files(tmp_path):
    write_frames(tmp_path / "a", [GRAY] * 2)
    write_video(tmp_path / "b.mkv", [0, 100, 300])
    write_frames(tmp_path / "c", [GRAY])
    assert read_timestamps_ms(tmp_path) == [0, 33, 67, 167, 367, 400]


@pytest.mark.parametrize("name", [os.fsdecode(b"\xe9.mp4"), "concat:a 100%d.mp4"])
def test_open_source_of_video_with_unusual_name_yields_every_frame(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "video.mp4").rename(name)
    assert len(read_timestamps_ms(name)) == FRAME_COUNT


def test_open_source_of_playlist_named_as_video_reports_error(tmp_path):
    write_video(tmp_path / "video.mp4")
    (tmp_path / "playlist.mp4").write_text("ffconcat version 1.0\nfile video.mp4\n")
    [unreadable] = irisedge.open_source(tmp_path / "playlist.mp4")
    assert unreadable.error == "not a video that can be decoded"


def test_open_source_of_video_with_non_utf8_metadata_yields_every_frame(tmp_path):
    path = write_video(tmp_path / "video.avi")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9vf"))
    assert len(read_timestamps_ms(path)) == FRAME_COUNT


def test_open_source_of_spliced_transport_stream_keeps_timestamps_increasing(tmp_path):
    content = write_video(tmp_path / "video.ts").read_bytes()
    offset, _ = list_video_packets(tmp_path / "video.ts")[10]  # between key frames
    (tmp_path / "spliced.ts").write_bytes(content[offset:] + content + content)
    frames = [frame for frame in irisedge.open_source(tmp_path / "spliced.ts") if isinstance(frame, irisedge.Frame)]
    assert len(frames) >= 2 * FRAME_COUNT - 1  # the splice may damage one
    assert min(np.diff([frame.timestamp_ns for frame in frames])) > 0
