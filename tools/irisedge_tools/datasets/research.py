"""Convert the public research sets to datasets: `OUT/<split>/<set>`, for train, validation and test."""

import re
import shutil
import zlib
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import EyeGeometry, interpolate_curve
from irisedge.core.results import EyeSide
from irisedge.inference.loader import UNRESTRICTED_MODEL_SET
from irisedge.sources.discovery import walk_files
from irisedge.sources.images import SUFFIXES, read_image
from irisedge.vision.normalization import Ring, RingGrid
from irisedge.vision.pipeline import Pipeline
from irisedge_tools.datasets import masks
from irisedge_tools.datasets.labels import Label, read_labels, write_label_table
from irisedge_tools.errors import DataError

LABELED_SETS = ("interval", "thousand", "lamp", "v2-device1", "v2-device2", "mmu1", "mmu2")
# Their circles are drafted by the unrestricted models, so they go to `OUT/sides`, for the orientation network alone.
SIDE_ONLY_SETS = ("visa",)
# The part of a file name that marks the subject's left eye. Thousand's names have the sides reversed;
# MMU 1's are not used, because some of its subjects' sides look swapped.
LEFT_EYE_PATTERNS = {
    "interval": r"S\d{4}L",
    "lamp": r"S\d{4}L",
    "visa": r"S\d{4}L",
    "thousand": r"S\d{4}R",
    "mmu2": r"\d\d02",
}
# MRL's open eyes are excluded: most show no iris, so a gate trained on them accepts any blur with a glint.
UNLABELED_SETS = {"v1": "good", "closed-eyes": "bad/closed", "scenes": "bad/scene"}
SUBJECTS_PER_VALIDATION_SUBJECT = 12
MIN_MASK_IOU = 0.885  # below it, the curves fitted to a mask are not trusted
_PUPIL_EDGE_OFFSETS = np.linspace(-0.08, 0.08, 41)  # in iris radii
# The lower half, which eyelids seldom cover.
_PUPIL_EDGE_GRID = RingGrid([Ring(0, 1, offset) for offset in _PUPIL_EDGE_OFFSETS], np.linspace(0.2, np.pi - 0.2, 24))
_SUBJECT_PATTERN = re.compile(r"S\d{4}|\d\d(?=\d{4}$)|(country_)?[^_]+")


def prepare_datasets(sets_directory: Path, output_directory: Path) -> None:
    """Copy the images of the research sets in `sets_directory` to `output_directory`, with label tables.

    Raises:
        DataError: `sets_directory` holds none of the sets.
    """
    images = [
        image
        for name in (*LABELED_SETS, *SIDE_ONLY_SETS, *UNLABELED_SETS)
        for split in ("train", "test")
        if (sets_directory / name / split).is_dir()
        for image in walk_files(sets_directory / name / split, SUFFIXES)
    ]
    if not images:
        raise DataError(f"{sets_directory}: holds none of the research sets, such as interval/train")
    tables = sets_directory.glob("*/labels.csv")
    labels = {table.parent / row.image_name: row.geometry for table in tables for row in read_labels(table)}
    labels_by_directory: dict[Path, list[Label]] = defaultdict(list)
    pipeline = Pipeline(UNRESTRICTED_MODEL_SET)  # the default set would make its own training data
    for image in tqdm(images, desc="preparing", disable=None):
        set_name = image.parents[1].name
        directory = output_directory / _assign_split(image) / set_name
        if set_name in UNLABELED_SETS:
            _copy_image(image, directory / UNLABELED_SETS[set_name])
            continue
        if set_name in SIDE_ONLY_SETS:
            directory = output_directory / "sides" / _assign_split(image) / set_name
            geometry = _draft_circles(image, pipeline)
        else:
            geometry = _refine_label(image, labels.get(image))
        if geometry:
            _copy_image(image, directory / "images")
            side = _parse_side(set_name, image.stem)
            labels_by_directory[directory].append(Label(directory / "images" / image.name, geometry, side))
    for directory, directory_labels in labels_by_directory.items():
        write_label_table(directory, directory_labels)


def _assign_split(image: Path) -> str:
    if image.parent.name == "test":
        return "test"
    subject = _SUBJECT_PATTERN.match(image.stem)
    assert subject
    return "train" if zlib.crc32(subject[0].encode()) % SUBJECTS_PER_VALIDATION_SUBJECT else "validation"


def _parse_side(set_name: str, stem: str) -> EyeSide:
    if set_name not in LEFT_EYE_PATTERNS:
        return "unknown"
    return "left" if re.match(LEFT_EYE_PATTERNS[set_name], stem) else "right"


def _draft_circles(image: Path, pipeline: Pipeline) -> EyeGeometry | None:
    eyes = pipeline.process(read_image(image)).eyes
    return EyeGeometry(eyes[0].pupil, eyes[0].iris, None, None) if eyes else None


def _refine_label(image: Path, label: EyeGeometry | None) -> EyeGeometry | None:
    """Return `label`, improved for training by the mask of `image` if it has one, or else by the pupil's edge."""
    mask_path = image.parents[1] / "train-masks" / f"{image.stem}.png"
    if image.parent.name == "test":
        return label
    if not mask_path.is_file():
        return label and _refine_pupil(read_image(image), label)
    mask = read_image(mask_path)
    fitted = masks.fit_geometry(mask, label or masks.estimate_geometry(mask))
    if masks.compute_iou(mask, fitted) < MIN_MASK_IOU:
        return label
    if label is None:  # such masks also exclude lashes, so they give true circles but not true eyelids
        return fitted._replace(upper_lid=None, lower_lid=None)
    # A blend of two independent annotations has less variance than either. The mask follows the edges more closely,
    # above all at the pupil, and at the lower eyelid, whose margin the label tends to include.
    assert fitted.upper_lid and fitted.lower_lid and label.upper_lid and label.lower_lid
    return EyeGeometry(
        fitted.pupil,
        interpolate_curve(fitted.iris, label.iris, 0.35),
        interpolate_curve(fitted.upper_lid, label.upper_lid, 0.35),
        interpolate_curve(fitted.lower_lid, label.lower_lid, 0.2),
    )


def _refine_pupil(gray: GrayImage, label: EyeGeometry) -> EyeGeometry:
    """Return `label` with the mean of its pupil's radius and that of the edge in `gray`.

    Model-made pupils lie inside the edge, in Thousand by 0.03 iris radii, and the refiner would learn that by camera.
    """
    x, y = _PUPIL_EDGE_GRID.compute_points(label)
    levels = np.maximum.accumulate(np.median(cv2.remap(gray, x, y, cv2.INTER_LINEAR), axis=1))
    offset = float(np.interp((levels[0] + levels[-1]) / 2, levels, _PUPIL_EDGE_OFFSETS))
    return label._replace(pupil=label.pupil._replace(r=label.pupil.r + offset * label.iris.r / 2))


def _copy_image(image: Path, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(image, directory / image.name)
