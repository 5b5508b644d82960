"""The frames that models are evaluated on: a dataset's own, and synthetic ones made from its labeled eyes."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from numpy.random import Generator

from irisedge.config.capture import View
from irisedge.core.arrays import GrayImage
from irisedge.vision.cropping import PROCESSED_ROI_RADII
from irisedge_tools.augmentation import framing
from irisedge_tools.augmentation.eye import avert_gaze, lower_upper_lid
from irisedge_tools.augmentation.faults import FAULTS
from irisedge_tools.augmentation.synthetic import render_random_eye
from irisedge_tools.datasets.dataset import Dataset, crop_labeled_eye, is_close_up, read_dataset_image
from irisedge_tools.datasets.labeled_eye import LabeledEye
from irisedge_tools.datasets.labels import Label
from irisedge_tools.evaluation.faces import compose_face

NEGATIVE_KINDS = ("cut", "absent", "shut", "averted, warped", "averted, rendered", *FAULTS)
FRAME_SIZE = (640, 480)
RENDERED_IRIS_RADIUS = 90
RENDERED_EYE_COUNT = 60
RENDERED_DATASET_NAME = "rendered"
CLOSE_UPS_PER_FACE = 4


class Origin(NamedTuple):
    dataset_name: str
    image_path: Path | None  # that the frame shows or was made from; None if it is rendered
    kind: str
    is_synthetic: bool
    is_from_face: bool = False  # the frame is the region around one eye of a face


class FrameCase(NamedTuple):
    """A frame for the gate and, if it has a label, for the later one-eye stages."""

    origin: Origin
    gray: GrayImage
    expected_accepted: bool | None  # by the gate; None where either decision is correct
    label: LabeledEye | None = None  # its image is `gray`
    view: View = "eye"


class FaceCase(NamedTuple):
    """A wide frame for the finder, and for the whole search."""

    origin: Origin
    gray: GrayImage
    labels: list[LabeledEye]  # their image is `gray`
    view: View


Case = FrameCase | FaceCase


def generate_cases(dataset: Dataset, view: View, rng: Generator) -> Iterator[Case]:
    """Yield the cases of every image of `dataset`, taken in `view` as the device would take it."""
    name = str(dataset.path)
    labels_by_image: dict[Path, list[Label]] = defaultdict(list)
    for label in dataset.labels:
        labels_by_image[label.image_path].append(label)
    eye_indexes = itertools.count()
    for path, labels in labels_by_image.items():
        gray = read_dataset_image(path)
        eyes = [LabeledEye(gray, label.geometry, label.side) for label in labels]
        is_face = len(eyes) > 1 or view == "face" or (view == "auto" and not is_close_up(eyes[0]))
        if is_face:
            yield FaceCase(Origin(name, path, "face", False), gray, eyes, view)
            eyes = [crop_labeled_eye(eye, PROCESSED_ROI_RADII) for eye in eyes]
        for eye in eyes:
            yield from _generate_eye_cases(Origin(name, path, "whole", False, is_face), eye, next(eye_indexes), rng)
    for path in dataset.good:
        yield FrameCase(Origin(name, path, "good", False), read_dataset_image(path), True, view=view)
    for path in dataset.bad:
        yield FrameCase(Origin(name, path, path.parent.name, False), read_dataset_image(path), False, view=view)


def generate_rendered_cases(rng: Generator) -> Iterator[Case]:
    """Yield cases with every kind of label, so that each model is measured whatever the datasets lack."""
    origin = Origin(RENDERED_DATASET_NAME, None, "whole", True)
    for eye_index in range(RENDERED_EYE_COUNT):
        eye = render_random_eye(rng, RENDERED_IRIS_RADIUS)._replace(side="left")
        yield from _generate_eye_cases(origin, crop_labeled_eye(eye, PROCESSED_ROI_RADII), eye_index, rng)


def make_negative_sample(eye: LabeledEye, kind: str, rng: Generator) -> GrayImage:
    """Return a frame that the gate must reject, made from `eye`. `kind` is one of NEGATIVE_KINDS."""
    match kind:
        case "cut":
            return framing.frame_eye(eye, FRAME_SIZE, framing.CUT, rng)[0]
        case "absent":
            return framing.frame_eye(eye, FRAME_SIZE, framing.ABSENT, rng)[0]
        case "shut":
            return lower_upper_lid(eye, rng.uniform(0.1, 0.99)).image
        case "averted, warped":
            return avert_gaze(eye, rng).image
        case "averted, rendered":
            return render_random_eye(rng, RENDERED_IRIS_RADIUS, averted=True).image
        case _:
            return FAULTS[kind](eye.image, eye.geometry.iris, rng)


def _generate_eye_cases(origin: Origin, eye: LabeledEye, eye_index: int, rng: Generator) -> Iterator[Case]:
    """Yield `eye` itself, a negative sample made from it and, for some close-ups, a face made from it."""
    is_good = _is_open_and_whole(eye)
    yield FrameCase(origin, eye.image, True if is_good else None, eye)
    kinds = [kind for kind in NEGATIVE_KINDS if kind != "shut" or eye.geometry.has_eyelids]
    kind = kinds[eye_index % len(kinds)]
    yield FrameCase(origin._replace(kind=kind, is_synthetic=True), make_negative_sample(eye, kind, rng), False)
    if is_good and not origin.is_from_face and eye_index % CLOSE_UPS_PER_FACE == 0:
        labels = compose_face(eye, rng)
        yield FaceCase(origin._replace(kind="face", is_synthetic=True), labels[0].image, labels, "face")


def _is_open_and_whole(eye: LabeledEye) -> bool:
    iris = eye.geometry.iris
    height, width = eye.image.shape
    return eye.is_open and min(iris.x, width - iris.x, iris.y, height - iris.y) >= iris.r
