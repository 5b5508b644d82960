import math

import cv2
import numpy as np
import pytest
from support.images import add_glare, render_eye_frame, render_labeled_eye

import irisedge
from irisedge.core.geometry import Circle
from irisedge.records.iso19794 import decode_iso_record
from irisedge.records.iso_export import IsoFormat, encode_iso_record
from irisedge.synthetic.eye import create_eye_geometry
from irisedge.vision.quality.assessment import assess_eye
from irisedge.vision.quality.gaze import CORNEAL_REFRACTION

PLAIN_APPEARANCE = (("lashes", 0), ("glints", ()), ("fibers", 0.02), ("limbal_ring", 0))
PRESETS = ("enrolment", "verification", "iso")


def get_quality(pipeline, gray):
    return pipeline.process(gray, use_gate=False).eyes[0].quality


def compute_metrics(gray, geometry):
    """Measure on the true geometry, so that localization is not under test."""
    return assess_eye(gray, geometry, {}).quality.metrics


def add_noise(gray, sigma):
    return (gray + np.random.default_rng(0).normal(0, sigma, gray.shape)).clip(0, 255).astype(np.uint8)


def add_motion_blur(gray, degrees):
    line = np.zeros((21, 21), np.float32)
    line[10] = 1
    kernel = cv2.warpAffine(line, cv2.getRotationMatrix2D((10, 10), degrees, 1), (21, 21))
    return cv2.filter2D(gray, -1, kernel / kernel.sum())


def add_lashes(gray):
    image = gray.copy()
    for left in range(262, 378, 29):
        image[:200, left : left + 9] = 25
    return image


def flatten_iris(gray, geometry):
    is_iris = geometry.render_mask(gray.shape) > 0
    return add_noise(np.where(is_iris, np.median(gray[is_iris]), gray), 1.5)


def paint_pupil(gray, pupil, intensity, width_ratio=1.0):
    """Return `gray` with the pupil repainted as an upright ellipse of the same height."""
    center = round(pupil.x), round(pupil.y)
    image = cv2.circle(gray.copy(), center, round(pupil.r) + 2, 100, -1)
    cv2.ellipse(image, center, (round(width_ratio * pupil.r), round(pupil.r)), 0, 0, 360, intensity, -1, cv2.LINE_AA)
    return cv2.GaussianBlur(image, (0, 0), 0.8)


def print_on_paper(gray, is_halftone):
    """Return `gray` in an ink that reflects 45 % of the light."""
    tones = (gray / np.percentile(gray, 98)).clip(0, 1)
    if is_halftone:
        tones = tones > np.random.default_rng(0).random(gray.shape)
    return add_noise(cv2.GaussianBlur(200 * (0.45 + 0.55 * tones), (0, 0), 1), 1)


def test_quality_of_clean_eye_is_acceptable(pipeline):
    quality = get_quality(pipeline, render_eye_frame())
    assert quality.acceptable
    assert quality.failed == ()
    assert quality.score > 70


@pytest.mark.parametrize("upper", [0.4, 0.6, 0.9])
def test_usable_area_under_eyelids_equals_visible_fraction(upper):
    gray, geometry = render_labeled_eye(upper=upper, appearance=PLAIN_APPEARANCE)
    annulus = geometry._replace(upper_lid=None, lower_lid=None).render_mask(gray.shape)
    expected = 100 * geometry.render_mask(gray.shape).mean() / annulus.mean()
    assert compute_metrics(gray, geometry)["usable_iris_area"] == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize(("occlude", "metric"), [(add_glare, "reflections"), (add_lashes, "lashes")])
def test_usable_area_with_occlusion_excludes_occluded_fraction(occlude, metric):
    gray, geometry = render_labeled_eye(appearance=PLAIN_APPEARANCE)
    occluded = occlude(gray)
    annulus_area = np.pi * (geometry.iris.r**2 - geometry.pupil.r**2)
    expected = 100 * np.count_nonzero(geometry.render_mask(gray.shape)[occluded != gray]) / annulus_area
    before = compute_metrics(gray, geometry)
    after = compute_metrics(occluded, geometry)
    assert expected > 4
    assert after[metric] - before[metric] == pytest.approx(expected, abs=1.5)
    assert before["usable_iris_area"] - after["usable_iris_area"] == pytest.approx(expected, abs=1.5)


def test_effective_area_counts_lashes_one_and_a_half_times_and_glare_once():
    gray, geometry = render_labeled_eye(appearance=PLAIN_APPEARANCE)
    before = compute_metrics(gray, geometry)
    for occlude, metric, factor in ((add_lashes, "lashes", 1.5), (add_glare, "reflections", 1)):
        after = compute_metrics(occlude(gray), geometry)
        expected = factor * (after[metric] - before[metric])
        assert before["effective_iris_area"] - after["effective_iris_area"] == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(("pupil", "iris", "sclera"), [(20, 100, 180), (70, 130, 140), (10, 40, 200)])
def test_contrasts_of_flat_regions_follow_iso_formulas(pupil, iris, sclera):
    _, geometry = render_labeled_eye()
    gray = np.full((480, 640), sclera, np.uint8)
    for (x, y, r), intensity in ((geometry.iris, iris), (geometry.pupil, pupil)):
        cv2.circle(gray, (round(x), round(y)), round(r), intensity, -1)
    metrics = compute_metrics(gray, geometry)
    weber_contrast = (iris - pupil) / (20 + pupil)
    assert metrics["iris_sclera_contrast"] == pytest.approx(100 * (sclera - iris) / (sclera + iris - 2 * pupil))
    assert metrics["iris_pupil_contrast"] == pytest.approx(100 * weber_contrast / (0.75 + weber_contrast))


def test_gray_scale_utilization_of_32_levels_is_5_bits():
    gray = np.random.default_rng(0).integers(32, size=(480, 640), dtype=np.uint8)
    _, geometry = render_labeled_eye()
    assert compute_metrics(gray, geometry)["grey_scale_utilisation"] == pytest.approx(5, abs=0.02)


def test_circle_metrics_of_offset_pupil_are_exact():
    gray, geometry = render_labeled_eye(dilation=0.5)
    without_edges = np.full_like(gray, 100)  # an edge would correct the pupil
    metrics = compute_metrics(without_edges, geometry._replace(pupil=geometry.pupil._replace(x=320, y=251)))
    assert metrics["iris_radius"] == 110
    assert metrics["pupil_dilation"] == 50
    assert metrics["iris_pupil_concentricity"] == 90


@pytest.mark.parametrize(("x", "y"), [(142.5, 240), (496.5, 240), (320, 120.5), (320, 358.5)])
def test_margin_adequacy_with_half_a_margin_is_50(x, y):
    assert compute_metrics(*render_labeled_eye(iris=Circle(x, y, 110)))["margin_adequacy"] == pytest.approx(50)


@pytest.mark.parametrize("degrees", [0, 30, 40])
def test_gaze_and_circularity_of_foreshortened_eye_match_angle(degrees):
    foreshortening = math.cos(math.radians(degrees / CORNEAL_REFRACTION))
    gray, geometry = render_labeled_eye(foreshortening=foreshortening)
    pupil, iris = (circle._replace(r=circle.r * (1 + foreshortening) / 2) for circle in (geometry.pupil, geometry.iris))
    metrics = compute_metrics(gray, geometry._replace(pupil=pupil, iris=iris))
    ovality = (1 - foreshortening) / (1 + foreshortening)
    assert metrics["gaze_angle"] == pytest.approx(degrees, abs=4 if degrees else 15)  # a cosine is flat near 0
    assert metrics["pupil_boundary_circularity"] == pytest.approx(100 - 100 * ovality / 2**0.5, abs=2)


def test_gaze_with_oval_pupil_in_round_limbus_is_frontal():
    gray, geometry = render_labeled_eye()
    oval = paint_pupil(gray, geometry.pupil, 20, width_ratio=0.8)
    metrics = compute_metrics(oval, geometry._replace(pupil=geometry.pupil._replace(r=0.9 * geometry.pupil.r)))
    assert metrics["pupil_boundary_circularity"] < 94
    assert metrics["gaze_angle"] < 25


@pytest.mark.parametrize("degrees", [0, 45, 90, 200])
def test_gaze_with_glint_on_edge_of_small_pupil_is_frontal(degrees):
    gray, geometry = render_labeled_eye(dilation=0.22)
    x, y, r = geometry.pupil
    center = round(x + 0.8 * r * math.cos(math.radians(degrees))), round(y + 0.8 * r * math.sin(math.radians(degrees)))
    assert compute_metrics(cv2.circle(gray.copy(), center, 9, 255, -1), geometry)["gaze_angle"] < 24


def test_metrics_with_bright_pupil_resemble_those_with_dark_pupil():
    gray, geometry = render_labeled_eye()
    dark = compute_metrics(paint_pupil(gray, geometry.pupil, 20), geometry)
    bright = compute_metrics(paint_pupil(gray, geometry.pupil, 190), geometry)
    assert bright["usable_iris_area"] == pytest.approx(dark["usable_iris_area"], abs=3)
    assert bright["sharpness"] == pytest.approx(dark["sharpness"], abs=10)
    assert bright["iris_pupil_contrast"] > 40


def test_texture_with_increasing_noise_decreases():
    gray, geometry = render_labeled_eye()
    counts = [compute_metrics(add_noise(gray, sigma), geometry)["iris_texture"] for sigma in (0, 5, 15, 40)]
    assert counts == sorted(counts, reverse=True)


@pytest.mark.parametrize("sigma", [0, 3, 10, 30])
def test_texture_of_pure_noise_is_near_zero(sigma):
    _, geometry = render_labeled_eye()
    assert compute_metrics(add_noise(np.full((480, 640), 100), sigma), geometry)["iris_texture"] < 60


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("is_halftone", [False, True])
def test_paper_print_under_every_preset_fails_print_likelihood(pipeline, preset, is_halftone):
    configured = pipeline.with_quality(irisedge.QualityConfig(preset=preset))
    assert "print_likelihood" in get_quality(configured, print_on_paper(render_eye_frame(), is_halftone)).failed
    assert get_quality(configured, render_eye_frame()).acceptable


def test_narrow_eye_fails_only_iso_preset(pipeline):
    gray = render_eye_frame(upper=0.45, lower=0.8)
    failed = [get_quality(pipeline.with_quality(irisedge.QualityConfig(preset=name)), gray).failed for name in PRESETS]
    assert failed == [(), (), ("usable_iris_area",)]


def test_iso_preset_has_limits_of_standard(pipeline):
    expected = {
        "usable_iris_area": (70, math.inf),
        "iris_sclera_contrast": (5, math.inf),
        "iris_pupil_contrast": (30, math.inf),
        "grey_scale_utilisation": (6, math.inf),
        "iris_radius": (80, math.inf),
        "pupil_dilation": (20, 70),
        "iris_pupil_concentricity": (90, math.inf),
        "margin_adequacy": (80, math.inf),
    }
    assert expected.items() <= pipeline.with_quality(irisedge.QualityConfig(preset="iso")).thresholds.items()


@pytest.mark.parametrize("ratio", [1, 15])
def test_masked_crop_with_low_entropy_passes_gray_scale_utilization(pipeline, ratio):
    gray = render_eye_frame()
    [eye] = pipeline.process(gray).eyes
    record = encode_iso_record(gray, eye, iso_format=IsoFormat(7, "jp2", ratio))
    quality = get_quality(
        pipeline.with_quality(irisedge.QualityConfig(preset="iso")), decode_iso_record(record)[0].gray
    )
    assert quality.metrics["grey_scale_utilisation"] < 6
    assert quality.failed == ()


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("iris", [Circle(320, 240, 110), Circle(-40, 0, 30), Circle(5, 5, 2)])
def test_metrics_of_uniform_image_are_finite_floats(level, iris):
    quality = assess_eye(np.full((480, 640), level, np.uint8), create_eye_geometry(iris), {}).quality
    assert {type(value) for value in quality.metrics.values()} <= {float, int}
    assert np.isfinite(list(quality.metrics.values())).all()
    assert quality.score < 40


@pytest.mark.parametrize("degrees", [0, 30, 45, 90, 135])
def test_motion_blur_in_any_direction_equals_kernel_length(degrees):
    gray, geometry = render_labeled_eye()
    assert compute_metrics(add_motion_blur(gray, degrees), geometry)["motion_blur"] == pytest.approx(2100 / 110, abs=4)


def test_motion_blur_of_defocused_eye_is_low():
    assert compute_metrics(*render_labeled_eye(blur=4))["motion_blur"] < 6


def test_sharpness_with_increasing_blur_decreases():
    values = [compute_metrics(*render_labeled_eye(blur=blur))["sharpness"] for blur in (0.8, 2, 3, 5)]
    assert values == sorted(values, reverse=True)
    assert values[0] > 85
    assert values[-1] < 25


def test_sharpness_after_contrast_change_or_transposition_is_unchanged():
    gray, geometry = render_labeled_eye(upper=1.2, lower=1.2, blur=2)
    expected = pytest.approx(compute_metrics(gray, geometry)["sharpness"], abs=6)
    pupil = geometry.pupil
    transposed = geometry._replace(pupil=Circle(pupil.y, pupil.x, pupil.r), upper_lid=None, lower_lid=None)
    assert compute_metrics(gray // 2 + 60, geometry)["sharpness"] == expected
    assert compute_metrics(gray.T.copy(), transposed)["sharpness"] == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("iris_radius",)),
        ({"preset": "verification"}, ()),
        ({"min_iris_radius": 60}, ()),
        ({"preset": "verification", "max_pupil_dilation": 30}, ("pupil_dilation",)),
    ],
)
def test_failed_metrics_with_preset_and_overrides_follow_thresholds(pipeline, settings, expected):
    configured = pipeline.with_quality(irisedge.QualityConfig(**settings))
    assert get_quality(configured, render_eye_frame(iris=Circle(320, 240, 72.5))).failed == expected


def test_thresholds_with_minimum_above_maximum_raise_config_error(pipeline):
    with pytest.raises(irisedge.ConfigError, match="min_pupil_dilation"):
        pipeline.with_quality(irisedge.QualityConfig(min_pupil_dilation=90))


@pytest.mark.parametrize(
    ("gray", "metric"),
    [
        (render_eye_frame(upper=0.25, lower=0.6), "usable_iris_area"),
        (render_eye_frame(iris=Circle(320, 240, 70)), "iris_radius"),
        (render_eye_frame() // 10, "grey_scale_utilisation"),
        (flatten_iris(*render_labeled_eye()), "iris_texture"),
        (add_noise(render_eye_frame(), 40), "iris_texture"),
        (render_eye_frame(foreshortening=0.8), "gaze_angle"),
        (render_eye_frame(blur=5), "sharpness"),
        (add_noise(render_eye_frame(blur=5), 5), "sharpness"),
        *((add_motion_blur(render_eye_frame(), degrees), "sharpness") for degrees in (0, 45, 90, 135)),
    ],
)
def test_quality_of_degraded_eye_fails_metric_and_scores_lower(pipeline, gray, metric):
    quality = get_quality(pipeline, gray)
    assert metric in quality.failed
    assert not quality.acceptable
    assert quality.score < get_quality(pipeline, render_eye_frame()).score


@pytest.mark.parametrize(
    ("irregularity", "presence", "expected_failed"),
    [(0, 0.5, ()), (0.3, 1, ()), (0.3, 0.5, ("pupil_boundary_circularity",))],
    ids=["low presence and round", "high presence and irregular", "low presence and irregular"],
)
def test_quality_requires_a_round_pupil_only_at_low_presence(irregularity, presence, expected_failed):
    gray, geometry = render_labeled_eye(appearance=(("pupil_irregularity", irregularity),))
    assert assess_eye(gray, geometry, {}, presence).quality.failed == expected_failed
