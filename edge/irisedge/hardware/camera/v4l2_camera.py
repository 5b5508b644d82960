"""The driver of V4L2 cameras, which include all USB (UVC) cameras."""

import errno
from collections.abc import Generator
from pathlib import Path
from time import monotonic, monotonic_ns
from typing import NamedTuple

from irisedge.config.hardware import CameraConfig
from irisedge.core.arrays import GrayImage
from irisedge.core.frame import Frame, FrameMetadata
from irisedge.errors import HardwareError
from irisedge.hardware.camera import base
from irisedge.hardware.camera.base import Camera, CameraStalledError, StopCondition
from irisedge.hardware.camera.timeout import DeviceOpener
from irisedge.hardware.camera.v4l2_controls import MAX_NOMINAL_LENS_POSITION, V4L2Controls
from irisedge.hardware.camera.v4l2_device import Buffer, V4L2Device, VideoMode
from irisedge.hardware.camera.v4l2_formats import MJPEG, decode_buffer, select_mode

STABLE_NAME_DIRECTORY = Path("/dev/v4l/by-id")
_EXPOSURE_LATENCY_FRAMES = 4  # V4L2 does not report when a control takes effect
_FOCUS_LATENCY_FRAMES = 8
_TIMESTAMP_LAG_FRAMES = 2  # a driver stamps a frame when it is transferred, after exposure and readout
_REMEDIES = {
    errno.ENOENT: "check its cable, and `ls /dev/v4l/by-id`",
    errno.EACCES: "join the video group",
    errno.EBUSY: "another program is using it, perhaps the service (sudo systemctl stop irisedge)",
    errno.ENOTTY: "it is not a V4L2 device",
}


class Stream(NamedTuple):
    device: V4L2Device
    name: str
    mode: VideoMode
    controls: V4L2Controls


class V4L2Camera(Camera):
    """The camera at `config.device`. Metadata omits a value until its last change has taken effect."""

    def __init__(self, config: CameraConfig) -> None:
        assert config.device is not None
        self.config = config
        self._path = Path(config.device)
        self._requested_exposure: tuple[float, float] = (config.exposure_us, config.gain)
        self._requested_lens_position = config.lens_position
        self._exposure_settled_ns = 0
        self._focus_settled_ns = 0
        self._opener = DeviceOpener(self._start_stream, _close_stream)
        self._stream: Stream | None = None

    def open(self) -> None:
        if self._stream:
            return
        try:
            stream = self._opener.open_device()
        except OSError as error:
            remedy = f"; {_REMEDIES[error.errno]}" if error.errno in _REMEDIES else ""
            raise HardwareError(f"cannot open the camera {self._path}: {error.strerror or error}{remedy}") from None
        self._stream = stream
        self._path = _find_stable_path(self._path)
        self.model = stream.name
        self.size = stream.mode.size
        self.focus_range = (0.0, MAX_NOMINAL_LENS_POSITION) if stream.controls.has_focus else None
        self.max_timestamp_lag_s = _TIMESTAMP_LAG_FRAMES / stream.mode.frame_rate
        self.set_exposure(*self._requested_exposure)
        if self._requested_lens_position is not None:
            self.set_focus(self._requested_lens_position)
        self.limitations = _list_limitations(stream)

    def close(self) -> None:
        stream = self._stream
        self._stream = None
        if stream:
            self._opener.close_device(stream)

    def set_exposure(self, exposure_us: float, gain: float) -> None:
        assert self._stream
        controls = self._stream.controls
        self._requested_exposure = (exposure_us, gain)
        previous_values = (controls.exposure_us, controls.gain)
        controls.set_exposure(exposure_us, gain)
        if (controls.exposure_us, controls.gain) != previous_values:
            self._exposure_settled_ns = _compute_time_after(_EXPOSURE_LATENCY_FRAMES, self._stream.mode)

    def set_focus(self, lens_position: float) -> None:
        assert self._stream
        self._requested_lens_position = lens_position
        self._stream.controls.set_focus(lens_position)
        self._focus_settled_ns = _compute_time_after(_FOCUS_LATENCY_FRAMES, self._stream.mode)

    def read_frames(self, should_stop: StopCondition) -> Generator[Frame, None, None]:
        assert self._stream
        controls = self._stream.controls
        previous_number = None
        while decoded_buffer := _wait_for_buffer(self._stream, should_stop):
            buffer, gray = decoded_buffer
            is_exposure_settled = buffer.timestamp_ns >= self._exposure_settled_ns
            metadata = FrameMetadata(
                timestamp_ns=buffer.timestamp_ns,
                exposure_us=controls.exposure_us if is_exposure_settled else None,
                gain=controls.gain if is_exposure_settled else None,
                lens_position=controls.lens_position if buffer.timestamp_ns >= self._focus_settled_ns else None,
                dropped=0 if previous_number is None else max(buffer.sequence_number - previous_number - 1, 0),
            )
            previous_number = buffer.sequence_number
            yield Frame(gray, timestamp_ns=buffer.timestamp_ns, source="camera", metadata=metadata)

    def _start_stream(self) -> Stream:
        device = V4L2Device(self._path)
        try:
            name = device.read_name()
            mode = select_mode(device, self.config)
            device.start_streaming()
            return Stream(device, name, mode, V4L2Controls(device))
        except BaseException:
            device.close()
            raise


def _wait_for_buffer(stream: Stream, should_stop: StopCondition) -> tuple[Buffer, GrayImage] | None:
    """Return the newest buffer that decodes, with its image, or None once `should_stop()`."""
    deadline = monotonic() + base.FRAME_TIMEOUT_SECONDS
    while not should_stop():
        if monotonic() >= deadline:
            raise CameraStalledError("the camera sends no frames")
        try:
            buffer = stream.device.read_newest_buffer(base.POLL_INTERVAL_SECONDS)
        except OSError as error:
            raise CameraStalledError(f"cannot read from the camera: {error.strerror}") from None
        if buffer and (gray := decode_buffer(buffer.data, stream.mode)) is not None:
            return buffer, gray
    return None


def _close_stream(stream: Stream) -> None:
    stream.controls.restore_values()
    stream.device.close()


def _compute_time_after(frame_count: int, mode: VideoMode) -> int:
    return monotonic_ns() + round(1e9 * frame_count / mode.frame_rate)


def _find_stable_path(path: Path) -> Path:
    """Return the by-id link to a numbered node, whose number can change when the camera is plugged in again."""
    if path.is_symlink():
        return path
    return next((link for link in sorted(STABLE_NAME_DIRECTORY.glob("*")) if link.resolve() == path.resolve()), path)


def _list_limitations(stream: Stream) -> list[str]:
    limitations = []
    if stream.mode.pixel_format == MJPEG:
        limitations.append("its frames are compressed (MJPEG); a smaller size or frame_rate may avoid that")
    if stream.controls.exposure_us is None:
        limitations.append("it has no manual exposure, so exposure is not metered on the iris")
    return limitations
