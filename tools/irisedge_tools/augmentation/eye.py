"""Edit a labeled eye into another one: its pupil, eyelids, gaze, tones, make-up or glasses."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import Circle, EyeGeometry, Parabola, create_pixel_grid, interpolate_curve
from irisedge.synthetic.shading import compute_soft_step
from irisedge_tools.augmentation.synthetic import sample_glints
from irisedge_tools.datasets.labeled_eye import LabeledEye

_SUBPIXEL_BITS = 4
_SUBPIXEL_SCALE = 1 << _SUBPIXEL_BITS


def augment_eye(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` after a random subset of the edits that keep the iris visible."""
    eyelid_edits = [
        (0.3, resize_pupil),
        (0.12, raise_lower_lid),
        (0.22, narrow_eye),
        (0.35, change_tones),
        (0.1, add_liner),
        (0.3, add_lashes),
    ]
    edits = [(0.1, brighten_pupil), (0.25, add_glints), (0.15, add_glasses)]
    if eye.geometry.has_eyelids:
        edits = eyelid_edits + edits
    for probability, edit in edits:
        if rng.random() < probability:
            eye = edit(eye, rng)
    return eye


def resize_pupil(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with its iris stretched like a rubber sheet around a larger or a smaller pupil."""
    pupil, iris, *_ = eye.geometry
    max_radius = iris.r - pupil.compute_center_distance(iris)
    radius = float(np.clip(pupil.r * rng.uniform(0.45, 1.9), 0.13 * iris.r, 0.8 * max_radius))
    x, y = create_pixel_grid(eye.image.shape)
    distance = pupil.compute_signed_distance(x, y) + pupil.r + 1e-3
    source_distance = np.interp(distance, [0, radius, 0.97 * max_radius, 1e4], [0, pupil.r, 0.97 * max_radius, 1e4])
    stretch = (source_distance / distance).astype(np.float32)
    source_x = pupil.x + (x - pupil.x) * stretch
    source_y = pupil.y + (y - pupil.y) * stretch
    # Iris that the upper eyelid occludes is copied from below the pupil.
    is_visible = eye.geometry.is_between_lids(source_x, source_y - 0.08 * iris.r)
    source_y = np.where(is_visible, source_y, pupil.y + abs(source_y - pupil.y))
    image = _blend_images(eye.image, _remap_image(eye.image, source_x, source_y), _compute_opening_mask(eye))
    return eye._replace(image=image, geometry=eye.geometry._replace(pupil=pupil._replace(r=radius)))


def skew_limbus(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return the rendered `eye` with a real limbus's gradient: steep on the iris's side, and long on the sclera's."""
    iris = eye.geometry.iris
    extent = 1.45  # iris radii
    left, top, right, bottom = (max(round(c + sign * extent * iris.r), 0) for sign in (-1, 1) for c in iris.center)
    box = LabeledEye(eye.image[top:bottom, left:right], eye.geometry.scale_and_translate(-left, -top, 1))
    center_x, center_y = box.geometry.iris.center
    x, y = create_pixel_grid(box.image.shape)
    distance = np.sqrt((x - center_x) ** 2 + (y - center_y) ** 2) / iris.r + 1e-4
    knots = [0, 0.75, 1 - rng.uniform(0.04, 0.09), 1, 1.04, rng.uniform(1.12, 1.22), extent, 9]
    stretch = np.interp(distance, knots, [0, 0.75, 0.9, 1, 1.04, 1.12, extent, 9]).astype(np.float32) / distance
    warped = _remap_image(box.image, center_x + (x - center_x) * stretch, center_y + (y - center_y) * stretch)
    image = eye.image.copy()
    image[top:bottom, left:right] = _blend_images(box.image, warped, _compute_opening_mask(box))
    return eye._replace(image=image)


def add_deep_shadow(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with a shadow under its upper eyelid that is nearly as dark as the pupil, and merges with it."""
    pupil, iris, upper, _ = eye.geometry
    assert upper
    x, y = create_pixel_grid(eye.image.shape)
    pupil_tone = np.median(eye.image[(pupil.compute_signed_distance(x, y) < 0) & (y > pupil.y)])
    if rng.random() < 0.5:
        eye = add_lashes(eye, rng)
    depth_below_lid = (y - upper.evaluate(x)) / iris.r
    shadow_depth = rng.uniform(0.15, 0.45) + rng.normal(0, 0.1) * (x - iris.x) / iris.r
    onset = compute_soft_step(depth_below_lid + 0.06, 0.08)
    falloff = compute_soft_step(shadow_depth - depth_below_lid, rng.uniform(0.2, 0.6))
    opacity = rng.uniform(0.6, 1) * onset * falloff * _compute_corner_falloff(eye, x)
    return eye._replace(image=_blend_images(eye.image, np.minimum(eye.image, round(pupil_tone)), opacity))


def narrow_eye(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with its upper eyelid lowered, but still above the pupil's center."""
    return lower_upper_lid(eye, rng.uniform(-0.6, -0.15))


def raise_lower_lid(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` squinting: with its lower eyelid raised, but still below the pupil."""
    pupil, iris, upper, _ = eye.geometry
    assert upper
    depth_below_pupil = max(rng.uniform(0.45, 0.8) * iris.r, pupil.r)
    opening_above_pupil = max(pupil.y - upper.evaluate(pupil.x), 0.1 * iris.r)
    return _flip_vertically(lower_upper_lid(_flip_vertically(eye), -depth_below_pupil / opening_above_pupil))


def lower_upper_lid(eye: LabeledEye, closure: float) -> LabeledEye:
    """Return `eye` with its upper eyelid lowered to `closure`: 0 is the pupil's center, and 1 the lower eyelid."""
    pupil, iris, upper, lower = eye.geometry
    assert upper and lower
    top = upper.evaluate(pupil.x)
    bottom = lower.evaluate(pupil.x)
    weight = (pupil.y + closure * (bottom - pupil.y) - top) / (bottom - top)
    if weight <= 0:
        return eye
    lowered = interpolate_curve(upper, lower, weight)
    x, y = create_pixel_grid(eye.image.shape)
    displacement = np.maximum(lowered.evaluate(x) - upper.evaluate(x), 0)
    height_above_lid = lowered.evaluate(x) - y
    # The lash line moves rigidly; the skin above it stretches.
    falloff = np.clip(1 - (height_above_lid - 0.25 * iris.r) / (displacement + 0.5 * iris.r), 0, 1)
    warped = _remap_image(eye.image, x, y - displacement * falloff)
    opacity = compute_soft_step(height_above_lid + 0.03 * iris.r, 0.08 * iris.r)
    return eye._replace(
        image=_blend_images(eye.image, warped, opacity), geometry=eye.geometry._replace(upper_lid=lowered)
    )


def half_close_eye(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` in mid-blink: its opening keeps its almond shape, and shows only the lower part of a painted iris.

    Unlike after `lower_upper_lid`, nothing but the iris tells it from a narrow open eye.
    """
    pupil, iris, upper, lower = eye.geometry
    assert upper and lower
    top = upper.evaluate(iris.x)
    bottom = lower.evaluate(iris.x)
    new_top = bottom - min(rng.uniform(0.5, 0.85) * iris.r, bottom - top)
    x, y = create_pixel_grid(eye.image.shape)
    opening = _compute_opening_mask(eye)
    sclera_tone = _compute_mean_tone(
        eye.image, opening * (abs(iris.compute_signed_distance(x, y) / iris.r - 0.3) < 0.2)
    )
    iris_mask = compute_soft_step(0.1 * iris.r - iris.compute_signed_distance(x, y), 0.15 * iris.r)
    without_iris = _blend_images(eye.image, np.full_like(eye.image, round(sclera_tone)), iris_mask * opening)

    # The opening and the lash line shrink toward the lower eyelid, and the skin above them stretches.
    source_rows = np.array([-99, top - 1.5 * iris.r, top - 0.2 * iris.r, top, bottom, 9999])
    rows = source_rows + (new_top - top) * np.array([0, 0, 1, 1, 0, 0])
    source_y = np.interp(y, rows, source_rows)
    image = _remap_image(without_iris, x, source_y)
    opening = _remap_image(opening, x, source_y)

    iris = iris._replace(y=new_top - rng.uniform(0.08, 0.45) * iris.r)
    pupil = pupil._replace(y=iris.y)
    iris_mask = compute_soft_step(-iris.compute_signed_distance(x, y), 0.12 * iris.r)
    pupil_mask = compute_soft_step(-pupil.compute_signed_distance(x, y), 0.06 * iris.r)
    gain = (1 - rng.uniform(0.25, 0.7) * iris_mask * opening) * (1 - rng.uniform(0.3, 0.8) * pupil_mask * opening)
    return LabeledEye(_convert_to_uint8(image * gain), EyeGeometry(pupil, iris, None, None))


def avert_gaze(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with its iris foreshortened and moved into a corner. The circles then give only its position."""
    iris = eye.geometry.iris
    shift = float(rng.choice([-1, 1])) * rng.uniform(0.85, 1.2)
    half_width = rng.uniform(0.45, 0.66)
    x, y = create_pixel_grid(eye.image.shape)
    knots = [-99, -2.3, shift - half_width, shift + half_width, 2.3, 99]
    source_x = iris.x + iris.r * np.interp((x - iris.x) / iris.r, knots, [-99, -2.3, -1, 1, 2.3, 99])
    return eye._replace(
        image=_remap_image(eye.image, source_x, y), geometry=eye.geometry.scale_and_translate(shift * iris.r, 0, 1)
    )


def change_tones(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with a gray or flat pupil, a lighter or darker iris, and a sclera that may be no lighter."""
    pupil, iris, *_ = eye.geometry
    x, y = create_pixel_grid(eye.image.shape)
    opening = _compute_opening_mask(eye)
    limbus_distance = iris.compute_signed_distance(x, y)
    pupil_mask = compute_soft_step(-pupil.compute_signed_distance(x, y), 0.05 * iris.r) * opening
    sclera_mask = compute_soft_step(limbus_distance, rng.uniform(0.1, 0.25) * iris.r) * opening
    iris_mask = opening - pupil_mask - sclera_mask
    pupil_tone = _compute_mean_tone(eye.image, pupil_mask)
    iris_tone = _compute_mean_tone(eye.image, iris_mask)
    sclera_tone = _compute_mean_tone(eye.image, sclera_mask * (limbus_distance < 0.5 * iris.r))

    new_iris_tone = iris_tone * rng.uniform(0.7, 1.3)
    new_sclera_tone = new_iris_tone * rng.uniform(0.95, 1.25) if rng.random() < 0.7 else max(sclera_tone, new_iris_tone)
    gain = 1 + iris_mask * (new_iris_tone / iris_tone - 1) + sclera_mask * (new_sclera_tone / sclera_tone - 1)
    image = eye.image * gain
    new_pupil_tone = new_iris_tone * rng.uniform(0.05, 0.7)
    is_flat = rng.random() < 0.3
    image += pupil_mask * (new_pupil_tone - (image if is_flat else min(pupil_tone, new_pupil_tone)))
    return eye._replace(image=_convert_to_uint8(image))


def brighten_pupil(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with the bright pupil that an illuminator on the lens's axis gives."""
    pupil, iris, *_ = eye.geometry
    x, y = create_pixel_grid(eye.image.shape)
    mask = compute_soft_step(-pupil.compute_signed_distance(x, y), rng.uniform(0.03, 0.08) * iris.r)
    if eye.geometry.has_eyelids:
        mask = mask * _compute_opening_mask(eye)
    iris_tone = _compute_mean_tone(eye.image, eye.geometry.render_mask(eye.image.shape) / np.float32(255))
    tone = min(iris_tone * rng.uniform(1.2, 3.5), 255) * (1 + rng.normal(0, 0.1) * (x - pupil.x) / iris.r)
    glowing = np.broadcast_to(tone, eye.image.shape) if rng.random() < 0.4 else np.maximum(eye.image, tone)
    return eye._replace(image=_blend_images(eye.image, glowing, mask))


def add_liner(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with dark make-up along its eyelids."""
    _, iris, upper, lower = eye.geometry
    assert upper and lower
    x, y = create_pixel_grid(eye.image.shape)
    width = rng.uniform(0.06, 0.22) * iris.r
    gap = rng.uniform(0.03, 0.12) * iris.r
    upper_line = compute_soft_step(width / 2 - abs(upper.evaluate(x) - y - rng.uniform(0, 0.5) * width), 0.08 * iris.r)
    lower_line = compute_soft_step(width / 3 - abs(y - lower.evaluate(x) - gap - width / 3), 0.1 * iris.r)
    opacity = np.maximum(upper_line, lower_line * rng.random()) * _compute_corner_falloff(eye, x)
    return eye._replace(image=_convert_to_uint8(eye.image * (1 - rng.uniform(0.4, 0.85) * opacity)))


def add_lashes(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with dense lashes that hang over it. They occlude the eyelid's edge but do not move it."""
    _, iris, upper, _ = eye.geometry
    assert upper
    position, slant, size, root_offset = rng.uniform(-1, 1, (4, rng.integers(40, 260), 1))
    root_x = iris.x + 1.8 * iris.r * position
    length = rng.uniform(0.25, 0.75) * iris.r * (0.3 + 0.7 * size**2)
    sweep = rng.uniform(0, 0.9) * position + rng.normal(0, 0.25) + 0.2 * slant
    t = np.linspace(0, 1, 4)
    x = root_x + length * sweep * t**1.5
    y = upper.evaluate(root_x) - (rng.uniform(0.03, 0.12) + 0.03 * root_offset) * iris.r + length * t
    polylines = list((_SUBPIXEL_SCALE * np.stack([x, y], 2)).astype(np.int32))
    mask = cv2.polylines(np.zeros_like(eye.image), polylines, False, (255,), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return eye._replace(image=_convert_to_uint8(eye.image * (1 - mask * np.float32(rng.uniform(0.35, 0.85) / 255))))


def add_glints(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with specular reflections around its pupil."""
    pupil, iris, *_ = eye.geometry
    layer = np.zeros_like(eye.image)
    for glint in sample_glints(rng, pupil.r / iris.r):
        x, y, r = (round(_SUBPIXEL_SCALE * value) for value in glint.scale_and_translate(pupil.x, pupil.y, iris.r))
        cv2.circle(layer, (x, y), r, (255,), -1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return eye._replace(image=cv2.add(eye.image, layer))


def add_glasses(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with a rim around it, and glare on the lens outside the pupil."""
    pupil, iris, *_ = eye.geometry
    image = eye.image.copy()
    center = rng.normal(iris.center, (0.6 * iris.r, 0.25 * iris.r)).tolist()
    axes = (rng.uniform((5.5, 3.2), (9, 5.5)) * iris.r).tolist()
    thickness = round(rng.uniform(0.05, 0.45) * iris.r)
    cv2.ellipse(image, (center, axes, rng.uniform(-8, 8)), (255 * rng.random() ** 2,), thickness, cv2.LINE_AA)
    glare = np.zeros_like(eye.image)
    for _ in range(rng.integers(4)):
        spot = Circle(rng.normal(0, 1.1), rng.normal(0, 1.1), rng.uniform(0.08, 0.5)).scale_and_translate(*iris)
        if math.dist(spot.center, pupil.center) > spot.r + pupil.r:
            box = (spot.center, (2 * spot.r, rng.uniform(1, 2) * spot.r), rng.uniform(0, 180))
            cv2.ellipse(glare, box, (rng.uniform(60, 400),), -1)
    blur_size = 2 * int(rng.integers(1, 5)) + 1
    return eye._replace(image=cv2.add(image, cv2.blur(glare, (blur_size, blur_size))))


def _flip_vertically(eye: LabeledEye) -> LabeledEye:
    pupil, iris, upper, lower = eye.geometry
    assert upper and lower
    last_row = len(eye.image) - 1
    geometry = EyeGeometry(
        pupil._replace(y=last_row - pupil.y),
        iris._replace(y=last_row - iris.y),
        Parabola(-lower.a, -lower.b, last_row - lower.c),
        Parabola(-upper.a, -upper.b, last_row - upper.c),
    )
    return eye._replace(image=cv2.flip(eye.image, 0), geometry=geometry)


def _compute_opening_mask(eye: LabeledEye) -> FloatArray:
    """Return a mask of the region between the eyelids. Its edge is soft, since a hard one would reveal the label."""
    _, iris, upper, lower = eye.geometry
    assert upper and lower
    x, y = create_pixel_grid(eye.image.shape)
    return compute_soft_step(np.minimum(y - upper.evaluate(x), lower.evaluate(x) - y) - 0.02 * iris.r, 0.1 * iris.r)


def _compute_corner_falloff(eye: LabeledEye, x: FloatArray) -> FloatArray:
    """Return a weight for each of `x`: 1 between the eye's corners, and 0 beyond them, where the eyelids cross."""
    _, iris, upper, lower = eye.geometry
    assert upper and lower
    return compute_soft_step(lower.evaluate(x) - upper.evaluate(x), 0.4 * iris.r)


def _compute_mean_tone(image: GrayImage, mask: FloatArray) -> float:
    return float((image * mask).sum() + 1) / float(mask.sum() + 1)


def _remap_image(image: GrayImage, x: FloatArray, y: FloatArray) -> GrayImage:
    x, y = (np.ascontiguousarray(np.broadcast_to(values, image.shape), np.float32) for values in (x, y))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _blend_images(background: GrayImage, foreground: GrayImage, opacity: FloatArray) -> GrayImage:
    return _convert_to_uint8(background + opacity * (foreground.astype(np.float32) - background))


def _convert_to_uint8(image: FloatArray) -> GrayImage:
    return cv2.convertScaleAbs(np.maximum(image, 0))
