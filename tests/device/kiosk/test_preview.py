import cv2
import numpy as np
import pytest
from support.images import render_eye_frame, render_face_frame
from support.process import wait_until

import irisedge
from irisedge.core.geometry import Circle
from irisedge.server.kiosk.preview import encode_preview, reduce_frame


def restore_frame(jpeg, shape):
    """Undo the preview's mirroring and scaling, so that the original frame's geometry applies to it."""
    gray = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(cv2.flip(gray, 1), shape[::-1], interpolation=cv2.INTER_CUBIC)


def compute_distance(gray, jpeg, eye):
    restored = restore_frame(jpeg, gray.shape)
    return irisedge.compute_distances([irisedge.create_template(restored, eye)], [irisedge.create_template(gray, eye)])


def assert_preview_does_not_match(gray, result):
    """Check the preview with every eye located, with none, and with only the first."""
    assert result.eyes
    scale = 400 / max(gray.shape)
    downscaled = cv2.resize(cv2.flip(gray, 1), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for eye in result.eyes:
        if result.view == "eye":  # the control: this comparison does detect a leak
            assert compute_distance(gray, cv2.imencode(".jpg", downscaled)[1], eye) < irisedge.MATCH_THRESHOLD
        for located_eyes in (result.eyes, [], result.eyes[:1]):
            jpeg = encode_preview(reduce_frame(gray, result._replace(eyes=located_eyes)))
            assert compute_distance(gray, jpeg, eye) > irisedge.MATCH_THRESHOLD


@pytest.mark.parametrize(
    ("size", "iris"),
    [
        ((640, 480), Circle(320, 240, 110)),
        ((640, 480), Circle(320, 240, 160)),
        ((320, 240), Circle(160, 120, 70)),
        ((1280, 960), Circle(640, 480, 240)),
    ],
)
def test_preview_of_eye_view_does_not_match_subject(pipeline, size, iris):
    gray = render_eye_frame(size=size, iris=iris)
    assert_preview_does_not_match(gray, pipeline.process(gray))


def test_preview_of_face_view_does_not_match_subject(pipeline):
    gray, _ = render_face_frame((Circle(1152, 648, 100), 1, (0, 0)))
    result = irisedge.judge(pipeline, gray, view="face")
    assert len(result.eyes) == 2
    assert_preview_does_not_match(gray, result)


def test_preview_of_real_eyes_does_not_match_subject(pipeline, data):
    for path in sorted((data / "thousand/test").iterdir())[::30]:
        gray = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        assert_preview_does_not_match(gray, pipeline.process(gray))


def test_preview_draws_located_pupil_mirrored(pipeline):
    gray = render_eye_frame(iris=Circle(240, 240, 100))
    jpeg = encode_preview(reduce_frame(gray, pipeline.process(gray)))
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert image.shape == (300, 400)
    assert image[150, 250] < 30
    assert image[150, 150] > 100


def test_served_preview_does_not_match_subject_and_ends_with_capture(start_in_process, configure_fake_camera, pipeline):
    gray = render_eye_frame()
    configure_fake_camera(gray)
    server = start_in_process("[quality]\nmin_iris_radius = 200").wait_until_healthy()
    path = server.start_capture(timeout=60)
    jpeg = wait_until(lambda: server.send_request("/api/preview", role="display").body)
    assert compute_distance(gray, jpeg, pipeline.process(gray).eyes[0]) > irisedge.MATCH_THRESHOLD
    server.send_request(path, "DELETE")
    assert server.send_request("/api/preview", role="display").status == 204
