"""A report's conditions and whole-capture figures, as text."""

import hashlib

from irisedge.diagnostics.benchmark.report import Report

_INPUT_NAMES = {"rendered": "rendered frames", "files": "files", "camera": "the camera"}


def summarize_report(report: Report) -> dict[str, str]:
    """Return, by label, each figure and condition that `report` has besides its latencies."""
    machine = report.machine
    entries = {
        "gate": _describe_gate_saving(report),
        "camera": _describe_camera(report),
        "capture": _describe_capture(report),
        **_describe_start_up(report),
        "input": describe_input(report),
        "date": f"{report.date:%Y-%m-%d %H:%M %Z}" if report.date else None,
        "board": machine.board,
        "cpu": _describe_cpu(report),
        "governor": machine.governor,
        "load": None if machine.load is None else f"{machine.load:.2f}",
        "temperature": machine.temperature,
        "throttling": machine.throttling,
        "models": _compute_models_digest(report.models) if report.models else None,
        "versions": machine.versions,
    }
    return {label: text for label, text in entries.items() if text}


def describe_input(report: Report) -> str:
    benchmark_input = report.get_input()
    name = _INPUT_NAMES[benchmark_input.kind]
    return f"{name} ({benchmark_input.description}, {benchmark_input.view} view)" if benchmark_input.view else name


def _describe_gate_saving(report: Report) -> str | None:
    with_gate = report.kinds.get("rejected")
    without_gate = report.kinds.get("rejected, without the gate")
    if not (with_gate and without_gate and with_gate.frames_per_second):
        return None
    saved_fraction = 1 - without_gate.frames_per_second / with_gate.frames_per_second
    return f"saves {saved_fraction:.0%} of the time of each frame that it rejects"


def _describe_camera(report: Report) -> str | None:
    return f"{report.camera.frames_per_second} frames/s, {report.camera.dropped} dropped" if report.camera else None


def _describe_capture(report: Report) -> str | None:
    capture = report.capture
    if capture is None:
        return None
    return (
        f"{capture.first_eye_to_record_ms} ms from the first eye to the saved record "
        f"({capture.frames} frames, {capture.save_ms:.0f} ms to save, {capture.outcome})"
    )


def _describe_start_up(report: Report) -> dict[str, str]:
    start_up = report.start_up
    if start_up is None:
        return {}
    return {
        "start-up": f"{start_up.capture_ms} ms to a saved capture, {start_up.imports_ms} ms for the libraries alone",
        "memory": f"{start_up.peak_memory_mb or 'unknown'} MB at the peak of that capture",
    }


def _describe_cpu(report: Report) -> str | None:
    machine = report.machine
    if machine.dot_product is None:
        return machine.cpu
    return f"{machine.cpu}, {'with' if machine.dot_product else 'without'} an int8 dot product"


def _compute_models_digest(hashes: dict[str, str]) -> str:
    """Return one short identifier of a set of models."""
    return hashlib.sha256("".join(sorted(hashes.values())).encode()).hexdigest()[:12]
