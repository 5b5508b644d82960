"""A dataset directory: one camera's `labels.csv` with its images, and `good/` and `bad/` frames for the gate."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle
from irisedge.diagnostics.inspection import OVERLAY_STEM_SUFFIX
from irisedge.errors import SourceError
from irisedge.sources.discovery import walk_files
from irisedge.sources.images import SUFFIXES, read_image
from irisedge.vision.cropping import SAVED_ROI_RADII, crop_roi
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.views import MIN_CLOSE_UP_RADIUS, judge
from irisedge_tools.datasets.labeled_eye import LabeledEye
from irisedge_tools.datasets.labels import LABELS_FILE_NAME, Label, read_labels
from irisedge_tools.errors import DataError


class Dataset(NamedTuple):
    path: Path
    labels: list[Label]  # one for each eye
    good: list[Path]  # frames that the gate must accept
    bad: list[Path]  # frames that the gate must reject


def open_dataset(path: Path) -> Dataset:
    """Return the dataset in the directory `path`.

    Every row and every image is validated, so that an error shows before training starts.

    Raises:
        DataError: The dataset is empty, a row is invalid, or an image cannot be read.
    """
    table_path = path / LABELS_FILE_NAME
    rows = list(read_labels(table_path)) if table_path.is_file() else []
    good_paths = list_images(path / "good")
    bad_paths = list_images(path / "bad")
    if not (rows or good_paths or bad_paths):
        raise DataError(f"{path}: contains no {LABELS_FILE_NAME} with rows, and no images in good/ or bad/")
    labels = []
    irises: dict[Path, list[Circle]] = defaultdict(list)
    for line_number, image_name, geometry, side in tqdm(rows, f"checking {path.name}", leave=False, disable=None):
        image_path = path / image_name
        iris = geometry.iris
        location = f"{table_path}, line {line_number}: {image_name}"
        if any(iris.compute_center_distance(other) < iris.r + other.r for other in irises[image_path]):
            raise DataError(f"{location} already has a row for this eye")
        height, width = read_dataset_image(image_path, location).shape
        if not (0 <= iris.x < width and 0 <= iris.y < height):
            raise DataError(f"{location} is {width}x{height}, so the iris center lies outside it")
        irises[image_path].append(iris)
        labels.append(Label(image_path, geometry, side))
    for image_path in tqdm(good_paths + bad_paths, f"checking {path.name}", leave=False, disable=None):
        read_dataset_image(image_path)
    return Dataset(path, labels, good_paths, bad_paths)


def list_images(directory: Path) -> list[Path]:
    """Return the images under `directory`, if it exists, except the overlays that `irisedge inspect` draws."""
    if not directory.is_dir():
        return []
    return [path for path in walk_files(directory, SUFFIXES) if not path.stem.endswith(OVERLAY_STEM_SUFFIX)]


def read_dataset_image(path: Path, location: str | None = None) -> GrayImage:
    """Return the image at `path`, or raise a DataError that starts with `location` (by default, `path`)."""
    try:
        return read_image(path)
    except SourceError as error:
        raise DataError(f"{location or path}: {error}") from None


def read_labeled_eye(label: Label) -> LabeledEye:
    """Return the eye of `label`: its whole image if that is a close-up, else the region around it."""
    eye = LabeledEye(read_dataset_image(label.image_path), label.geometry, label.side)
    return eye if is_close_up(eye) else crop_labeled_eye(eye, SAVED_ROI_RADII)


def is_close_up(eye: LabeledEye) -> bool:
    """Return whether the device takes the image of `eye` for a view of one eye, rather than of a face."""
    return bool(eye.geometry.iris.r > MIN_CLOSE_UP_RADIUS * max(eye.image.shape))


def crop_labeled_eye(eye: LabeledEye, radii: tuple[float, float]) -> LabeledEye:
    """Return the region around `eye` whose width and height in iris radii are `radii`."""
    roi, left, top = crop_roi(eye.image, eye.geometry.iris, radii)
    return eye._replace(image=roi, geometry=eye.geometry.scale_and_translate(-left, -top, 1))


def find_face_frames(paths: list[Path], pipeline: Pipeline) -> set[Path]:
    """Return those of `paths` in which `pipeline` finds a pair of eyes."""
    results = {path: judge(pipeline, read_dataset_image(path), "face") for path in paths}
    return {path for path, result in results.items() if any(eye.side != "unknown" for eye in result.eyes)}
