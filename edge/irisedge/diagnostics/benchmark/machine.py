"""The description of the machine under test."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np

from irisedge.diagnostics import health_checks, system_info
from irisedge.diagnostics.benchmark.report import Machine
from irisedge.inference import runtime

BOARD_MODEL_PATH = Path("/proc/device-tree/model")
GOVERNOR_PATH = Path("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
DOT_PRODUCT_FLAGS = frozenset({"asimddp", "avx_vnni", "avx512_vnni"})


def describe_machine(load: float) -> Machine:
    """Return the machine's hardware, current state and software versions. `load` was read before the run."""
    versions = [
        ("irisedge", version("irisedge")),
        ("Python", platform.python_version()),
        runtime.get_runtime_version(),
        ("OpenCV", cv2.__version__),
        ("NumPy", np.__version__),
    ]
    cpu_fields = _read_cpu_fields()
    cpu_flags = cpu_fields.get("Flags", "").split()
    return Machine(
        board=_read_system_file(BOARD_MODEL_PATH) or platform.machine(),
        temperature=health_checks.check_temperature().detail,
        throttling=_describe_throttling(),
        versions=", ".join(f"{name} {number}" for name, number in versions),
        cpu=cpu_fields.get("Model name"),
        dot_product=not DOT_PRODUCT_FLAGS.isdisjoint(cpu_flags) if cpu_flags else None,
        governor=_read_system_file(GOVERNOR_PATH) or "unknown",  # a virtual machine has none
        load=round(load, 2),
    )


def _read_system_file(path: Path) -> str | None:
    return path.read_text().strip("\0\n") if path.is_file() else None


def _read_cpu_fields() -> dict[str, str]:
    """`lscpu` names an ARM core, for which /proc/cpuinfo has only a part number."""
    try:
        output = subprocess.run(["lscpu"], env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True).stdout
    except FileNotFoundError:
        return {}
    fields = (line.partition(":") for line in output.splitlines())
    return {name.strip(): value.strip() for name, _, value in fields}


def _describe_throttling() -> str:
    flags = system_info.read_throttling_flags()
    if flags is None:
        return "unknown"
    return hex(flags) if flags else "none"
