"""The capture loop: take a frame, gate it, localize it, score it, keep the best."""

import math
import threading
from collections.abc import Callable
from time import monotonic
from typing import TypeAlias

from irisedge.acquisition.clock import StreamClock
from irisedge.acquisition.guidance import GuidanceDebouncer, select_remedy
from irisedge.acquisition.iris_history import ProcessedFrame
from irisedge.acquisition.selection import BestFrameSelector
from irisedge.config.capture import CaptureConfig
from irisedge.core.capture import Capture
from irisedge.core.frame import Frame, Source, Unreadable
from irisedge.core.results import Result
from irisedge.errors import ConfigError, FrameError, HardwareError
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.stream import StreamProcessor

Observer: TypeAlias = Callable[[Frame, Result, Capture], None]


def capture(
    source: Source,
    pipeline: Pipeline,
    config: CaptureConfig | None = None,
    stop: threading.Event | None = None,
    observe: Observer = lambda *_: None,
) -> Capture:
    """Select the best frame of each requested eye of the first subject in `source`.

    Args:
        source: The frames.
        pipeline: The models and quality thresholds.
        config: The requested eyes, the view and the timeout.
        stop: Ends the capture like a timeout when it is set.
        observe: Called after each frame with the frame, its result and the capture so far.

    Returns:
        The selected samples and the outcome. A `HardwareError` from `source` is returned in `fault`, not raised.

    Raises:
        ConfigError: `pipeline` or `config` has the wrong type.
        FrameError: `source` yields something other than a valid `Frame` or an `Unreadable`.
    """
    config = CaptureConfig() if config is None else config
    state = _create_capture(pipeline, config)
    clock = StreamClock()
    processor = StreamProcessor(pipeline, config.view)
    selector = BestFrameSelector(config, pipeline.thresholds)
    guidance = GuidanceDebouncer(config)
    deadline = monotonic() + (config.timeout_seconds or math.inf)
    try:
        for index, frame in enumerate(source):
            if isinstance(frame, Frame):
                timestamp_s = clock.advance(frame)
                result = processor.process(frame, timestamp_s, assess=selector.needs_assessment(timestamp_s))
                processed = ProcessedFrame(frame, result, index, timestamp_s)
                selector.update_selection(processed)
                state.instruction = guidance.update_instruction(processed, selector.get_awaited_side(result.eyes))
                _update_capture(state, processed, selector)
                observe(frame, result, state)
            else:
                _add_unreadable(state, frame)
            if selector.is_finished or monotonic() >= deadline or (stop and stop.is_set()):
                break
    except HardwareError as fault:  # the samples from before the fault are still valid
        state.fault = fault
    state.remedy = select_remedy(selector, config.focus_radius)
    return state


def _create_capture(pipeline: object, config: object) -> Capture:
    if not isinstance(pipeline, Pipeline):
        raise ConfigError(f"pipeline must be a Pipeline, not {type(pipeline).__name__}")
    if not isinstance(config, CaptureConfig):
        raise ConfigError(f"config must be a CaptureConfig, not {type(config).__name__}")
    missing_eyes = (config.missing_eye,) if config.missing_eye else ()
    return Capture(pipeline.hashes, preset=pipeline.preset, thresholds=pipeline.thresholds, missing_eyes=missing_eyes)


def _update_capture(state: Capture, processed: ProcessedFrame, selector: BestFrameSelector) -> None:
    state.count_frame(processed.frame, processed.result)
    state.outcome = selector.outcome
    state.samples = selector.samples
    state.time_to_capture_seconds = selector.time_to_capture_seconds


def _add_unreadable(state: Capture, item: object) -> None:
    if not isinstance(item, Unreadable):
        raise FrameError(f"a source must yield Frame or Unreadable objects, not {type(item).__name__}")
    if item not in state.unreadable[-1:]:  # a failing source can repeat one error without pause
        state.unreadable.append(item)
