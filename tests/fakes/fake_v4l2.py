"""A fake of the kernel's side of a UVC camera. A regular file serves as the node, and holds the buffers."""

import errno
import mmap
import os
import time
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
import videodev2 as v4l2
from fake_sensor import Sensor

BUFFER_COUNT = 4
BUFFER_LENGTH = 256 * mmap.ALLOCATIONGRANULARITY
ROW_PADDING = 32
FRAME_PERIOD_NS = 33_333_000
CONTROL_LATENCY_FRAMES = 3


@dataclass
class Control:
    value: int
    minimum: int
    maximum: int
    step: int = 1


def create_uvc_controls():
    return {
        v4l2.V4L2_CID_EXPOSURE_AUTO: Control(v4l2.V4L2_EXPOSURE_APERTURE_PRIORITY, 0, 3),
        v4l2.V4L2_CID_EXPOSURE_ABSOLUTE: Control(80, 1, 5000),
        v4l2.V4L2_CID_GAIN: Control(0, 0, 100),
        v4l2.V4L2_CID_FOCUS_AUTO: Control(1, 0, 1),
        v4l2.V4L2_CID_FOCUS_ABSOLUTE: Control(0, 0, 250, 5),
    }


def raise_os_error(error_number):
    raise OSError(error_number, os.strerror(error_number))


class FakeV4L2Node:
    """Fills one buffer for each read, unless `fill_buffers` has filled some, on a clock of its own."""

    def __init__(self, path, scene, modes, controls):
        """`modes` gives the size and the frame rate of each pixel format."""
        self.path = path
        self.modes = modes
        self.controls = controls
        self.sensor = Sensor(scene)
        self.error_numbers = {}  # with which requests fail; the key None matches all
        self.corrupt_data = lambda data, sequence_number: data
        self.pixel_format = None
        self.sequence_number = 0
        self.now_ns = time.monotonic_ns()
        self._empty_indexes = deque()
        self._filled_headers = deque()
        self._queued_settings = deque(maxlen=CONTROL_LATENCY_FRAMES)
        self._was_last_read_empty = False
        path.touch()
        os.truncate(path, BUFFER_COUNT * BUFFER_LENGTH)

    def ioctl(self, descriptor, request, argument):
        if error_number := self.error_numbers.get(request) or self.error_numbers.get(None):
            raise_os_error(error_number)
        handlers = {
            v4l2.VIDIOC_QUERYCAP: self._query_capabilities,
            v4l2.VIDIOC_ENUM_FMT: self._enumerate_format,
            v4l2.VIDIOC_S_FMT: self._set_format,
            v4l2.VIDIOC_S_PARM: self._set_parameters,
            v4l2.VIDIOC_QUERYCTRL: self._query_control,
            v4l2.VIDIOC_G_CTRL: self._get_control,
            v4l2.VIDIOC_S_CTRL: self._set_control,
            v4l2.VIDIOC_REQBUFS: self._request_buffers,
            v4l2.VIDIOC_QUERYBUF: self._query_buffer,
            v4l2.VIDIOC_QBUF: lambda header: self._empty_indexes.append(header.index),
            v4l2.VIDIOC_DQBUF: self._dequeue_buffer,
            v4l2.VIDIOC_STREAMON: lambda buffer_type: None,
        }
        handlers[request](argument)

    def fill_buffers(self, frame_count):
        """Expose `frame_count` frames, and drop those for which no buffer is queued."""
        for _ in range(frame_count):
            self.sequence_number += 1
            self.now_ns = max(self.now_ns + FRAME_PERIOD_NS, time.monotonic_ns()) // 1000 * 1000
            if not self._empty_indexes:
                continue
            index = self._empty_indexes.popleft()
            data = self.corrupt_data(self._encode_image(self._expose_image()), self.sequence_number)
            with self.path.open("r+b") as file:
                file.seek(index * BUFFER_LENGTH)
                file.write(data)
            self._filled_headers.append((index, len(data), self.sequence_number, self.now_ns))

    def _expose_image(self):
        values = {control_id: control.value for control_id, control in self.controls.items()}
        self._queued_settings.append(values)
        settings = self._queued_settings[0]
        gain = 1 + settings.get(v4l2.V4L2_CID_GAIN, 0) / 10
        exposure_us = 100 * settings.get(v4l2.V4L2_CID_EXPOSURE_ABSOLUTE, 80)
        image = self.sensor.expose_image(exposure_us * gain, settings.get(v4l2.V4L2_CID_FOCUS_ABSOLUTE, 0) * 0.06)
        size, _ = self.modes[self.pixel_format]
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)

    def _encode_image(self, gray):
        if self.pixel_format == "MJPG":
            color_image = cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR)
            return cv2.imencode(".jpg", color_image, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()
        rows = gray if self.pixel_format == "GREY" else np.dstack([gray, np.full_like(gray, 128)])
        return np.pad(rows.reshape(len(gray), -1), [(0, 0), (0, ROW_PADDING)]).tobytes()

    def _query_capabilities(self, capabilities):
        capabilities.card[:9] = b"IR Camera"

    def _enumerate_format(self, description):
        if description.index >= len(self.modes):
            raise_os_error(errno.EINVAL)
        description.pixelformat = v4l2.v4l2_fourcc(*list(self.modes)[description.index])

    def _set_format(self, video_format):
        layout = video_format.fmt.pix
        self.pixel_format = layout.pixelformat.to_bytes(4, "little").decode()
        (layout.width, layout.height), _ = self.modes[self.pixel_format]
        if self.pixel_format != "MJPG":
            layout.bytesperline = layout.width * {"GREY": 1, "YUYV": 2}[self.pixel_format] + ROW_PADDING

    def _set_parameters(self, parameters):
        period = parameters.parm.capture.timeperframe
        period.numerator = 1
        _, period.denominator = self.modes[self.pixel_format]

    def _find_control(self, control_id):
        return self.controls.get(control_id) or raise_os_error(errno.EINVAL)

    def _query_control(self, query):
        control = self._find_control(query.id)
        query.minimum = control.minimum
        query.maximum = control.maximum
        query.step = control.step

    def _get_control(self, request):
        request.value = self._find_control(request.id).value

    def _set_control(self, request):
        control = self._find_control(request.id)
        if request.value not in range(control.minimum, control.maximum + 1, control.step):
            raise_os_error(errno.ERANGE)
        is_exposure = request.id == v4l2.V4L2_CID_EXPOSURE_ABSOLUTE
        if is_exposure and self.controls[v4l2.V4L2_CID_EXPOSURE_AUTO].value != v4l2.V4L2_EXPOSURE_MANUAL:
            raise_os_error(errno.EACCES)
        if request.id == v4l2.V4L2_CID_FOCUS_ABSOLUTE and self.controls[v4l2.V4L2_CID_FOCUS_AUTO].value:
            raise_os_error(errno.EACCES)
        control.value = request.value

    def _request_buffers(self, request):
        request.count = BUFFER_COUNT
        self._empty_indexes.clear()
        self._filled_headers.clear()

    def _query_buffer(self, header):
        header.length = BUFFER_LENGTH
        header.m.offset = header.index * BUFFER_LENGTH

    def _dequeue_buffer(self, header):
        if not self._filled_headers and self._was_last_read_empty:
            self.fill_buffers(1)
        self._was_last_read_empty = not self._filled_headers
        if self._was_last_read_empty:
            raise_os_error(errno.EAGAIN)
        header.index, header.bytesused, header.sequence, timestamp_ns = self._filled_headers.popleft()
        header.timestamp.tv_sec, header.timestamp.tv_usec = divmod(timestamp_ns // 1000, 10**6)
        header.flags = v4l2.V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC
