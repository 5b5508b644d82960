"""The locator finds an approximate iris in a thumbnail of the frame."""

import math

from irisedge.core.arrays import FloatArray, GrayImage, Int8Array
from irisedge.core.geometry import Circle
from irisedge.inference.loader import Model, ModelSpec, TensorShapes
from irisedge.vision.preprocessing import IrisRegion
from irisedge.vision.thumbnail import HEIGHT, WIDTH, Placement, Thumbnail, create_thumbnail

CELL_SIZE = 8  # thumbnail pixels for each prediction; the grid of cells is centered on the thumbnail
COLUMN_COUNT = 5
ROW_COUNT = 4
REFERENCE_RADIUS = 13.0  # in the thumbnail; the locator outputs the logarithm of the ratio to it

# The variant `shared` takes the gate's thumbnail; `standard` takes a larger one of its own, in gray levels.
_GRAY_WIDTH = 64
_GRAY_HEIGHT = 48
LOCATOR_SPEC = ModelSpec(
    "locator",
    {
        "shared": TensorShapes((HEIGHT, WIDTH), (ROW_COUNT, COLUMN_COUNT, 4)),
        "standard": TensorShapes((_GRAY_HEIGHT, _GRAY_WIDTH), (_GRAY_HEIGHT // CELL_SIZE, _GRAY_WIDTH // CELL_SIZE, 4)),
    },
)


def locate_iris(gray: GrayImage, locator: Model, thumbnail: Thumbnail | None = None) -> Circle:
    """Return the approximate iris in `gray`. `thumbnail` is the one that the gate accepted, if any."""
    image, placement = preprocess_locator_input(gray, locator.variant, thumbnail)
    return decode_cells(locator.network(image)).scale_and_translate(*placement)


def preprocess_locator_input(
    gray: GrayImage, variant: str, thumbnail: Thumbnail | None = None
) -> tuple[Int8Array, Placement]:
    """Return the input of the locator's `variant`, and its placement in `gray`."""
    if variant == "standard":
        height, width = gray.shape
        placement = ((width - 1) / 2, (height - 1) / 2, max(width / _GRAY_WIDTH, height / _GRAY_HEIGHT))
        return IrisRegion(gray).extract_patch(Circle(*placement), 1, (_GRAY_WIDTH, _GRAY_HEIGHT)), placement
    if thumbnail is None or thumbnail.binarization != "local":
        thumbnail = create_thumbnail(gray)
    return thumbnail.binary, thumbnail.compute_placement()


def decode_cells(cells: FloatArray) -> Circle:
    """Return the iris that the cell with the highest score predicts, in thumbnail pixels from the center."""
    row_count, column_count, _ = cells.shape
    row, column = divmod(int(cells[..., 0].argmax()), column_count)
    _, x_offset, y_offset, log_radius = cells[row, column].tolist()
    return Circle(
        CELL_SIZE * (column + x_offset - (column_count - 1) / 2),
        CELL_SIZE * (row + y_offset - (row_count - 1) / 2),
        REFERENCE_RADIUS * math.exp(log_radius),
    )
