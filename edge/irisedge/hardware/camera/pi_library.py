"""Load picamera2 and construct its camera object, so that a failure leaves the process able to try again.

The only module that imports picamera2.
"""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from irisedge.config.hardware import CameraConfig
from irisedge.errors import HardwareError

BOARD_COMPATIBILITY_PATH = Path("/sys/firmware/devicetree/base/compatible")
VIDEO_CLASS_DIRECTORY = Path("/sys/class/video4linux")
DEVICE_DIRECTORY = Path("/dev")
_PI_5_PROCESSOR = b"brcm,bcm2712"
_PI_5_ISP_NAME = "pispbe"


def import_libraries() -> tuple[Any, Any]:
    """Return the modules picamera2 and libcamera. Raises HardwareError if they are missing, or it is too early."""
    _check_isp_ready()
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        import libcamera
        import picamera2
    except ImportError as error:
        raise HardwareError(
            f"the camera needs picamera2 ({error}): run `sudo apt install python3-picamera2`, and use a virtual "
            "environment made with --system-site-packages; or try --source /dev/video0 or --source demo"
        ) from None
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)  # it logs what it also raises
    return picamera2, libcamera


def create_device(picamera2: Any, config: CameraConfig) -> Any:
    """Return the `Picamera2` object of the camera that `config` describes."""
    device_class = picamera2.Picamera2
    # The camera list must not be read before this, or libcamera starts without the tuning file.
    tuning = device_class.load_tuning_file(config.tuning_file) if config.tuning_file else None
    device = device_class.__new__(device_class)  # separately, to keep a reference if the initializer fails
    try:
        device.__init__(config.number, tuning=tuning)
    except Exception:
        is_missing = config.number >= len(device_class.global_camera_info())
        _release_failed_device(device)
        if is_missing:
            remedy = "check its cable with `rpicam-hello --list-cameras`"
            raise HardwareError(f"camera number {config.number} was not found: {remedy}") from None
        raise
    return device


def format_camera_error(error: BaseException) -> str:
    """Return the root cause of `error`, which picamera2 wraps in a generic message, with a remedy if one is known."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if _is_busy_error(error):
        return f"{error}; another program is using it, perhaps the service (sudo systemctl stop irisedge)"
    return str(error)


def _is_busy_error(error: BaseException) -> bool:
    """libcamera's binding raises a plain RuntimeError, so only the text identifies the cause."""
    return "acquire" in str(error)


def _release_failed_device(device: Any) -> None:
    """Close the pipe that picamera2 leaks, and drop libcamera's manager, so that the next attempt enumerates again."""
    with suppress(AttributeError):  # the initializer failed before it created the pipe
        device.notifymeread.close()
        os.close(device.notifyme_w)
    if not device._cm.cameras:
        device._cm._cms = None


def _check_isp_ready() -> None:
    """Raise HardwareError on a Pi 5 whose ISP is not yet accessible, as happens early in a boot.

    picamera2 detects the ISP once, at import. If it cannot, it assumes an older Pi's for the life of the process.
    """
    if not BOARD_COMPATIBILITY_PATH.exists() or _PI_5_PROCESSOR not in BOARD_COMPATIBILITY_PATH.read_bytes():
        return
    nodes = list(VIDEO_CLASS_DIRECTORY.glob("video*"))
    if not any((node / "name").read_text().startswith(_PI_5_ISP_NAME) for node in nodes):
        raise HardwareError(f"the camera's ISP ({_PI_5_ISP_NAME}) has not appeared: check `journalctl --dmesg`")
    for node in nodes:
        if not os.access(DEVICE_DIRECTORY / node.name, os.R_OK | os.W_OK):
            raise HardwareError(f"cannot access {DEVICE_DIRECTORY / node.name}: join the video group")
