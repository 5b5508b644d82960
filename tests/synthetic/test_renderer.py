import itertools

import numpy as np
import pytest
from support.images import IRIS, render_eye_frame, render_face_frame

import irisedge
from irisedge.core.geometry import Circle
from irisedge.sources.demo import FRAME_RATE, LENGTH, generate_demo_frames, render_demo_face, render_demo_frame
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.eye import create_eye_geometry, render_eye

SIZE = (640, 480)
MOSIP_MIN_IRIS_DIAMETER = 210


def create_templates(pipeline, gray):
    return [irisedge.create_template(gray, eye) for eye in irisedge.judge(pipeline, gray).eyes]


def compute_matches(probes, gallery):
    return (irisedge.compute_distances(probes, gallery) < irisedge.MATCH_THRESHOLD).tolist()


def test_render_eye_iris_matches_only_same_seed_and_side(pipeline):
    probes = []
    gallery = []
    for seed, side in itertools.product(range(4), ("left", "right")):
        gallery += create_templates(pipeline, render_eye_frame(seed=seed, side=side))
        moved = render_eye_frame(seed=seed, side=side, iris=Circle(300, 260, 90), dilation=0.5, upper=0.65)
        probes += create_templates(pipeline, moved)
    assert compute_matches(probes, gallery) == np.eye(8, dtype=bool).tolist()


def test_render_face_shows_irises_of_same_seed(pipeline):
    gray, _ = render_face_frame((Circle(1100, 500, 95), 1, (0, 0)))
    gallery = [create_templates(pipeline, render_eye_frame(seed=1, side=side))[0] for side in ("right", "left")]
    assert compute_matches(create_templates(pipeline, gray), gallery) == [[True, False], [False, True]]


def test_render_eye_right_side_mirrors_left_outside_iris():
    geometry = create_eye_geometry(Circle(319.5, 240, 110))
    left, right = (render_eye(geometry, SIZE, EyeAppearance(side=side)) for side in ("left", "right"))
    assert np.array_equal(left[:, :190], np.fliplr(right)[:, :190])
    assert not np.array_equal(left[:, :190], right[:, :190])


def test_render_eye_draws_edges_at_geometry():
    appearance = EyeAppearance(pupil=0, iris=100, sclera=250, skin=250, fibers=0, lashes=0, glints=(), side="right")
    geometry = create_eye_geometry(IRIS, upper=1.3, lower=1.3)
    image = render_eye(geometry, SIZE, appearance)
    rows, columns = np.nonzero(image[120:360, 200:440] < 50)
    assert (columns.mean() + 200, rows.mean() + 120) == pytest.approx(tuple(geometry.pupil.center), abs=0.3)
    assert np.sqrt(len(rows) / np.pi) == pytest.approx(geometry.pupil.r, abs=0.3)
    assert np.count_nonzero(image[240, 190:450] < 165) == pytest.approx(2 * IRIS.r, abs=2)


@pytest.mark.parametrize("is_hooded", [False, True])
def test_render_eye_draws_lashes_above_upper_lid_unless_hooded(is_hooded):
    geometry = create_eye_geometry(IRIS)
    with_lashes, without_lashes = (
        render_eye(geometry, SIZE, EyeAppearance(is_hooded=is_hooded, lashes=count, lash_droop=1)) for count in (100, 0)
    )
    rows, columns = np.nonzero(with_lashes != without_lashes)
    is_above_lid = (rows < geometry.upper_lid.evaluate(columns) - 5) & (abs(columns - IRIS.x) < IRIS.r)
    assert rows.size
    assert is_above_lid.any() != is_hooded


@pytest.mark.parametrize("iris", [Circle(-900, 20, 40), Circle(20, 900, 40), Circle(0, 0, 400), Circle(20, 20, 2)])
def test_render_eye_with_extreme_iris_returns_image(iris):
    assert render_eye(create_eye_geometry(iris), (64, 48), EyeAppearance()).shape == (48, 64)


def test_render_eye_without_eyelid_raises_value_error():
    with pytest.raises(ValueError, match="both eyelids"):
        render_eye(create_eye_geometry(IRIS)._replace(upper_lid=None), SIZE, EyeAppearance())


def test_demo_face_shows_two_acceptable_irises_large_enough_for_mosip(pipeline):
    eyes = irisedge.judge(pipeline, render_demo_face(45)[0]).eyes
    assert [(eye.side, eye.quality.failed) for eye in eyes] == [("right", ()), ("left", ())]
    assert min(2 * eye.iris.r for eye in eyes) >= MOSIP_MIN_IRIS_DIAMETER


def test_demo_eye_view_completes_capture_of_both_eyes(pipeline):
    frames = (
        irisedge.Frame(render_demo_frame(index)[0], timestamp_ns=index * 10**9 // FRAME_RATE)
        for index in range(0, 2 * LENGTH, 3)
    )
    capture = irisedge.capture(frames, pipeline, irisedge.CaptureConfig(view="eye", eyes="both"))
    assert capture.outcome == "captured"
    assert [sample.eye.side for sample in capture.samples] == ["right", "left"]


def test_generate_demo_frames_timestamps_advance_by_frame_period():
    first, second = itertools.islice(generate_demo_frames("eye"), 2)
    assert second.timestamp_ns - first.timestamp_ns == 10**9 // FRAME_RATE
