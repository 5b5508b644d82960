"""PNG encoding."""

import cv2

from irisedge.core.arrays import GrayImage


def encode_png(image: GrayImage) -> bytes:
    """Return the PNG file of a grayscale or BGR `image`."""
    return cv2.imencode(".png", image)[1].tobytes()
