"""The metrics that depend only on the two circles and the size of the frame."""

from typing import NamedTuple

from irisedge.core.geometry import Circle

# The margins that ISO/IEC 29794-6 requires, in iris radii.
HORIZONTAL_MARGIN = 0.6
VERTICAL_MARGIN = 0.2


class Margins(NamedTuple):
    """The distances from the iris to the edges of the frame, each as a fraction of the required margin."""

    left: float
    right: float
    top: float
    bottom: float


def compute_metrics(pupil: Circle, iris: Circle, shape: tuple[int, ...]) -> dict[str, float]:
    """Return `iris_radius`, `pupil_dilation`, `iris_pupil_concentricity` and `margin_adequacy`."""
    return {
        "iris_radius": iris.r,
        "pupil_dilation": 100 * pupil.r / iris.r,
        "iris_pupil_concentricity": 100 * max(1 - pupil.compute_center_distance(iris) / iris.r, 0),
        "margin_adequacy": 100 * max(min(*compute_margins(iris, shape), 1.0), 0.0),
    }


def compute_margins(iris: Circle, shape: tuple[int, ...]) -> Margins:
    """Return the margins around `iris` in a frame of `shape`."""
    x, y, r = iris
    height, width = shape
    return Margins(
        (x + 0.5 - r) / (HORIZONTAL_MARGIN * r),
        (width - 0.5 - x - r) / (HORIZONTAL_MARGIN * r),
        (y + 0.5 - r) / (VERTICAL_MARGIN * r),
        (height - 0.5 - y - r) / (VERTICAL_MARGIN * r),
    )
