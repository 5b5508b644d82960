"""Fit circles and eyelids to a segmentation mask of the visible iris."""

import cv2
import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import Circle, EyeGeometry, Parabola

MASK_THRESHOLD = 127
# For each iteration, the distance in iris radii within which an edge point is assigned to a curve.
INLIER_DISTANCES = (0.25, 0.15, 0.1, 0.06)
# Points of the initial curve that join each fit, and constrain the curve where the mask does not show it.
ANCHOR_COUNT = 8


def compute_iou(mask: GrayImage, geometry: EyeGeometry) -> float:
    """Return the intersection over union of `mask` and the region that `geometry` encloses."""
    labeled = mask > MASK_THRESHOLD
    enclosed = geometry.render_mask(mask.shape) > 0
    return int((labeled & enclosed).sum()) / max(int((labeled | enclosed).sum()), 1)


def estimate_geometry(mask: GrayImage) -> EyeGeometry:
    """Return an initial geometry: the iris spans the width of `mask`, and the pupil fills its largest hole."""
    foreground = mask > MASK_THRESHOLD
    points = cv2.findNonZero(foreground.astype(np.uint8))
    left, top, width, height = cv2.boundingRect(points)
    holes = cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(points), (255,))
    holes[foreground] = 0
    _, pupil_radius, _, (pupil_x, pupil_y) = cv2.minMaxLoc(cv2.distanceTransform(holes, cv2.DIST_L2, 5))
    iris = Circle(left + width / 2, pupil_y, width / 2)
    upper_lid = Parabola(0.25, 0, (top - iris.y) / iris.r).scale_and_translate(*iris)
    lower_lid = Parabola(-0.12, 0, (top + height - iris.y) / iris.r).scale_and_translate(*iris)
    return EyeGeometry(Circle(pupil_x, pupil_y, pupil_radius), iris, upper_lid, lower_lid)


def fit_geometry(mask: GrayImage, initial: EyeGeometry) -> EyeGeometry:
    """Iteratively fit each curve of `initial`, which must have both eyelids, to the nearest edge points of `mask`."""
    pupil, iris, upper_lid, lower_lid = initial
    assert upper_lid is not None
    assert lower_lid is not None
    anchor_x = iris.x + iris.r * np.linspace(-1.3, 1.3, ANCHOR_COUNT)
    upper_anchor_y = upper_lid.evaluate(anchor_x)
    lower_anchor_y = lower_lid.evaluate(anchor_x)
    x, y = _find_edge_points(mask)
    for inlier_distance in INLIER_DISTANCES:
        signed_distances = [
            pupil.compute_signed_distance(x, y),
            iris.compute_signed_distance(x, y),
            upper_lid.evaluate(x) - y,
            lower_lid.evaluate(x) - y,
        ]
        distances = np.abs(signed_distances)
        is_inlier = distances.min(axis=0) < inlier_distance * iris.r
        nearest_curve = distances.argmin(axis=0)
        on_pupil, on_iris, on_upper, on_lower = (is_inlier & (nearest_curve == index) for index in range(4))
        pupil = _fit_circle(x[on_pupil], y[on_pupil], initial.pupil)
        iris = _fit_circle(x[on_iris], y[on_iris], initial.iris)
        upper_lid = _fit_parabola(np.append(x[on_upper], anchor_x), np.append(y[on_upper], upper_anchor_y))
        lower_lid = _fit_parabola(np.append(x[on_lower], anchor_x), np.append(y[on_lower], lower_anchor_y))
    return EyeGeometry(pupil, iris, upper_lid, lower_lid)


def _find_edge_points(mask: GrayImage) -> tuple[FloatArray, FloatArray]:
    """Return the x and y of the midpoints between foreground pixels and their background neighbors."""
    foreground = mask > MASK_THRESHOLD
    vertical_y, vertical_x = np.nonzero(foreground[:, 1:] != foreground[:, :-1])
    horizontal_y, horizontal_x = np.nonzero(foreground[1:] != foreground[:-1])
    return np.concatenate([vertical_x + 0.5, horizontal_x]), np.concatenate([vertical_y, horizontal_y + 0.5])


def _fit_circle(x: FloatArray, y: FloatArray, anchor: Circle) -> Circle:
    """Return the algebraic least-squares circle through the points, and through ANCHOR_COUNT points of `anchor`."""
    angles = np.linspace(0, 2 * np.pi, ANCHOR_COUNT, endpoint=False)
    x = np.append(x, anchor.x + anchor.r * np.cos(angles))
    y = np.append(y, anchor.y + anchor.r * np.sin(angles))
    design_matrix = np.column_stack([2 * x, 2 * y, np.ones_like(x)])
    center_x, center_y, constant = np.linalg.lstsq(design_matrix, x * x + y * y)[0].tolist()
    return Circle(center_x, center_y, (constant + center_x**2 + center_y**2) ** 0.5)


def _fit_parabola(x: FloatArray, y: FloatArray) -> Parabola:
    return Parabola(*np.polyfit(x, y, 2).tolist())
