import numpy as np
import pytest

from irisedge.vision.parabola_fit import fit_robust_parabola


@pytest.mark.parametrize("seed", range(20))
def test_fit_without_outliers_equals_weighted_least_squares(seed):
    rng = np.random.default_rng(seed)
    x = np.linspace(-1, 1, 9)[: rng.integers(6, 10)]
    y = np.polyval(rng.uniform(-0.3, 0.3, 3), x) + rng.normal(0, 0.005, x.shape)
    weights = rng.uniform(0.5, 1, x.shape)
    expected = np.polyfit(x, y, 2, w=np.sqrt(weights))
    points = list(zip(x.tolist(), y.tolist(), weights.tolist(), strict=True))
    curve, inliers = fit_robust_parabola(points, prior_curvature=expected[0])
    assert curve == pytest.approx(expected, abs=1e-3)
    assert inliers == points


@pytest.mark.parametrize("points", [[], [(1.0, -0.5, 0.15)], [(-1.0, -0.5, 1.0), (1.0, -0.5, 1.0)]])
def test_fit_to_too_few_points_has_prior_curvature(points):
    curve, _ = fit_robust_parabola(points, prior_curvature=0.24)
    assert curve.a == pytest.approx(0.24)
    assert [curve.evaluate(x) for x, _, _ in points] == pytest.approx([y for _, y, _ in points])
