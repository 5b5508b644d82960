"""Process the same frame N times, for an emulator that counts instructions. Two counts' difference is the frames'."""

from pathlib import Path

import click
import cv2

import irisedge
from irisedge.sources.images import read_image


@click.command()
@click.argument("image", type=click.Path(exists=True, path_type=Path))
@click.argument("frame_count", metavar="N", type=int)
def main(image: Path, frame_count: int) -> None:
    cv2.setNumThreads(1)
    pipeline = irisedge.Pipeline()
    gray = cv2.resize(read_image(image), (640, 480))
    for _ in range(frame_count):
        pipeline.process(gray)


if __name__ == "__main__":
    main()
