"""The schema of `irisedge bench --json`. Field names are public JSON keys; version 0.1 wrote only the required ones."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from irisedge.config.capture import View
from irisedge.core.capture import Outcome
from irisedge.errors import ConfigError

MAX_REPORT_BYTES = 1_000_000
InputKind = Literal["rendered", "files", "camera"]


class Latency(Struct, omit_defaults=True):
    """Percentiles, in microseconds."""

    median: Annotated[float, Meta(ge=0)]
    p95: float
    p99: float
    change_percent: float | None = None  # of the median, from the baseline of `--compare`


class WorkloadResult(Struct):
    frames: int
    frames_per_second: int
    us: dict[str, Latency]  # by stage, and "total"

    def __post_init__(self) -> None:
        if "total" not in self.us or not self.us["total"].median:
            raise ValueError("`us` needs a `total` with a positive median")


class BenchmarkInput(Struct, frozen=True):
    kind: InputKind
    view: View | None = None  # None for rendered frames, which have both views
    description: str | None = None  # identifies the files, or the camera's mode


class CameraStatistics(Struct):
    frames_per_second: float
    frames: int
    dropped: int


class CaptureLatency(Struct):
    first_eye_to_record_ms: int
    save_ms: float  # the part spent encoding, encrypting, signing and writing
    frames: int  # from the first eye on
    outcome: Outcome


class Machine(Struct):
    board: str
    temperature: str
    throttling: str
    versions: str
    cpu: str | None = None
    dot_product: bool | None = None  # whether the CPU has int8 dot-product instructions
    governor: str | None = None
    load: float | None = None  # the one-minute load average before the run


class StartUp(Struct):
    capture_ms: int
    imports_ms: int
    peak_memory_mb: int | None


class Report(Struct, omit_defaults=True):
    kinds: Annotated[dict[str, WorkloadResult], Meta(min_length=1)]  # by workload name
    machine: Machine
    start_up: StartUp | None  # None if the capture that it times failed
    camera: CameraStatistics | None = None
    capture: CaptureLatency | None = None
    input: BenchmarkInput | None = None
    models: dict[str, str] | None = None  # the SHA-256 of each model, by name
    date: datetime | None = None

    def get_input(self) -> BenchmarkInput:
        """Return `input`. For a report without one, its kind follows from the workloads."""
        if self.input:
            return self.input
        if self.camera:
            return BenchmarkInput("camera")
        has_rendered_faces = any(name.startswith("two eyes tracked") for name in self.kinds)
        return BenchmarkInput("rendered" if has_rendered_faces else "files")


def load_report(path: Path) -> Report:
    """Return the report saved at `path`; raise ConfigError if it is unreadable or not a report."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return msgspec.json.decode(file.read(MAX_REPORT_BYTES), type=Report)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ConfigError(f"{path}: not the output of `irisedge bench --json`: {error}") from None
