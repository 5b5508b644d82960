"""Choose a V4L2 camera's pixel format, and decode its buffers to gray."""

from io import BytesIO

import numpy as np
from PIL import Image

from irisedge.config.hardware import CameraConfig
from irisedge.core.arrays import GrayImage
from irisedge.hardware.camera.v4l2_device import V4L2Device, VideoMode

MJPEG = "MJPG"
_BYTES_PER_PIXEL = {"GREY": 1, "YUYV": 2}
_PIXEL_FORMATS = (*_BYTES_PER_PIXEL, MJPEG)  # in order of preference


def select_mode(device: V4L2Device, config: CameraConfig) -> VideoMode:
    """Set the mode nearest to `config.size`, then to `config.frame_rate`; among equals, an uncompressed one.

    Raises:
        OSError: The device offers none of the supported formats.
    """
    offered_formats = device.list_pixel_formats()
    if not offered_formats:
        raise OSError("it captures no video; a camera's first node does (/dev/v4l/by-id/*-index0)")
    modes = [
        device.set_mode(pixel_format, config.size, config.frame_rate)
        for pixel_format in _PIXEL_FORMATS
        if pixel_format in offered_formats
    ]
    if not modes:
        raise OSError(f"its pixel formats are {', '.join(offered_formats)}, expected {' or '.join(_PIXEL_FORMATS)}")

    def compute_mismatch(mode: VideoMode) -> tuple[int, int]:
        size_error = sum(abs(granted - requested) for granted, requested in zip(mode.size, config.size, strict=True))
        return size_error, max(round(config.frame_rate - mode.frame_rate), 0)

    return device.set_mode(min(modes, key=compute_mismatch).pixel_format, config.size, config.frame_rate)


def decode_buffer(data: bytes, mode: VideoMode) -> GrayImage | None:
    """Return the luma of a buffer captured in `mode`, or None if it is truncated or corrupt."""
    if mode.pixel_format == MJPEG:
        return _decode_jpeg(data, mode)
    width, height = mode.size
    step = _BYTES_PER_PIXEL[mode.pixel_format]
    stride = max(mode.bytes_per_line, width * step)
    if len(data) < height * stride:
        return None
    rows = np.frombuffer(data, np.uint8, height * stride).reshape(height, stride)
    return np.ascontiguousarray(rows[:, : width * step : step])


def _decode_jpeg(data: bytes, mode: VideoMode) -> GrayImage | None:
    """Pillow rejects a truncated image, which OpenCV would pad with gray."""
    try:
        with Image.open(BytesIO(data), formats=["JPEG"]) as image:
            image.draft("L", None)  # decode only the luma
            return np.asarray(image.convert("L")) if image.size == mode.size else None
    except (OSError, Image.DecompressionBombError):
        return None
