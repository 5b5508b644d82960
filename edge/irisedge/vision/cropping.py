"""Crop the region around one eye from a wide frame, for processing or for storage."""

import cv2
import numpy as np

from irisedge.core.arrays import GrayImage, Size
from irisedge.core.geometry import Circle, compute_resize_transform
from irisedge.core.results import Eye

SAVED_SIZE = (640, 480)
PROCESSED_ROI_RADII = (6.0, 4.5)  # the eye then fills the ROI as it fills a one-eye camera's frame
SAVED_ROI_RADII = (8.0, 6.0)  # the saved image is black outside it, so that it never holds a whole face
MIN_ROI_SIZE = (8, 6)
MAX_SAVED_RADIUS = 190  # that leaves the standard's margins in SAVED_SIZE


def crop_roi(
    gray: GrayImage, iris: Circle, radii: tuple[float, float] = PROCESSED_ROI_RADII
) -> tuple[GrayImage, int, int]:
    """Return a view of `gray` around `iris`, and its left and top.

    `radii` is its width and height in iris radii. Near an edge it shifts to stay within `gray`.
    """
    frame_height, frame_width = gray.shape
    width = min(max(round(radii[0] * iris.r), MIN_ROI_SIZE[0]), frame_width)
    height = min(max(round(radii[1] * iris.r), MIN_ROI_SIZE[1]), frame_height)
    left = min(max(round(iris.x - width / 2), 0), frame_width - width)
    top = min(max(round(iris.y - height / 2), 0), frame_height - height)
    return gray[top : top + height, left : left + width], left, top


def crop_eye_image(gray: GrayImage, eye: Eye) -> tuple[GrayImage, Eye]:
    """Return an image of SAVED_SIZE centered on the iris, and `eye` in its pixels.

    The image is resampled only if the iris radius exceeds MAX_SAVED_RADIUS.
    """
    roi, left, top = crop_roi(gray, eye.iris, SAVED_ROI_RADII)
    eye = eye.scale_and_translate(-left, -top, 1)
    scale = MAX_SAVED_RADIUS / eye.iris.r
    if scale < 1:
        roi = cv2.resize(roi, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        eye = eye.scale_and_translate(*compute_resize_transform(scale))
    return center_on_iris(roi, eye, SAVED_SIZE)


def center_on_iris(gray: GrayImage, eye: Eye, size: Size) -> tuple[GrayImage, Eye]:
    """Return `gray` and `eye` translated by whole pixels to center the iris in `size`, padded with black."""
    width, height = size
    dx = round((width - 1) / 2 - eye.iris.x)
    dy = round((height - 1) / 2 - eye.iris.y)
    translation = np.array([[1.0, 0, dx], [0, 1, dy]])
    return cv2.warpAffine(gray, translation, size, flags=cv2.INTER_NEAREST), eye.scale_and_translate(dx, dy, 1)
