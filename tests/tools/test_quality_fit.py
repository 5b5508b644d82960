from pathlib import Path

import cv2
import numpy as np
import pytest
from support.images import render_eye_frame

from irisedge import create_template
from irisedge.core.geometry import Circle
from irisedge_tools.errors import DataError
from irisedge_tools.quality.error_discard import ScoredTemplate, compute_error_discard_curve, parse_identity
from irisedge_tools.quality.error_rates import measure_error_rates
from irisedge_tools.quality.fit import DistanceExample, fit_coefficients, fit_distance_model


@pytest.mark.parametrize(
    ("name", "expected"), [("S5000L05.jpg", "S5000L"), ("01_left_3.png", "01_left"), ("frame7.png", "frame7.png")]
)
def test_parse_identity_removes_image_number(name, expected):
    assert parse_identity(Path("set") / name) == f"set/{expected}"


def test_error_discard_curve_with_lowest_scores_on_errors_falls_to_zero(pipeline):
    images = [render_eye_frame(seed=seed) for seed in (2, 3)]
    template, stranger = (create_template(gray, pipeline.process(gray).eyes[0]) for gray in images)
    samples = [ScoredTemplate(str(index // 2), 90, template) for index in range(79)]
    curve = compute_error_discard_curve([*samples, ScoredTemplate("39", 10, stranger)])
    assert curve.pair_count == 40
    assert curve.error_rates[0] == 1 / 40
    assert curve.error_rates[3] == 0
    assert compute_error_discard_curve(samples[:10]) is None


def test_fit_distance_model_with_camera_offsets_recovers_weight():
    examples = [
        DistanceExample(camera, {"x": x}, 0.5 - np.exp(2 * x + offset))
        for camera, offset in enumerate((-3, -2))
        for x in (0.1, 0.3, 0.5)
    ]
    model = fit_distance_model(examples)
    assert model.weights == {"x": 2}
    assert model.intercept == -2.5


def test_fit_coefficients_on_rendered_eyes_rewards_texture_and_dynamic_range(pipeline, tmp_path):
    for seed in range(12):
        for index, iris in enumerate((Circle(320, 240, 110), Circle(300, 250, 100))):
            cv2.imwrite(str(tmp_path / f"{seed}_{index}.pgm"), render_eye_frame(seed=seed, iris=iris))
    coefficients = fit_coefficients([tmp_path], pipeline)
    assert coefficients.log_similarity.weights["log_texture"] > 0
    assert coefficients.print_log_odds.weights["dynamic_range"] < 0


def test_fit_coefficients_without_genuine_pairs_raises_data_error(pipeline, tmp_path):
    cv2.imwrite(str(tmp_path / "only_1.pgm"), render_eye_frame())
    with pytest.raises(DataError, match="no two images"):
        fit_coefficients([tmp_path], pipeline)


def test_measure_error_rates_counts_pairs_of_accepted_images(pipeline, tmp_path):
    images = {"a_1": {}, "a_2": {"upper": 0.45, "lower": 0.8}, "b_1": {"seed": 3}, "b_2": {"seed": 4}}
    for name, options in images.items():
        cv2.imwrite(str(tmp_path / f"{name}.pgm"), render_eye_frame(**options))
    rates = measure_error_rates(tmp_path, pipeline)
    assert rates["enrolment"] == (1, 1, 2, 0, 4)
    assert rates["iso"] == (0.75, 1, 1, 0, 2)
