"""A plain face around two rendered eyes."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle, EyeGeometry, create_pixel_grid
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.eye import create_eye_geometry, render_eye

HALF_SPACING = 5.3  # from the nose to either pupil, in iris radii
_DOWNSCALE_FACTOR = 8  # everything but the eyes is smooth, so it is drawn at a lower resolution

# The area around an iris that `render_eye` draws, in iris radii.
_PATCH_HALF_WIDTH = 3.6
_PATCH_TOP = 3.4
_PATCH_BOTTOM = 2.3


class _Ellipse(NamedTuple):
    """In iris radii from the midpoint between the eyes."""

    x: float
    y: float
    width: float
    height: float
    intensity: float  # relative to the skin's


_FEATURES = (
    _Ellipse(0, 3, 25, 36, 0.95),  # head
    _Ellipse(0, 5, 3.6, 7, 1.05),  # nose
    _Ellipse(-1.5, 7.5, 1.5, 1, 0.2),  # nostrils
    _Ellipse(1.5, 7.5, 1.5, 1, 0.2),
    _Ellipse(0, 12, 8.5, 2.6, 0.8),  # lips
    _Ellipse(0, 12, 8.2, 0.4, 0.3),
)


def render_face(
    background: GrayImage, midpoint: Circle, appearance: EyeAppearance, closures: tuple[float, float] = (0, 0)
) -> tuple[GrayImage, dict[str, EyeGeometry]]:
    """Return a copy of `background` with a face on it, and the geometry of each eye by side.

    Args:
        background: What lies behind the head.
        midpoint: The point between the eyes, with the radius of the irises.
        appearance: The appearance of both eyes; its `side` is ignored.
        closures: The closure of the right and of the left eye, from 0 to 1.
    """
    image = render_head(background, midpoint, appearance.skin)
    spacing = HALF_SPACING * midpoint.r
    right_eye = create_eye_geometry(midpoint._replace(x=midpoint.x - spacing), closure=closures[0])
    left_eye = create_eye_geometry(midpoint._replace(x=midpoint.x + spacing), closure=closures[1])
    _blend_eye(image, right_eye, replace(appearance, side="right"))
    _blend_eye(image, left_eye, replace(appearance, side="left"))
    return image, {"right": right_eye, "left": left_eye}


def render_head(background: GrayImage, midpoint: Circle, skin: float) -> GrayImage:
    """Return a copy of `background` with an eyeless head of the intensity `skin`; see `render_face`."""
    height, width = background.shape
    coarse_size = (width // _DOWNSCALE_FACTOR, height // _DOWNSCALE_FACTOR)
    head = cv2.resize(background, coarse_size, interpolation=cv2.INTER_NEAREST)
    mask = np.zeros_like(head)
    x, y, r = midpoint.scale_and_translate(0, 0, 1 / _DOWNSCALE_FACTOR)
    for feature in _FEATURES:
        box = ((x + r * feature.x, y + r * feature.y), (r * feature.width, r * feature.height), 0)
        cv2.ellipse(head, box, (feature.intensity * skin,), -1, cv2.LINE_AA)
        cv2.ellipse(mask, box, (1,), -1)
    head = cv2.resize(cv2.GaussianBlur(head, (0, 0), 1.2), (width, height))
    return cv2.copyTo(head, cv2.resize(mask, (width, height)), background.copy())


def _blend_eye(image: GrayImage, geometry: EyeGeometry, appearance: EyeAppearance) -> None:
    """Render the eye into `image`, fading out toward the edges of its patch."""
    x, y, r = geometry.iris
    bounds = (x - _PATCH_HALF_WIDTH * r, y - _PATCH_TOP * r, x + _PATCH_HALF_WIDTH * r, y + _PATCH_BOTTOM * r)
    left, top, right, bottom = (max(round(bound), 0) for bound in bounds)
    patch = image[top:bottom, left:right]
    if not patch.size:
        return
    height, width = patch.shape
    columns, rows = create_pixel_grid(patch.shape)
    dx = (columns + left - x) / r
    dy = (rows + top - y) / r
    horizontal_fade = np.clip(_PATCH_HALF_WIDTH - abs(dx), 0, 1)
    vertical_fade = np.clip(np.minimum(_PATCH_TOP + dy, _PATCH_BOTTOM - dy) / 0.6, 0, 1)
    opacity = (horizontal_fade * vertical_fade).astype(np.float32)
    eye = render_eye(geometry.scale_and_translate(-left, -top, 1), (width, height), appearance)
    patch[:] = cv2.blendLinear(eye, patch, opacity, 1 - opacity)
