"""Explain an attempt to the operator: what happened, and what to do about it."""

from typing import NamedTuple

from irisedge.core.capture import Capture, Instruction
from irisedge.core.results import Eye
from irisedge.errors import DutyCycleExceededError, HardwareError, IrisEdgeError, RecordError, StorageError
from irisedge.server.jobs import BusyError
from irisedge.server.listener import Attempt

_METRIC_UNITS = {
    "usable_iris_area": "%",
    "effective_iris_area": "%",
    "grey_scale_utilisation": "bits",
    "iris_radius": "px",
    "pupil_dilation": "%",
    "margin_adequacy": "%",
    "motion_blur": "%",
    "gaze_angle": "°",
    "reflections": "%",
    "lashes": "%",
}
# For the failures that an instruction to the subject may not correct.
_METRIC_REMEDIES = {
    "iris_sclera_contrast": "Check the illuminator, and shade the device from daylight.",
    "iris_pupil_contrast": "Check the illuminator, and shade the device from daylight.",
    "grey_scale_utilisation": "Check the illuminator and the exposure.",
    "print_likelihood": "Check that a live eye is presented, not a printed one.",
    "rotation": "If every subject fails on rotation, correct camera.rotation.",
    "pupil_dilation": "Brighten the room for a wide pupil, or dim it for a narrow one.",
}
_ERROR_REMEDIES = {
    BusyError: "Wait for the current capture or its result, then start again.",
    DutyCycleExceededError: "Wait until the illuminator's budget admits a capture.",
    HardwareError: "Check the cables and the power supply, then run irisedge doctor.",
    StorageError: "Move records off the device, or repair its disk.",
    RecordError: "The record of a cancelled capture is still stored; repair the disk, then delete it.",
}


class Diagnosis(NamedTuple):
    cause: str
    remedy: str | None = None


def get_metric_label(name: str) -> str:
    """Return the display name of the quality metric `name`, with its unit if it has one."""
    label = name.replace("_", " ").capitalize()
    return f"{label} ({_METRIC_UNITS[name]})" if name in _METRIC_UNITS else label


def diagnose_attempt(attempt: Attempt, instruction_texts: dict[Instruction, str]) -> Diagnosis:
    """Return the cause of the outcome of `attempt`, and its remedy. `instruction_texts` are quoted in remedies."""
    if attempt.outcome == "cancelled":
        return Diagnosis("Cancelled on the screen or by the API. Nothing was stored.")
    if attempt.error and attempt.outcome != "captured":
        return _diagnose_error(attempt.error)
    assert attempt.capture is not None
    if attempt.outcome == "subject_changed":
        return Diagnosis("Another person's eye came into view.", "Keep others out of view, and start again.")
    if attempt.outcome == "no_eye":
        return Diagnosis(
            "No open eye was found.", "Check that the subject faces the camera, and that the lens is clear."
        )
    cause = " ".join(_describe_eye(sample.eye) for sample in attempt.capture.samples)
    if attempt.outcome == "captured":
        return Diagnosis(cause)
    if attempt.outcome == "partial" and len(attempt.capture.samples) == 1:
        cause += " The other eye was not seen."
    return Diagnosis(cause, _format_remedy(attempt.capture, instruction_texts))


def _diagnose_error(error: IrisEdgeError) -> Diagnosis:
    message = str(error)
    remedy = next((remedy for error_type, remedy in _ERROR_REMEDIES.items() if isinstance(error, error_type)), None)
    return Diagnosis(f"{message[:1].upper()}{message[1:]}.", remedy or "Run irisedge doctor.")


def _describe_eye(eye: Eye) -> str:
    name = "Eye" if eye.side == "unknown" else f"{eye.side.capitalize()} eye"
    if eye.quality.acceptable:
        return f"{name} acceptable, score {eye.quality.score}."
    return f"{name} failed on {', '.join(eye.quality.failed).replace('_', ' ')}."


def _format_remedy(capture: Capture, instruction_texts: dict[Instruction, str]) -> str:
    remedies = [f"Tell the subject: “{instruction_texts[capture.remedy]}”."] if capture.remedy else []
    for sample in capture.samples:
        remedies += [_METRIC_REMEDIES[name] for name in sample.eye.quality.failed if name in _METRIC_REMEDIES]
    return " ".join(dict.fromkeys(remedies))
