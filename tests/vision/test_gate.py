import numpy as np
import pytest
from support.images import render_eye_frame

import irisedge
from irisedge.core.geometry import Circle
from irisedge.vision.locator import decode_cells, locate_iris
from irisedge.vision.thumbnail import HEIGHT, WIDTH, create_thumbnail

PORTRAIT_SIZE = (576, 960)


@pytest.mark.parametrize("y", [130, 300, 480, 660, 830])
def test_process_with_narrow_eye_anywhere_in_portrait_frame_locates_it(pipeline, y):
    iris = Circle(300, y, 95)
    [eye] = pipeline.process(render_eye_frame(iris=iris, size=PORTRAIT_SIZE, upper=0.35, lower=0.7)).eyes
    assert eye.iris == pytest.approx(iris, abs=0.1 * iris.r)


def test_process_with_iris_taller_than_a_window_locates_it(pipeline):
    iris = Circle(288, 480, 260)
    [eye] = pipeline.process(render_eye_frame(iris=iris, size=PORTRAIT_SIZE)).eyes
    assert eye.iris == pytest.approx(iris, abs=0.1 * iris.r)


@pytest.mark.parametrize(
    ("iris", "closure"),
    [
        (Circle(288, 480, 110), 0.98),
        (Circle(288, 480, 110), 0.6),
        (Circle(10, 480, 110), 0),
        (Circle(288, 10, 110), 0),
        (Circle(288, 950, 110), 0),
    ],
    ids=["closed", "half closed", "cut at the left", "cut at the top", "cut at the bottom"],
)
def test_gate_without_a_whole_iris_in_portrait_frame_rejects_it(pipeline, iris, closure):
    assert not pipeline.process(render_eye_frame(iris=iris, size=PORTRAIT_SIZE, closure=closure)).gate.accepted


@pytest.mark.parametrize(
    ("shape", "expected_run_count"),
    [((480, 640), 1), ((500, 500), 1), ((640, 480), 4), ((960, 576), 6), ((9000, 9), 6)],
)
def test_gate_runs_a_bounded_number_of_times_for_each_frame(pipeline, shape, expected_run_count):
    inputs = []

    def reject_input(image):
        inputs.append(image)
        return np.zeros(1)

    models = dict(
        pipeline.models,
        sieve=pipeline.models["sieve"]._replace(threshold=0),
        gate=pipeline.models["gate"]._replace(network=reject_input),
    )
    assert not irisedge.Pipeline(models).process(np.zeros(shape, np.uint8)).gate.accepted
    assert len(inputs) == expected_run_count


def process_with_gate_scores(pipeline, gray, scores):
    """Return the result of a gate that outputs `scores` in order, and its inputs."""
    inputs = []

    def score_input(image):
        inputs.append(image)
        return np.array([scores[len(inputs) - 1]])

    gate = pipeline.models["gate"]._replace(network=score_input)
    return irisedge.Pipeline(dict(pipeline.models, gate=gate)).process(gray), inputs


@pytest.mark.parametrize(
    ("score", "close_up_score", "expected"),
    [(0.3, 0.9, 0.6), (0.6, 0, 0.3), (0.04, 1, 0.52), (0.95, 0, 0.95), (0.01, 1, 0.01)],
)
def test_gate_averages_only_an_uncertain_score_with_that_of_close_up(pipeline, score, close_up_score, expected):
    result, _ = process_with_gate_scores(pipeline, render_eye_frame(), [score, close_up_score])
    assert result.gate.score == pytest.approx(expected)


@pytest.mark.parametrize("iris", [Circle(200, 300, 65), Circle(430, 170, 90)])
def test_gate_with_uncertain_score_sees_iris_centered_and_magnified(pipeline, iris):
    gray = render_eye_frame(iris=iris)
    locator = pipeline.models["locator"]
    _, [_, close_up] = process_with_gate_scores(pipeline, gray, [0.5, 1])
    expected_radius = iris.r * WIDTH / (4 * locate_iris(gray, locator).r)
    assert decode_cells(locator.network(close_up)) == pytest.approx((0, 0, expected_radius), abs=1.2)


@pytest.mark.parametrize("iris", [Circle(10, 240, 90), Circle(320, 470, 90)])
def test_gate_rejects_close_up_of_cut_iris(pipeline, iris):
    gray = render_eye_frame(iris=iris)
    models = dict(pipeline.models, sieve=pipeline.models["sieve"]._replace(threshold=0))
    _, [_, close_up] = process_with_gate_scores(irisedge.Pipeline(models), gray, [0.5, 0.4])
    assert pipeline.models["gate"].network(close_up).item() < 0.1


@pytest.mark.parametrize(
    ("shape", "rows"),
    [((480, 640), np.s_[0:]), ((480, 368), np.s_[0:]), ((336, 640), np.s_[0:]), ((960, 576), np.s_[264:696])],
)
def test_thumbnail_placement_maps_a_spot_to_its_position_in_the_frame(shape, rows):
    gray = np.full(shape, 100, np.uint8)
    top = rows.start + 100
    gray[top : top + 48, 200:248] = 200
    thumbnail = create_thumbnail(gray, "global", rows)
    center_x, center_y, step = thumbnail.compute_placement()
    spot_rows, spot_columns = np.nonzero(thumbnail.binary == thumbnail.binary.max())
    x = center_x + step * (spot_columns.mean() - (WIDTH - 1) / 2)
    y = center_y + step * (spot_rows.mean() - (HEIGHT - 1) / 2)
    assert (x, y) == pytest.approx((223.5, top + 23.5), abs=0.51 * step)
