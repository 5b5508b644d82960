import numpy as np
import pytest
from support.images import render_labeled_eye

import irisedge
from irisedge.core.geometry import Circle
from irisedge.vision.quality.assessment import assess_eye


def compute_error(pupil, expected):
    return np.linalg.norm(np.subtract(pupil, expected))


@pytest.mark.parametrize("appearance", [(), (("pupil", 200),)], ids=["dark", "bright"])
@pytest.mark.parametrize("offset", [(3, 0, 0), (-3, 0, 0), (0, 3, 0), (0, -3, 0), (0, 0, 3), (0, 0, -3), (2, -2, 2)])
def test_displaced_pupil_moves_toward_its_edge(offset, appearance):
    gray, geometry = render_labeled_eye(appearance=appearance)
    displaced = Circle(*np.add(geometry.pupil, offset))
    corrected = assess_eye(gray, geometry._replace(pupil=displaced), {}).pupil
    assert compute_error(corrected, geometry.pupil) < 0.7 * compute_error(displaced, geometry.pupil)


@pytest.mark.parametrize(
    "options",
    [
        {"upper": 0.15},
        {"upper": 0.5, "appearance": (("lashes", 250), ("lash_droop", 1), ("lash_length", 0.8))},
        {"appearance": (("glints", (Circle(0.38, 0, 0.08), Circle(0, 0.36, 0.08))),)},
    ],
    ids=["eyelid", "lashes", "glints"],
)
def test_occluded_edge_does_not_displace_a_correct_pupil(options):
    gray, geometry = render_labeled_eye(**options)
    assert compute_error(assess_eye(gray, geometry, {}).pupil, geometry.pupil) < 0.01 * geometry.iris.r


def test_frame_without_an_edge_leaves_the_pupil_unchanged():
    gray, geometry = render_labeled_eye()
    assert assess_eye(np.full_like(gray, 90), geometry, {}).pupil == geometry.pupil


def test_pipeline_reports_the_corrected_pupil_and_its_metrics(pipeline):
    gray, geometry = render_labeled_eye()
    refiner = pipeline.models["refiner"]
    bias = np.array([0.03, 0, 0, 0, 0, 0, 0])  # of the pupil's x, in iris radii
    biased_refiner = refiner._replace(network=lambda crop: refiner.network(crop) + bias)
    [eye] = irisedge.Pipeline(dict(pipeline.models, refiner=biased_refiner)).process(gray).eyes
    assert eye.pupil.x == pytest.approx(geometry.pupil.x, abs=0.02 * geometry.iris.r)
    assert eye.quality.metrics["pupil_dilation"] == pytest.approx(100 * eye.pupil.r / eye.iris.r)
