"""Extract small, standardized patches from a frame: the inputs of the circle, eyelid and orientation networks."""

import cv2
import numpy as np
from msgspec import Struct

from irisedge.core.arrays import FloatArray, GrayImage, Int8Array, Size
from irisedge.core.geometry import Circle

LEVELS_PER_DEVIATION = 36  # int8 then spans 3.5 standard deviations either way
MAX_REGION_RADIUS = 60  # of the iris in its region; at most twice its radius in the circle and eyelid patches
REGION_HALF_WIDTH = 1.9  # iris radii; covers both patches
REGION_HALF_HEIGHT = 2.15


class IrisRegion(Struct, frozen=True):
    """An image that holds an iris, and its mapping to the frame. With the defaults, it is the frame itself."""

    image: GrayImage
    left: float = 0  # the frame coordinates of the center of the image's top-left pixel
    top: float = 0
    x_step: int = 1  # frame pixels per image pixel
    y_step: int = 1

    def extract_patch(self, iris: Circle, radius: float, size: Size) -> Int8Array:
        """Return a standardized patch of `size`, centered on `iris` (in frame pixels), which has `radius` in it."""
        width, height = size
        step = iris.r / radius
        patch_left = iris.x - step * (width - 1) / 2
        patch_top = iris.y - step * (height - 1) / 2
        x_row = (step / self.x_step, 0.0, (patch_left - self.left) / self.x_step)
        y_row = (0.0, step / self.y_step, (patch_top - self.top) / self.y_step)
        return standardize_patch(sample_patch(self.image, np.array((x_row, y_row)), size))


def extract_iris_region(gray: GrayImage, iris: Circle) -> IrisRegion:
    """Return the part of `gray` around `iris`, downscaled to an iris radius of at most MAX_REGION_RADIUS rows."""
    height, width = gray.shape
    left = min(max(int(iris.x - REGION_HALF_WIDTH * iris.r), 0), width - 1)
    top = min(max(int(iris.y - REGION_HALF_HEIGHT * iris.r), 0), height - 1)
    right = max(int(iris.x + REGION_HALF_WIDTH * iris.r), left) + 1
    bottom = max(int(iris.y + REGION_HALF_HEIGHT * iris.r), top) + 1
    # Reading a large iris from memory takes longer than averaging it, so rows are skipped until one halving suffices.
    row_step = max(int(iris.r / MAX_REGION_RADIUS), 1)
    image = gray[top:bottom:row_step, left:right]
    if iris.r <= MAX_REGION_RADIUS or min(image.shape) < 2:
        return IrisRegion(image, left, top, 1, row_step)
    image = cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA)  # OpenCV's fastest resize
    return IrisRegion(image, left + 0.5, top + row_step / 2, 2, 2 * row_step)


def sample_patch(image: GrayImage, to_image: FloatArray, size: Size) -> GrayImage:
    """Return the patch of `size` that the affine map `to_image` selects from `image`, whose border is replicated."""
    return cv2.warpAffine(image, to_image, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)


def standardize_patch(patch: GrayImage) -> Int8Array:
    """Return `patch` with zero mean and a fixed standard deviation, since both depend on the camera, not the eye."""
    mean, deviation = cv2.meanStdDev(patch)
    gain = LEVELS_PER_DEVIATION / max(deviation.item(), 1.0)
    return cv2.addWeighted(patch, gain, patch, 0, -gain * mean.item(), None, cv2.CV_8S)
