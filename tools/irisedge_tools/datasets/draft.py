"""Draft a label table from the models' own results, for the user to correct."""

from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from irisedge.config.capture import View
from irisedge.errors import SourceError
from irisedge.sources.images import read_image
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.views import judge
from irisedge_tools.datasets.dataset import list_images
from irisedge_tools.datasets.labels import LABELS_FILE_NAME, Label, is_supported_name, write_label_table
from irisedge_tools.errors import DataError


def draft_labels(directory: Path, pipeline: Pipeline, view: View, report_skip: Callable[[str, str], None]) -> int:
    """Write `labels.csv` with a row for each eye found outside `good/` and `bad/`, and return the row count.

    Args:
        directory: Contains the images, and receives the table.
        pipeline: The models that find the eyes.
        view: Whether the images show one eye or faces.
        report_skip: Called with the name of each image that gets no row, and the reason.

    Raises:
        DataError: The table exists, or no image shows an iris.
        StorageError: The table cannot be written.
    """
    table_path = directory / LABELS_FILE_NAME
    if table_path.exists():
        raise DataError(f"{table_path}: already exists, and may contain corrections; move it first")
    labels = []
    for image_path in tqdm(list_images(directory), leave=False, disable=None):
        image_name = image_path.relative_to(directory).as_posix()
        if image_name.startswith(("good/", "bad/")):
            continue
        if not is_supported_name(image_name):
            report_skip(image_name, "rename it in UTF-8, without backslashes, semicolons or control characters")
            continue
        try:
            eyes = judge(pipeline, read_image(image_path), view, use_gate=False).eyes
        except SourceError as error:
            report_skip(image_name, str(error))
            continue
        if not eyes:
            report_skip(image_name, "no iris found")
        for eye in eyes:
            labels.append(Label(image_path, eye.geometry, eye.estimated_side if eye.side == "unknown" else eye.side))
    if not labels:
        raise DataError(f"{directory}: contains no image in which an iris is found, outside good/ and bad/")
    write_label_table(directory, labels)
    return len(labels)
