"""The kernel's V4L2 capture interface. The only module that imports its bindings. All errors are OSError."""

import ctypes
import errno
import mmap
import os
import select
from fcntl import ioctl
from fractions import Fraction
from itertools import count
from pathlib import Path
from time import monotonic_ns
from typing import Any, NamedTuple

import videodev2 as v4l2

from irisedge.core.arrays import Size

EXPOSURE_MODE: int = v4l2.V4L2_CID_EXPOSURE_AUTO
MANUAL_EXPOSURE_MODE: int = v4l2.V4L2_EXPOSURE_MANUAL
EXPOSURE_TIME: int = v4l2.V4L2_CID_EXPOSURE_ABSOLUTE
DYNAMIC_FRAME_RATE: int = v4l2.V4L2_CID_EXPOSURE_AUTO_PRIORITY
AUTO_GAIN: int = v4l2.V4L2_CID_AUTOGAIN
GAIN: int = v4l2.V4L2_CID_GAIN
AUTOFOCUS: int = v4l2.V4L2_CID_FOCUS_AUTO
FOCUS: int = v4l2.V4L2_CID_FOCUS_ABSOLUTE

_BUFFER_TYPE = v4l2.V4L2_BUF_TYPE_VIDEO_CAPTURE
_BUFFER_COUNT = 4
_UNWRITABLE_FLAGS = v4l2.V4L2_CTRL_FLAG_DISABLED | v4l2.V4L2_CTRL_FLAG_READ_ONLY


class VideoMode(NamedTuple):
    pixel_format: str  # a FourCC code
    size: Size
    bytes_per_line: int
    frame_rate: float


class Buffer(NamedTuple):
    data: bytes
    timestamp_ns: int  # on the monotonic clock
    sequence_number: int


class V4L2Device:
    """An open capture node."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._mappings: list[mmap.mmap] = []
        self._poller = select.poll()
        self._poller.register(self._descriptor, select.POLLIN)

    def close(self) -> None:
        """Close the node, which also stops streaming."""
        for mapping in self._mappings:
            mapping.close()
        os.close(self._descriptor)

    def read_name(self) -> str:
        """Return the camera's product name."""
        return str(v4l2.arr_to_str(self._call(v4l2.VIDIOC_QUERYCAP, v4l2.v4l2_capability()).card))

    def list_pixel_formats(self) -> list[str]:
        """Return the FourCC codes that the node captures; none for a metadata or output node."""
        pixel_formats = []
        for index in count():
            try:
                description = self._call(v4l2.VIDIOC_ENUM_FMT, v4l2.v4l2_fmtdesc(index=index, type=_BUFFER_TYPE))
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOTTY):
                    raise
                break
            pixel_formats.append(_decode_fourcc(description.pixelformat))
        return pixel_formats

    def set_mode(self, pixel_format: str, size: Size, frame_rate: float) -> VideoMode:
        """Request a mode, and return the nearest one that the driver grants."""
        video_format = v4l2.v4l2_format(type=_BUFFER_TYPE)
        layout = video_format.fmt.pix
        layout.width, layout.height = size
        layout.pixelformat = v4l2.v4l2_fourcc(*pixel_format)
        layout.field = v4l2.V4L2_FIELD_NONE
        self._call(v4l2.VIDIOC_S_FMT, video_format)
        granted_size = (layout.width, layout.height)
        granted_rate = self._set_frame_rate(frame_rate)
        return VideoMode(_decode_fourcc(layout.pixelformat), granted_size, layout.bytesperline, granted_rate)

    def get_control_values(self, control_id: int) -> range | None:
        """Return the valid values of a control, or None if the camera has no such writable control."""
        try:
            control = self._call(v4l2.VIDIOC_QUERYCTRL, v4l2.v4l2_queryctrl(id=control_id))
        except OSError:
            return None
        if control.flags & _UNWRITABLE_FLAGS:
            return None
        return range(control.minimum, control.maximum + 1, max(control.step, 1))

    def get_control(self, control_id: int) -> int:
        return int(self._call(v4l2.VIDIOC_G_CTRL, v4l2.v4l2_control(id=control_id)).value)

    def set_control(self, control_id: int, value: int) -> None:
        self._call(v4l2.VIDIOC_S_CTRL, v4l2.v4l2_control(id=control_id, value=value))

    def start_streaming(self) -> None:
        request = v4l2.v4l2_requestbuffers(count=_BUFFER_COUNT, type=_BUFFER_TYPE, memory=v4l2.V4L2_MEMORY_MMAP)
        for index in range(self._call(v4l2.VIDIOC_REQBUFS, request).count):
            header = self._call(v4l2.VIDIOC_QUERYBUF, _create_buffer_header(index))
            self._mappings.append(mmap.mmap(self._descriptor, header.length, offset=header.m.offset))
            self._call(v4l2.VIDIOC_QBUF, header)
        self._call(v4l2.VIDIOC_STREAMON, ctypes.c_int(_BUFFER_TYPE))

    def read_newest_buffer(self, timeout_s: float) -> Buffer | None:
        """Return a copy of the newest intact buffer, or None if none arrives within `timeout_s`."""
        headers = self._dequeue_buffers()
        if len(headers) in (0, len(self._mappings)):  # a full queue has been dropping the newer frames
            self._enqueue_buffers(headers)
            self._poller.poll(timeout_s * 1000)
            headers = self._dequeue_buffers()
        intact_headers = [header for header in headers if not header.flags & v4l2.V4L2_BUF_FLAG_ERROR]
        buffer = self._copy_buffer(intact_headers[-1]) if intact_headers else None
        self._enqueue_buffers(headers)
        return buffer

    def _set_frame_rate(self, frame_rate: float) -> float:
        """Return the granted rate; the requested one if the driver neither sets nor reports rates."""
        parameters = v4l2.v4l2_streamparm(type=_BUFFER_TYPE)
        period = parameters.parm.capture.timeperframe
        period.denominator, period.numerator = Fraction(frame_rate).limit_denominator(1001).as_integer_ratio()
        try:
            self._call(v4l2.VIDIOC_S_PARM, parameters)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTTY):
                raise
        return float(period.denominator / period.numerator) if period.numerator and period.denominator else frame_rate

    def _dequeue_buffers(self) -> list[Any]:
        headers = []
        for _ in self._mappings:
            try:
                headers.append(self._call(v4l2.VIDIOC_DQBUF, _create_buffer_header()))
            except BlockingIOError:
                break
        return headers

    def _enqueue_buffers(self, headers: list[Any]) -> None:
        for header in headers:
            self._call(v4l2.VIDIOC_QBUF, header)

    def _copy_buffer(self, header: Any) -> Buffer:
        if header.flags & v4l2.V4L2_BUF_FLAG_TIMESTAMP_MASK == v4l2.V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC:
            timestamp_ns = header.timestamp.tv_sec * 10**9 + header.timestamp.tv_usec * 1000
        else:
            timestamp_ns = monotonic_ns()
        return Buffer(self._mappings[header.index][: header.bytesused], timestamp_ns, header.sequence)

    def _call(self, request: int, argument: Any) -> Any:
        """Return `argument` as the kernel has updated it."""
        ioctl(self._descriptor, request, argument)
        return argument


def _create_buffer_header(index: int = 0) -> Any:
    return v4l2.v4l2_buffer(index=index, type=_BUFFER_TYPE, memory=v4l2.V4L2_MEMORY_MMAP)


def _decode_fourcc(code: int) -> str:
    return code.to_bytes(4, "little").decode("latin-1")
