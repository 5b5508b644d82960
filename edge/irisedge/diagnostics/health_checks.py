"""The checks of `irisedge doctor`. A result other than "ok" names its remedy."""

import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct

from irisedge.acquisition.session import create_camera
from irisedge.config.loader import Config
from irisedge.diagnostics import system_info
from irisedge.errors import IrisEdgeError, StorageError
from irisedge.hardware import gpio
from irisedge.hardware.camera.stream import stream_frames
from irisedge.hardware.panel import Panel
from irisedge.inference import runtime
from irisedge.records.signing import load_device_key
from irisedge.sources.demo import render_demo_frame
from irisedge.vision.pipeline import Pipeline

BOOT_CONFIG_PATH = Path("/boot/firmware/config.txt")

_TIMED_FRAME_COUNT = 11
_OPEN_EYE_FRAME_INDEX = 50  # of the demo
_DISK_WARNING_MEGABYTES = 500
_DISK_FAULT_MEGABYTES = 20
_TEMPERATURE_WARNING_CELSIUS = 75
_TEMPERATURE_FAULT_CELSIUS = 85


class CheckResult(Struct, frozen=True):
    """Field names are public JSON keys."""

    status: Literal["ok", "warning", "fault", "unknown"]
    detail: str


def run_checks(config: Config, model_directory: Path | None, store_directory: Path) -> dict[str, CheckResult]:
    """Return the result of each check, by name. The camera and the pins must not be in use."""
    checks: dict[str, Callable[[], CheckResult]] = {
        "camera": partial(_check_camera, config),
        "models": partial(_check_models, config, model_directory),
        "runtime": _check_runtime,
        "gpio": partial(_check_gpio, config),
        "disk": partial(check_disk, store_directory),
        "key": partial(_check_device_key, config),
        "swap": _check_swap,
        "clock": _check_clock,
        "power": check_power,
        "heat": check_temperature,
    }
    results = {}
    for name, run_check in checks.items():
        try:
            results[name] = run_check()
        except IrisEdgeError as error:
            results[name] = CheckResult("fault", str(error))
    return results


def check_disk(store_directory: Path) -> CheckResult:
    """Check the free space on the file system of `store_directory`, which need not exist."""
    directory, free_bytes = system_info.read_free_space(store_directory)
    free_megabytes = free_bytes // 10**6
    detail = f"{free_megabytes} MB free in {directory}"
    if free_megabytes < _DISK_FAULT_MEGABYTES:
        return CheckResult("fault", f"{detail}; move records off it")
    if free_megabytes < _DISK_WARNING_MEGABYTES:
        return CheckResult("warning", f"{detail}; move records off it")
    return CheckResult("ok", detail)


def check_power() -> CheckResult:
    """Check the firmware's under-voltage flags."""
    flags = system_info.read_throttling_flags()
    if flags is None:
        return CheckResult("unknown", "vcgencmd does not respond; it needs a Pi, and the video group")
    remedy = "use the official power supply, and a separate one for the illuminator"
    if flags & system_info.UNDER_VOLTAGE_NOW:
        return CheckResult("fault", f"under-voltage now; {remedy}")
    if flags & system_info.UNDER_VOLTAGE_SINCE_BOOT:
        return CheckResult("warning", f"under-voltage since boot; {remedy}")
    return CheckResult("ok", "no under-voltage since boot")


def check_temperature() -> CheckResult:
    """Check the CPU's temperature."""
    celsius = system_info.read_cpu_temperature()
    if celsius is None:
        return CheckResult("unknown", "no temperature sensor")
    if celsius < _TEMPERATURE_WARNING_CELSIUS:
        return CheckResult("ok", f"{celsius:.0f} °C")
    detail = f"{celsius:.0f} °C; fit a heat sink or vent the housing"
    return CheckResult("warning" if celsius < _TEMPERATURE_FAULT_CELSIUS else "fault", detail)


def _check_camera(config: Config) -> CheckResult:
    with closing(create_camera(config)) as camera:
        camera.open()
        with closing(stream_frames(camera, lambda: False)) as frames:
            timestamps = [frame.metadata.timestamp_ns for frame in islice(frames, _TIMED_FRAME_COUNT) if frame.metadata]
    frame_rate = 1e9 * (len(timestamps) - 1) / (timestamps[-1] - timestamps[0])
    width, height = camera.size
    detail = f"{camera.model}, {width}x{height}, {frame_rate:.0f} frames/s"
    limitations = list(camera.limitations)
    if camera.size != config.camera.size:
        key = "size" if config.camera.device else "profile"
        limitations.append(f"not the requested size; set camera.{key} to match this camera")
    if limitations:
        return CheckResult("warning", f"{detail}: {'; '.join(limitations)}")
    return CheckResult("ok", detail)


def _check_models(config: Config, model_directory: Path | None) -> CheckResult:
    gray, _ = render_demo_frame(_OPEN_EYE_FRAME_INDEX)
    try:
        eyes = Pipeline.from_config(config, model_directory).process(gray).eyes
    except IrisEdgeError as error:
        remedy = "reinstall irisedge, or recreate the directory with irisedge-tools quantize"
        return CheckResult("fault", f"{error}; {remedy}")
    if not eyes:
        return CheckResult("fault", "they load, but miss a rendered eye; measure them with irisedge-tools evaluate")
    return CheckResult("ok", "hashes match, and a rendered eye is found")


def _check_runtime() -> CheckResult:
    name, version = runtime.get_runtime_version()
    if name == "tflite-runtime":
        return CheckResult("warning", f"{name} {version} is half as fast; use a 64-bit system with ai-edge-litert")
    return CheckResult("ok", f"{name} {version}")


def _check_gpio(config: Config) -> CheckResult:
    pin = config.illuminator.pin
    with Panel(config.panel):
        if pin is None:
            return CheckResult("warning", "no illuminator is switched; wire it to a pin and set illuminator.pin")
        gpio.drive_low(pin)
    if not _is_driven_low_at_boot(pin):
        remedy = f"add gpio={pin}=op,dl,pd to {BOOT_CONFIG_PATH}"
        return CheckResult("warning", f"nothing holds the illuminator off at boot; {remedy}")
    return CheckResult("ok", f"the illuminator on GPIO {pin} is off, and held off at boot")


def _is_driven_low_at_boot(pin: int) -> bool:
    if not BOOT_CONFIG_PATH.is_file():
        return False
    return re.search(rf"^gpio={pin}=op,dl", BOOT_CONFIG_PATH.read_text(errors="replace"), re.MULTILINE) is not None


def _check_device_key(config: Config) -> CheckResult:
    try:
        return CheckResult("ok", f"records are signed as device {load_device_key(config).device_id}")
    except StorageError as error:
        return CheckResult("warning", f"records are not signed: {error}")


def _check_swap() -> CheckResult:
    has_swap = system_info.has_swap()
    if has_swap is None:
        return CheckResult("unknown", f"cannot read {system_info.SWAPS_PATH}")
    if not has_swap:
        return CheckResult("ok", "none is active")
    if system_info.has_memory_controller():
        return CheckResult("ok", "active, but the installed services are excluded from it")
    remedy = "add cgroup_enable=memory to /boot/firmware/cmdline.txt and reboot, or disable swap"
    return CheckResult("warning", f"the service's images can be swapped to disk; {remedy}")


def _check_clock() -> CheckResult:
    is_synchronized = system_info.is_clock_synchronized()
    if is_synchronized is None:
        return CheckResult("unknown", "timedatectl does not respond")
    if not is_synchronized:
        return CheckResult("warning", "not synchronized, so record times may be wrong; use a network or fit an RTC")
    return CheckResult("ok", "synchronized")
