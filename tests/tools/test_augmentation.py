import numpy as np
import pytest
from support.images import render_labeled_eye

from irisedge_tools.augmentation.eye import add_deep_shadow, half_close_eye, skew_limbus
from irisedge_tools.datasets.labeled_eye import LabeledEye


@pytest.mark.parametrize("seed", range(4))
def test_half_close_eye_covers_the_pupil_and_shows_the_iris_below_it(seed):
    eye = LabeledEye(*render_labeled_eye())
    closed = half_close_eye(eye, np.random.default_rng(seed))
    x, y, r = eye.geometry.iris
    column = round(x)
    pupil_level = np.median(eye.image[round(y) - 20 : round(y) + 20, column])
    center_row = round(closed.geometry.pupil.y)
    assert np.median(closed.image[center_row - 40 : center_row, column]) > 2 * pupil_level

    bottom = round(eye.geometry.lower_lid.evaluate(x))
    opening = closed.image[bottom - round(0.45 * r) : bottom - round(0.3 * r)]
    sclera_column = round(x + 1.15 * r)
    assert opening[:, column].mean() < 0.85 * opening[:, sclera_column].mean()
    assert np.array_equal(closed.image[bottom + 5 :], eye.image[bottom + 5 :])


@pytest.mark.parametrize("seed", range(4))
def test_skew_limbus_steepens_its_inner_side_and_keeps_its_position(seed):
    eye = LabeledEye(*render_labeled_eye(appearance=(("limbus_width", 0.25), ("fibers", 0), ("limbal_ring", 0))))
    skewed = skew_limbus(eye, np.random.default_rng(seed))
    x, y, r = eye.geometry.iris

    def compute_level_change(radius):
        patch = np.s_[round(y) - 3 : round(y) + 4, round(x + radius * r)]
        return skewed.image[patch].mean() - eye.image[patch].mean()

    assert skewed.geometry == eye.geometry
    assert compute_level_change(0.95) < -1
    assert [compute_level_change(radius) for radius in (0.5, 1, 1.5)] == pytest.approx([0, 0, 0], abs=0.8)


@pytest.mark.parametrize("seed", range(4))
def test_add_deep_shadow_darkens_only_below_the_upper_eyelid(seed):
    eye = LabeledEye(*render_labeled_eye())
    shaded = add_deep_shadow(eye, np.random.default_rng(seed))
    x, y, r = eye.geometry.iris
    top = round(eye.geometry.upper_lid.evaluate(x))
    below_lid = np.s_[top + 2 : top + round(0.1 * r), round(x) - 20 : round(x) + 20]
    assert shaded.image[below_lid].mean() < 0.75 * eye.image[below_lid].mean()
    for rows in (np.s_[: top - round(0.3 * r)], np.s_[round(y + 0.5 * r) :]):
        assert np.array_equal(shaded.image[rows, round(x)], eye.image[rows, round(x)])
