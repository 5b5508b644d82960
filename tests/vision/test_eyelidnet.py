import numpy as np
import pytest

from irisedge.core.geometry import Circle, Parabola
from irisedge.vision.eyelidnet import SCANS, EyelidNet
from irisedge.vision.preprocessing import extract_iris_region

UNIT_CIRCLE = Circle(0, 0, 1)
REGION = extract_iris_region(np.zeros((9, 9), np.uint8), UNIT_CIRCLE)
UPPER = Parabola(0.25, 0.05, -0.63)
LOWER = Parabola(-0.1, 0, 0.81)


def compute_trained_scores(scan, distances):
    """Return the scores that the models of `scan` were trained to give at `distances` from the eyelid."""
    if scan == SCANS["dense"]:
        return np.exp(-0.5 * (distances / 0.085) ** 2)
    return np.where(distances < 0.125, 1 - distances**2 * 64 / 3, np.maximum(1.5 - 4 * distances, 0) ** 2 / 1.5)


@pytest.fixture(params=["compact", "dense"])
def scan(request):
    return SCANS[request.param]


@pytest.fixture
def heights(scan):
    return np.array([UPPER.evaluate(scan.x), LOWER.evaluate(scan.x)])


@pytest.fixture
def locate_eyelids(scan):
    def locate(heights, peak_score=1.0):
        scores = peak_score * compute_trained_scores(scan, abs(scan.y[:, None, None] - heights.T))
        return EyelidNet(lambda _: scores, scan, 0.15).locate_eyelids(REGION, UNIT_CIRCLE)

    return locate


def test_eyelidnet_with_eyelids_between_rows_recovers_their_coefficients(locate_eyelids, heights):
    upper, lower = locate_eyelids(heights)
    assert upper.curve == pytest.approx(UPPER, abs=0.005)
    assert lower.curve == pytest.approx(LOWER, abs=0.005)


@pytest.mark.parametrize("column", [*range(8), -1])
@pytest.mark.parametrize("error", [0.4, -0.2])
def test_eyelidnet_with_one_outlier_drops_it(locate_eyelids, heights, scan, column, error):
    heights[0, column] -= error
    upper, _ = locate_eyelids(heights)
    assert upper.curve == pytest.approx(UPPER, abs=0.01)
    assert len(upper.key_points) == scan.column_count - 1


def test_eyelidnet_with_three_columns_extrapolates_from_the_prior(locate_eyelids, heights):
    heights[0, 1] -= 0.04
    heights[0, 3:] = 9
    upper, _ = locate_eyelids(heights)
    assert upper.curve.evaluate(1.0) == pytest.approx(UPPER.evaluate(1.0), abs=0.1)


def test_eyelidnet_with_scores_below_threshold_returns_no_curves(locate_eyelids, heights):
    assert [eyelid.curve for eyelid in locate_eyelids(heights, peak_score=0.1)] == [None, None]


def test_eyelidnet_with_eyelid_beyond_iris_returns_key_points_but_no_curve(locate_eyelids, heights, scan):
    heights[1] = 1.06 - 0.1 * scan.x**2
    upper, lower = locate_eyelids(heights)
    assert upper.curve is not None
    assert (lower.curve, len(lower.key_points)) == (None, scan.column_count)
