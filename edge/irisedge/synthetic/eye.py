"""One eye, with the skin around it."""

from dataclasses import replace

import cv2
import numpy as np

from irisedge.core.arrays import GrayImage, Size
from irisedge.core.geometry import Circle, EyeGeometry, Parabola, interpolate_curve
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.canvas import Canvas
from irisedge.synthetic.eyeball import draw_eyeball
from irisedge.synthetic.eyelids import create_eyelids
from irisedge.synthetic.hair import draw_brow, draw_lashes
from irisedge.synthetic.skin import draw_skin


def create_eye_geometry(
    iris: Circle, dilation: float = 0.38, upper: float = 0.8, lower: float = 0.95, closure: float = 0
) -> EyeGeometry:
    """Return the geometry of an eye that looks at the camera.

    Args:
        iris: The limbus, in pixels.
        dilation: The pupil's radius, in iris radii.
        upper: The distance from the iris center to the upper lid, in iris radii.
        lower: The distance to the lower lid, likewise.
        closure: How far the upper lid has moved toward the lower one, from 0 to 1.
    """
    lower_lid = Parabola(-0.13, 0, lower)
    upper_lid = interpolate_curve(Parabola(0.24, 0, -upper), lower_lid, closure)
    return EyeGeometry(Circle(0.02, 0, dilation), Circle(0, 0, 1), upper_lid, lower_lid).scale_and_translate(*iris)


def mirror_geometry(geometry: EyeGeometry) -> EyeGeometry:
    """Return `geometry` reflected about x = 0."""
    pupil, iris, upper_lid, lower_lid = geometry
    return EyeGeometry(
        pupil._replace(x=-pupil.x),
        iris._replace(x=-iris.x),
        upper_lid._replace(b=-upper_lid.b) if upper_lid else None,
        lower_lid._replace(b=-lower_lid.b) if lower_lid else None,
    )


def render_eye(geometry: EyeGeometry, size: Size, appearance: EyeAppearance, foreshortening: float = 1.0) -> GrayImage:
    """Return a sharp, noiseless image of `size`. Every texture moves with the iris from frame to frame.

    `foreshortening` scales the width of the iris, as a sideways gaze does.

    Raises:
        ValueError: If `geometry` lacks an eyelid.
    """
    width, height = size
    # The layers draw a left eye. A right eye is drawn mirrored, then flipped.
    if appearance.side == "right":
        geometry = mirror_geometry(geometry).scale_and_translate(width - 1, 0, 1)
        appearance = replace(appearance, glints=tuple(glint._replace(x=-glint.x) for glint in appearance.glints))
    iris = geometry.iris
    pupil, _, upper, lower = geometry.scale_and_translate(-iris.x / iris.r, -iris.y / iris.r, 1 / iris.r)
    if upper is None or lower is None:
        raise ValueError("geometry must have both eyelids")

    canvas = Canvas(np.empty((height, width), np.float32), iris)
    lids = create_eyelids(upper, lower, appearance)
    draw_skin(canvas, lids, appearance)
    draw_brow(canvas, lids, appearance)
    draw_eyeball(canvas, lids, Circle(*map(float, pupil)), appearance, float(foreshortening))
    draw_lashes(canvas, lids, appearance)
    image = cv2.convertScaleAbs(np.maximum(canvas.image, 0))
    return cv2.flip(image, 1) if appearance.side == "right" else image
