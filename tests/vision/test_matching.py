import tracemalloc
from functools import cache

import cv2
import numpy as np
import pytest
from support.images import IRIS, add_glare, render_labeled_eye

import irisedge
from irisedge import MATCH_THRESHOLD, compute_distances, create_template
from irisedge.core.geometry import Circle, Parabola
from irisedge.core.results import Eye, Quality
from irisedge.vision.matching.hamming import compare_templates, compute_search_threshold


def encode(gray, geometry):
    """Encode on the true geometry, so that localization is not under test."""
    return create_template(gray, Eye("unknown", *geometry, Quality(0, False, (), {})))


@cache
def encode_rendered_eye(**options):
    return encode(*render_labeled_eye(**options))


def compute_distance(first, second):
    return compute_distances([first], [second]).item()


def create_gallery():
    return [encode_rendered_eye(seed=seed, side=side) for seed in range(6) for side in ("left", "right")]


def test_templates_from_pipeline_match_same_iris_only(pipeline):
    options = [{}, {"iris": Circle(290, 260, 90), "dilation": 0.45}, {"side": "right"}, {"seed": 3}]
    images = [render_labeled_eye(**option)[0] for option in options]
    templates = [create_template(gray, pipeline.process(gray).eyes[0]) for gray in images]
    assert (compute_distances(templates[:1], templates) < MATCH_THRESHOLD).tolist() == [[True, True, False, False]]


@pytest.mark.parametrize(
    "options",
    [
        {"blur": 4},
        {"dilation": 0.25},
        {"dilation": 0.6},
        {"upper": 0.2},
        {"iris": Circle(320, 240, 50)},
        {"iris": Circle(320, 240, 200)},
        {"iris": Circle(60, 240, 110)},
    ],
    ids=str,
)
def test_compare_templates_under_other_conditions_tells_subject_from_stranger(options):
    probe = encode_rendered_eye(**options)
    assert compare_templates(probe, encode_rendered_eye()) == "same"
    assert compare_templates(probe, encode_rendered_eye(seed=3)) == "different"


@pytest.mark.parametrize("degrees", [-25, 7, 25])
def test_distance_after_rotation_is_a_match(degrees):
    gray, geometry = render_labeled_eye(upper=1.2, lower=1.2)
    rotated = cv2.warpAffine(gray, cv2.getRotationMatrix2D(IRIS.center, degrees, 1), (640, 480))
    assert compute_distance(encode(gray, geometry), encode(rotated, geometry)) < 0.25


def test_template_with_glints_masks_them_so_strangers_do_not_match():
    gray, geometry = render_labeled_eye()
    template = encode(add_glare(gray), geometry)
    assert template.bit_count < 0.95 * encode_rendered_eye().bit_count
    assert compare_templates(template, encode(add_glare(render_labeled_eye(seed=3)[0]), geometry)) == "different"


@pytest.mark.parametrize("blur", [0.8, 7])
def test_distances_between_different_irises_exceed_threshold(blur):
    templates = [encode_rendered_eye(seed=seed, blur=blur) for seed in range(8)]
    assert compute_distances(templates, templates)[np.triu_indices(8, 1)].min() > MATCH_THRESHOLD


def test_compare_templates_with_few_common_bits_is_undecided():
    gray, geometry = render_labeled_eye(seed=3)
    sliver = encode(gray, geometry._replace(upper_lid=Parabola(0, 0, IRIS.y + 0.6 * IRIS.r)))
    assert sliver.bit_count > 0
    assert compare_templates(sliver, encode_rendered_eye()) == "undecided"


def test_template_of_uniform_image_has_no_bits_and_does_not_match_itself():
    template = encode(np.full((480, 640), 90, np.uint8), render_labeled_eye()[1])
    assert template.bit_count == 0
    assert compute_distance(template, template) == 0.5


def test_distances_in_any_batch_are_identical_and_symmetric():
    gallery = create_gallery()
    expected = np.array([[compute_distance(probe, template) for template in gallery] for probe in gallery])
    np.testing.assert_array_equal(expected, expected.T)
    np.testing.assert_array_equal(compute_distances(gallery[:2], gallery), expected[:2])
    np.testing.assert_array_equal(compute_distances(gallery * 22, gallery * 6), np.tile(expected, (22, 6)))


@pytest.mark.parametrize(("probe_count", "gallery_count"), [(0, 0), (0, 2), (2, 0)])
def test_distances_with_empty_sequence_have_matching_shape(probe_count, gallery_count):
    templates = create_gallery()
    assert compute_distances(templates[:probe_count], templates[:gallery_count]).shape == (probe_count, gallery_count)


@pytest.mark.parametrize(("probe_count", "gallery_count"), [(1, 6000), (600, 200)])
def test_distances_with_large_gallery_use_bounded_memory(probe_count, gallery_count):
    template = encode_rendered_eye()
    tracemalloc.start()
    compute_distances([template] * probe_count, [template] * gallery_count)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 100e6


def test_search_threshold_decreases_only_for_large_searches():
    assert compute_search_threshold(0) == compute_search_threshold(100_000) == MATCH_THRESHOLD
    assert compute_search_threshold(200_000_000) == pytest.approx(0.355, abs=0.001)


def test_template_repr_reveals_nothing():
    assert repr(encode_rendered_eye()) == "Template()"


def test_create_template_with_color_image_raises_frame_error():
    with pytest.raises(irisedge.FrameError, match="2-D uint8"):
        encode(np.zeros((480, 640, 3), np.uint8), render_labeled_eye()[1])


def test_create_template_with_iris_outside_image_raises_frame_error():
    with pytest.raises(irisedge.FrameError, match="outside the 100x100 image"):
        encode(np.zeros((100, 100), np.uint8), render_labeled_eye()[1])
