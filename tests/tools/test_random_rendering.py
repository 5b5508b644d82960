import cv2
import numpy as np
import pytest

import irisedge
from irisedge_tools.augmentation.scenes import render_random_scene
from irisedge_tools.augmentation.synthetic import render_random_eye
from irisedge_tools.evaluation.metrics import compute_circle_error


def test_render_random_eye_labels_agree_with_pipeline(pipeline):
    rng = np.random.default_rng(0)
    errors = []
    for _ in range(20):
        eye = render_random_eye(rng, 50)
        results = pipeline.process(eye.image[30:-30, 50:-50], use_gate=False).eyes
        errors += [compute_circle_error(eye.geometry.scale_and_translate(-50, -30, 1), e.geometry) for e in results]
    assert len(errors) >= 16
    assert np.median(errors) < 1  # the tolerance within which circles count as correct


@pytest.mark.parametrize("closure", [0.05, 0.5, 0.99])
def test_render_random_eye_with_closure_is_not_open(closure):
    rng = np.random.default_rng(0)
    assert not any(render_random_eye(rng, 12, closure).is_open for _ in range(10))


def test_render_random_eye_depends_only_on_generator():
    first, repeated = (render_random_eye(np.random.default_rng(1), 20).image for _ in range(2))
    assert np.array_equal(first, repeated)


def test_render_random_scene_yields_no_acceptable_eye(pipeline):
    rng = np.random.default_rng(0)
    scenes = [render_random_scene(rng, (256, 192)) for _ in range(60)]
    assert {(scene.shape, scene.dtype.name) for scene in scenes} == {((192, 256), "uint8")}
    eyes = [eye for scene in scenes for eye in irisedge.judge(pipeline, cv2.resize(scene, (640, 480))).eyes]
    assert [eye for eye in eyes if eye.quality.acceptable] == []
