import pytest
from msgspec.structs import astuple

from irisedge.core.geometry import Circle, EyeGeometry, Parabola
from irisedge_tools.evaluation.metrics import compute_circle_error, compute_eyelid_errors
from irisedge_tools.evaluation.schema import EyelidErrors

UNOCCLUDED = EyeGeometry(Circle(0, 0, 40), Circle(0, 0, 100), None, None)
HALF_OCCLUDED = UNOCCLUDED._replace(upper_lid=Parabola(0, 0, 0))


@pytest.mark.parametrize(
    ("label", "detected", "eyelid", "expected"),
    [
        (HALF_OCCLUDED, UNOCCLUDED, "upper", EyelidErrors(far=50, frr=0, ter=50)),
        (UNOCCLUDED, HALF_OCCLUDED, "upper", EyelidErrors(far=0, frr=50, ter=0)),
        (UNOCCLUDED, HALF_OCCLUDED, "lower", EyelidErrors(far=0, frr=0, ter=0)),
        (HALF_OCCLUDED, None, "upper", EyelidErrors(far=0, frr=50, ter=50)),
    ],
    ids=["missed eyelid", "false eyelid", "other eyelid", "missed eye"],
)
def test_compute_eyelid_errors_returns_misclassified_percentages(label, detected, eyelid, expected):
    assert astuple(compute_eyelid_errors(label, detected, eyelid)) == pytest.approx(astuple(expected), abs=0.3)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"iris": Circle(9, 0, 100)}, 0.9),
        ({"iris": Circle(0, 0, 111)}, 1.1),
        ({"pupil": Circle(4, 0, 40)}, 0.8),
        ({"pupil": Circle(6, 0, 40)}, 1.2),
    ],
)
def test_compute_circle_error_allows_tenth_for_iris_and_twentieth_for_pupil(changes, expected):
    assert compute_circle_error(UNOCCLUDED, UNOCCLUDED._replace(**changes)) == pytest.approx(expected)
