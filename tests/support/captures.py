"""Run captures on rendered frames, with simulated time."""

import itertools

import irisedge
from irisedge.config.quality import QualityConfig

FRAME_RATE = 30


def repeat_image(image, duration_s, frame_rate=FRAME_RATE):
    """Return the images of `duration_s` in which the camera sees `image`."""
    return [image] * round(duration_s * frame_rate)


def run_capture(pipeline, images, observe=lambda *_: None, frame_rate=FRAME_RATE, **config):
    """Capture from `images`, timestamped at `frame_rate`, with `CaptureConfig(**config)`."""
    frames = (irisedge.Frame(image, round(index * 1e9 / frame_rate)) for index, image in enumerate(images))
    return irisedge.capture(frames, pipeline, irisedge.CaptureConfig(**config), observe=observe)


def summarize_selection(capture):
    """Return the outcome, and the index of the selected frame by side."""
    return capture.outcome, {sample.eye.side: sample.frame for sample in capture.samples}


def collect_instructions(pipeline, images, **config):
    """Return the instructions of a capture in order, without consecutive repeats."""
    instructions = []
    run_capture(pipeline, images, lambda frame, result, capture: instructions.append(capture.instruction), **config)
    return [instruction for instruction, _ in itertools.groupby(instructions)]


def require_usable_area(pipeline, min_percent):
    """Return `pipeline` with that threshold, which decides whether a half-closed eye is acceptable."""
    return pipeline.with_quality(QualityConfig(min_usable_iris_area=min_percent))


class ScriptedSidePipeline(irisedge.Pipeline):
    """A pipeline whose side model abstains with `left_probability`, except on the given (image, side) pairs."""

    def __init__(self, pipeline, *estimates, left_probability=0.5):
        super().__init__(pipeline.models)
        self._left_probability = left_probability
        self._sides = {id(image): side for image, side in estimates}

    def process(self, gray, **options):
        result = super().process(gray, **options)
        side = self._sides.get(id(gray), "unknown")
        eyes = [eye._replace(estimated_side=side, left_probability=self._left_probability) for eye in result.eyes]
        return result._replace(eyes=eyes)
