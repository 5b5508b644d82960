"""The driver of Raspberry Pi cameras."""

from collections.abc import Generator
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any

import numpy as np

from irisedge.config.hardware import CameraConfig
from irisedge.core.arrays import GrayImage, Size
from irisedge.core.frame import Frame, FrameMetadata
from irisedge.errors import HardwareError
from irisedge.hardware.camera import base
from irisedge.hardware.camera.base import Camera, CameraStalledError, StopCondition
from irisedge.hardware.camera.pi_controls import Controls, create_initial_controls, select_supported_controls
from irisedge.hardware.camera.pi_library import create_device, format_camera_error, import_libraries
from irisedge.hardware.camera.timeout import DeviceOpener

_LORES_WIDTH = 384
_BUFFER_COUNT = 4


class PiCamera(Camera):
    """A camera behind picamera2. With `use_lores_stream`, frames also carry a downscaled image."""

    def __init__(self, config: CameraConfig, use_lores_stream: bool = False) -> None:
        self.config = config
        self._use_lores_stream = use_lores_stream
        self._requested_controls = create_initial_controls(config)
        self._opener = DeviceOpener(self._start_device, _close_device)
        self._device: Any = None
        self._pending_job: Any = None  # a job that timed out stays queued, so it must be awaited again

    def open(self) -> None:
        if self._device:
            return
        self._picamera2, self._libcamera = import_libraries()  # on a slow Pi, this alone can exceed the timeout
        try:
            self._device = self._opener.open_device()
        except HardwareError:
            raise
        except Exception as error:
            raise HardwareError(f"cannot open the camera: {format_camera_error(error)}") from error
        streams = self._device.camera_configuration()
        self._stream_sizes = {name: tuple(streams[name]["size"]) for name in ("main", "lores") if streams[name]}
        self._control_limits = self._device.camera_controls
        self.model = self._device.camera_properties.get("Model", "camera")
        self.size = self._stream_sizes["main"]
        lens_limits = self._control_limits.get("LensPosition")
        self.focus_range = lens_limits[:2] if lens_limits else None
        self.max_timestamp_lag_s = self.config.max_exposure_us / 1e6  # the timestamp marks the start of readout
        self.limitations = []
        if streams["colour_space"] is None or streams["colour_space"].range.name != "Full":
            self.limitations.append("no full-range gray levels; update libcamera (sudo apt full-upgrade)")

    def close(self) -> None:
        device = self._device
        self._device = None
        self._pending_job = None
        if device:
            self._opener.close_device(device)

    def set_exposure(self, exposure_us: float, gain: float) -> None:
        self._set_controls({"ExposureTime": exposure_us, "AnalogueGain": gain})

    def set_focus(self, lens_position: float) -> None:
        self._set_controls({"LensPosition": lens_position})

    def read_frames(self, should_stop: StopCondition) -> Generator[Frame, None, None]:
        metadata = None
        while request := self._wait_for_request(should_stop):
            with ExitStack() as stack:
                stack.callback(request.release)
                metadata = _convert_metadata(request.get_metadata(), metadata)
                images = {}
                for name, (width, height) in self._stream_sizes.items():
                    mapping = stack.enter_context(self._picamera2.MappedArray(request, name, write=False))
                    y_plane = mapping.array[:height, :width]  # without the row padding
                    images[name] = np.asarray(BufferView(y_plane, self._device.allocator))
                yield Frame(
                    images["main"],
                    timestamp_ns=metadata.timestamp_ns,
                    source="camera",
                    metadata=metadata,
                    low_resolution=images.get("lores"),
                )

    def _set_controls(self, requested_controls: Controls) -> None:
        self._requested_controls |= requested_controls
        self._device.set_controls(select_supported_controls(requested_controls, self._control_limits))

    def _wait_for_request(self, should_stop: StopCondition) -> Any:
        """Return the next completed request, or None once `should_stop()`. A lost camera raises nothing by itself."""
        deadline = monotonic() + base.FRAME_TIMEOUT_SECONDS
        while not should_stop():
            if monotonic() >= deadline:
                raise CameraStalledError("the camera sends no frames")
            self._pending_job = self._pending_job or self._device.capture_request(wait=False)
            with suppress(TimeoutError):
                request = self._device.wait(self._pending_job, timeout=base.POLL_INTERVAL_SECONDS)
                self._pending_job = None
                return request
        return None

    def _start_device(self) -> Any:
        device = create_device(self._picamera2, self.config)
        try:
            device.configure(self._create_stream_configuration(device))
            pixel_format = device.camera_configuration()["main"]["format"]
            if pixel_format not in ("YUV420", "NV12"):
                raise RuntimeError(f"its pixel format is {pixel_format}, expected YUV420")
            device.set_controls(select_supported_controls(self._requested_controls, device.camera_controls))
            device.start()
        except BaseException:
            device.close()
            raise
        return device

    def _create_stream_configuration(self, device: Any) -> Any:
        config = self.config
        sensor_mode = {"output_size": config.sensor_size, "bit_depth": config.bit_depth}
        lores_size = _compute_lores_size(config.size) if self._use_lores_stream else None
        return device.create_video_configuration(
            {"format": "YUV420", "size": config.size},
            {"format": "YUV420", "size": lores_size} if lores_size else None,
            sensor={name: value for name, value in sensor_mode.items() if value},
            colour_space=self._libcamera.ColorSpace.Sycc(),  # full range; the default for video is 16 to 235
            buffer_count=_BUFFER_COUNT,
            display=None,
            encode=None,
        )


class BufferView:
    """Keeps `allocator` alive for as long as `view`: one that is finalized before its views leaks its buffers."""

    def __init__(self, view: GrayImage, allocator: object) -> None:
        self._view = view
        self._allocator = allocator
        self.__array_interface__ = view.__array_interface__

    def __del__(self) -> None:
        del self._view


def _close_device(device: Any) -> None:
    device.cancel_all_and_flush()  # closing blocks while a job is queued
    device.close()


def _compute_lores_size(size: Size) -> Size | None:
    """Return an even size with the aspect ratio of `size`, or None if `size` is already that small."""
    width, height = size
    if width <= _LORES_WIDTH:
        return None
    return _LORES_WIDTH, 2 * round(_LORES_WIDTH * height / width / 2)


def _convert_metadata(libcamera_metadata: dict[str, Any], previous: FrameMetadata | None) -> FrameMetadata:
    timestamp_ns = libcamera_metadata["SensorTimestamp"]
    frame_duration_us = libcamera_metadata.get("FrameDuration")
    dropped_count = 0
    if previous and frame_duration_us:
        dropped_count = max(round((timestamp_ns - previous.timestamp_ns) / (1000 * frame_duration_us)) - 1, 0)
    return FrameMetadata(
        timestamp_ns=timestamp_ns,
        exposure_us=libcamera_metadata.get("ExposureTime"),
        gain=libcamera_metadata.get("AnalogueGain"),
        lens_position=libcamera_metadata.get("LensPosition"),
        dropped=dropped_count,
    )
