"""Random rendered eyes, from a distribution wider than any one camera's or population's."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle, EyeGeometry, Parabola, interpolate_curve
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.canvas import Canvas
from irisedge.synthetic.eye import render_eye
from irisedge_tools.augmentation import surroundings
from irisedge_tools.datasets.labeled_eye import LabeledEye

_CANVAS_WIDTH = 8.4  # iris radii
_CANVAS_HEIGHT = 6.6


def render_random_eye(
    rng: Generator, radius: float, closure: float | None = None, averted: bool = False, arched: bool = False
) -> LabeledEye:
    """Return an upright left eye, whose nasal corner is on the image's left.

    Args:
        rng: The source of all randomness.
        radius: The iris radius in pixels.
        closure: None for an open eye; else the upper lid's position, from 0 at the iris center to 1 at the lower lid.
        averted: Whether the iris is turned into a corner of the eye. Its circles then give only its position.
        arched: Whether the lid at `closure` stays arched, as a narrow eye's is, instead of flattening.
    """
    half_width = rng.uniform(1.75, 2.5)
    if averted:
        center_x = float(rng.choice([-1, 1])) * (half_width - rng.uniform(0.45, 0.85))
        foreshortening = rng.uniform(0.5, 0.72)
    else:
        # Eyes converge on a near camera, so the middle of the opening tends to lie temporal to the iris.
        center_x = float(np.clip(rng.normal(0.07, 0.28), 1.3 - half_width, half_width - 1.3))
        # A frontal limbus is slightly wider than it is high.
        foreshortening = min(rng.normal(1.03, 0.02), 1.08) - 0.3 * max(abs(center_x) - 0.3, 0) * rng.random()
    geometry = _sample_geometry(rng, center_x, half_width, closure, arched)
    appearance = sample_appearance(rng, geometry.pupil.r, half_width - center_x, half_width + center_x)
    if closure is not None and rng.random() < 0.6:
        appearance = _darken_iris(appearance, rng)

    size = (round(_CANVAS_WIDTH * radius), round(_CANVAS_HEIGHT * radius))
    x = size[0] / 2 + (rng.uniform(-0.2, 0.2) - 0.7 * center_x) * radius
    y = size[1] / 2 + rng.uniform(-0.1, 0.4) * radius
    geometry = geometry.scale_and_translate(x, y, radius)
    drawn_geometry = _convert_label_to_edges(geometry, 1 if averted else foreshortening, appearance.is_hooded, rng)
    canvas = Canvas(render_eye(drawn_geometry, size, appearance, foreshortening).astype(np.float32), geometry.iris)
    surroundings.draw_surroundings(canvas, geometry, rng, is_pupil_visible=closure is None)
    image = cv2.GaussianBlur(cv2.convertScaleAbs(canvas.image), (3, 3), rng.uniform(0.3, 0.7))
    return LabeledEye(image, geometry, is_rendered=True)


def sample_appearance(rng: Generator, dilation: float, nasal_extent: float, temporal_extent: float) -> EyeAppearance:
    """Return a random left eye with corners at the given distances; `dilation` is the pupil's radius in iris radii."""
    uniform = rng.uniform
    sclera = uniform(75, 215)
    iris = sclera * (uniform(0.82, 1.02) if rng.random() < 0.35 else uniform(0.3, 0.85))
    is_hooded = rng.random() < 0.25
    has_makeup = not is_hooded and rng.random() < 0.2
    appearance = EyeAppearance(
        seed=int(rng.integers(2**31)),
        skin=sclera * (uniform(1, 1.7) if rng.random() < 0.75 else uniform(0.6, 1.1)),
        sclera=sclera,
        iris=iris,
        pupil=iris * _sample_pupil_ratio(rng),
        limbus_width=uniform(0.05, 0.25),
        limbal_ring=uniform(0.12 if iris > 0.9 * sclera else -0.05, 0.28),
        fibers=0.02 + 0.16 * rng.random() ** 2,
        pupil_irregularity=0.05 * rng.random() ** 2,
        contact_lens=uniform(0.05, 0.25) if rng.random() < 0.08 else 0,
        glints=sample_glints(rng, dilation),
        nasal_extent=nasal_extent,
        temporal_extent=temporal_extent,
        canthal_tilt=uniform(0, 0.3),
        epicanthus=uniform(0.5, 1) if is_hooded else rng.random() ** 1.5,
        lid_margin=uniform(0, 0.2) if is_hooded else rng.triangular(0.03, 0.1, 0.42 if has_makeup else 0.3),
        lid_shadow=uniform(0.15, 0.8) if is_hooded else 0.05 + 0.5 * rng.random() ** 2,
        lid_shadow_height=uniform(0.06, 0.35) if is_hooded else 0.02 + 0.25 * rng.random() ** 2,
        margin_shadow=uniform(0, 0.25 if is_hooded else 0.45),
        edge_shadow=uniform(0.03, 0.45),
        is_hooded=is_hooded,
        crease=0 if is_hooded and rng.random() < 0.7 else uniform(0.2, 0.9),
        lashes=int(rng.integers(110, 260) if has_makeup else rng.integers(30, 200)),
        lash_length=uniform(0.5, 1) if has_makeup else uniform(0.3, 0.95),
        lash_droop=uniform(0.65, 1) if is_hooded else uniform(0, 0.5 if has_makeup else 0.95),
        lash_disorder=rng.random() ** 1.5,
        lash_shadow=0.5 * rng.random() ** 2,
        lash_opacity=uniform(0.4, 0.95) if has_makeup else uniform(0.3, 0.85),
        liner=uniform(0.4, 1) if has_makeup else uniform(0.08, 0.85),
        lower_liner=uniform(0.1, 0.9) if has_makeup else 0.2 * rng.random() ** 3,
        brow=uniform(1.8, 3.6),
        brow_density=uniform(0.15, 1),
        relief=uniform(0.15, 1.2),
        wrinkles=rng.random() ** 1.5,
        gloss=1.3 * rng.random() ** 2,
        lash_slant=0.8 * rng.random() ** 3,
    )
    if rng.random() < (0.5 if has_makeup else 0.3):
        return appearance
    appearance = _sample_typical_tones(appearance, rng)
    return appearance if has_makeup else _sample_typical_lashes(appearance, rng)


def sample_glints(rng: Generator, dilation: float) -> tuple[Circle, ...]:
    """Return an illuminator's corneal reflections, in iris radii: none, a few spots, a pair, or a ring of LEDs."""
    x, y = rng.normal(0, 0.14, 2).tolist()
    radius = rng.uniform(0.02, 0.06)
    kind = rng.random()
    if kind < 0.25:
        ring_radius = rng.uniform(0.1, 1.15 * max(dilation, 0.3))
        angles = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, rng.integers(4, 16), endpoint=False)
        return tuple(
            Circle(x / 2 + ring_radius * math.cos(angle), y / 2 + ring_radius * math.sin(angle), 0.8 * radius)
            for angle in angles
        )
    if kind < 0.45:
        offset = rng.uniform(0.08, 0.35)
        return tuple(Circle(x / 2 + dx, y + 0.08, 1.3 * radius) for dx in (-offset, offset))
    centers = rng.normal((x, y), (0.18, 0.08), (rng.choice([0, 1, 1, 1, 2, 3]), 2)).tolist()
    return tuple(Circle(spot_x, spot_y, radius * rng.uniform(0.8, 2.2)) for spot_x, spot_y in centers)


def draw_decoy(background: GrayImage, radius: float, rng: Generator) -> GrayImage:
    """Return one or two dark ellipses of about `radius` pixels, such as nostrils, on `background` or on plain skin."""
    height, width = background.shape
    mask = np.zeros_like(background)
    x, y = rng.normal((width / 2, height / 2), 0.25 * radius).tolist()
    length = radius * rng.uniform(0.6, 1.8)
    spacing = length * rng.choice([-1, 1]) * rng.uniform(1.6, 2.6)
    for offset in (0, spacing)[: rng.integers(1, 3)]:
        center = (x + offset, y + rng.normal(0, 0.1) * offset)
        axes = (length, length * rng.uniform(0.45, 1))
        cv2.ellipse(mask, (center, axes, rng.uniform(-40, 40)), (255,), -1, cv2.LINE_AA)
    shadow = cv2.GaussianBlur(mask, (0, 0), 0.4 + 0.15 * radius * rng.random()) * (rng.uniform(0.5, 0.95) / 255)
    skin = background if rng.random() < 0.6 else np.full_like(background, rng.integers(60, 220))
    return cv2.convertScaleAbs(skin * (1 - shadow))


def _sample_typical_tones(appearance: EyeAppearance, rng: Generator) -> EyeAppearance:
    """Return `appearance` as most eyes are in the near infrared: a dark pupil, and a faint limbus and eyelids."""
    uniform = rng.uniform
    sclera = appearance.sclera
    iris = sclera * uniform(0.66, 0.94)
    return replace(
        appearance,
        skin=sclera * uniform(1.15, 1.6),
        iris=iris,
        pupil=iris * (uniform(0.08, 0.45) if rng.random() < 0.8 else uniform(0.45, 0.8)),
        limbus_width=uniform(0.08, 0.25),
        limbal_ring=uniform(0.05 if iris > 0.87 * sclera else -0.02, 0.2),
        fibers=uniform(0.025, 0.09),
        lid_shadow=appearance.lid_shadow * uniform(0.5, 1),
        relief=uniform(0.15, 0.8),
    )


def _sample_typical_lashes(appearance: EyeAppearance, rng: Generator) -> EyeAppearance:
    """Return `appearance` with the faint lashes of an eye without make-up."""
    return replace(
        appearance,
        lash_opacity=rng.uniform(0.2, 0.6),
        lash_length=rng.uniform(0.3, 0.95 if appearance.is_hooded else 0.75),
        liner=0.3 * rng.random() ** 3,
        lower_liner=0.1 * rng.random() ** 3,
    )


def _darken_iris(appearance: EyeAppearance, rng: Generator) -> EyeAppearance:
    """Return `appearance` with a dark iris and faint lashes: half closed, it resembles a narrow eye's pupil."""
    iris = appearance.sclera * rng.uniform(0.3, 0.7)
    return replace(
        appearance,
        iris=iris,
        pupil=iris * rng.uniform(0.2, 0.7),
        lash_droop=rng.uniform(0, 0.4),
        lash_opacity=rng.uniform(0.25, 0.7),
    )


def _sample_geometry(
    rng: Generator, center_x: float, half_width: float, closure: float | None, arched: bool
) -> EyeGeometry:
    """Return an eye in iris coordinates whose lids meet about `half_width` to either side of `center_x`."""
    dilation = rng.uniform(0.13, 0.78) if rng.random() < 0.5 else rng.uniform(0.22, 0.52)
    pupil_x, pupil_y = rng.normal((-0.025, -0.008), 0.028).clip(-0.09, 0.09).tolist()  # slightly nasal and high
    top = rng.uniform(0.27, 0.6) if rng.random() < 0.22 else rng.triangular(0.3, 0.7, 1.4)
    bottom = max(rng.triangular(0.45, 0.87, 1.35), 0.9 - top)
    if arched and closure is not None:
        bottom = rng.uniform(0.75, 1.2)
        top = -closure * bottom
    corner_y = bottom - (top + bottom) * rng.uniform(0.08 + 0.3 * max(top - 0.6, 0), 0.55)
    upper_curvature = min((top + corner_y) / half_width**2 * rng.uniform(0.8, 1.5), rng.uniform(0.2, 0.45))
    lower_curvature = (corner_y - bottom) / half_width**2
    # The upper lid peaks nasally, the lower one dips temporally, and the outer corner tends to be the higher one.
    slope = rng.normal(-0.03, 0.05)
    upper = Parabola(upper_curvature, slope + rng.normal(0.04, 0.03), 0).scale_and_translate(center_x, 0, 1)
    lower = Parabola(lower_curvature, slope + rng.normal(0, 0.03), 0).scale_and_translate(center_x, 0, 1)
    if abs(center_x) < 0.6:
        upper = upper._replace(c=0)
        lower = lower._replace(c=0)
    upper = upper.scale_and_translate(0, -top, 1)
    lower = lower.scale_and_translate(0, bottom, 1)
    if closure is not None and upper.c < closure * lower.c:
        upper = interpolate_curve(upper, lower, (closure * lower.c - upper.c) / (lower.c - upper.c))
    return EyeGeometry(Circle(pupil_x, pupil_y, dilation), Circle(0, 0, 1), upper, lower)


def _convert_label_to_edges(label: EyeGeometry, foreshortening: float, is_hooded: bool, rng: Generator) -> EyeGeometry:
    """Return where to draw the edges so that `label` follows the conventions of the public research sets' labels.

    There, a radius is the mean of an ellipse's semi-axes, the limbus lies on the dark side of its gradient, and the
    lids lie within the shadows of their edges. A hooded eye's upper lid lies behind the skin fold, a little lower.
    """
    pupil, iris, upper, lower = label
    assert upper and lower
    scale = 2 / (1 + foreshortening)
    return EyeGeometry(
        pupil._replace(r=scale * pupil.r + 0.003 * iris.r),
        iris._replace(r=scale * iris.r * rng.uniform(0.995, 1.025)),
        upper.scale_and_translate(0, -rng.uniform(0, 0.06 if is_hooded else 0.02) * iris.r, 1),
        lower.scale_and_translate(0, 0.028 * iris.r, 1),
    )


def _sample_pupil_ratio(rng: Generator) -> float:
    """Return the pupil's intensity relative to the iris's. An illuminator near the lens makes it gray or bright."""
    kind = rng.random()
    if kind < 0.08:
        return rng.uniform(1.25, 2.4)
    if kind < 0.2:
        return rng.uniform(0.6, 0.87)
    return 0.04 + 0.56 * math.pow(rng.random(), 1.8)
