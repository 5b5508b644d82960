import cv2
import pytest
from support.captures import ScriptedSidePipeline, collect_instructions, repeat_image, require_usable_area, run_capture
from support.images import add_glare, render_empty_frame, render_eye_frame, render_face_frame

from irisedge.acquisition.guidance import get_missing_eye_instruction, select_eye_instruction, select_instruction
from irisedge.core.geometry import Circle


@pytest.mark.parametrize(
    ("gray", "expected"),
    [
        (render_eye_frame(iris=Circle(320, 240, 70)), "closer"),
        (render_eye_frame(iris=Circle(320, 240, 90), blur=4), "closer"),
        (render_eye_frame(iris=Circle(320, 240, 140), blur=6), "back"),
        (render_eye_frame(iris=Circle(320, 240, 225)), "back"),
        (render_eye_frame(iris=Circle(130, 240, 110)), "left"),
        (render_eye_frame(iris=Circle(510, 240, 110)), "right"),
        (render_eye_frame(iris=Circle(320, 115, 110)), "down"),
        (render_eye_frame(iris=Circle(320, 365, 110)), "up"),
        (render_eye_frame(upper=0.35, lower=0.7), "open_wide"),
        (render_eye_frame(foreshortening=0.8), "look_at_camera"),
        (cv2.blur(render_eye_frame(), (21, 1)), "hold_still"),
        (add_glare(render_eye_frame(upper=0.55)), "glare"),
        (render_eye_frame(), "hold_still"),
        (render_empty_frame(), None),
    ],
)
def test_select_instruction_gives_remedy_for_each_defect(pipeline, gray, expected):
    assert select_instruction(pipeline.process(gray, use_gate=False), gray.shape, 105) == expected


def test_guidance_ignores_blinks_and_flicker(pipeline):
    far = render_eye_frame(iris=Circle(320, 240, 70))
    off_center = render_eye_frame(iris=Circle(130, 240, 110))
    closed = render_eye_frame(closure=0.98)
    images = [far] * 25 + [closed] * 4 + [far, off_center] * 10 + [off_center] * 25 + [render_empty_frame()] * 70
    assert collect_instructions(pipeline, images, view="eye") == ["closer", "left", "look_at_camera"]


@pytest.mark.parametrize(
    ("failed", "metrics", "expected"),
    [
        (("sharpness", "rotation"), {}, "upright"),
        (("effective_iris_area",), {}, "open_wide"),
        (("iris_texture",), {}, "back"),
        (("iris_texture",), {"usable_iris_area": 50}, "open_wide"),
        (("iris_texture",), {"reflections": 20}, "glare"),
    ],
)
def test_select_eye_instruction_gives_remedy_for_failed_metric(pipeline, failed, metrics, expected):
    [eye] = pipeline.process(render_eye_frame()).eyes
    quality = eye.quality._replace(acceptable=False, failed=failed, metrics=eye.quality.metrics | metrics)
    assert select_eye_instruction(eye._replace(quality=quality), (480, 640), 100) == expected


def test_guidance_in_eye_view_requests_and_guides_each_eye_in_turn(pipeline):
    scenes = [
        render_empty_frame(),
        render_eye_frame(side="right", blur=4.5),
        render_eye_frame(side="right"),
        render_empty_frame(),
        render_eye_frame(side="left", blur=4.5),
    ]
    images = [image for scene in scenes for image in repeat_image(scene, 0.7)]
    instructions = collect_instructions(pipeline, images, view="eye", eyes="both", focus_radius=100)
    assert instructions == ["show_right_eye", "back", "show_left_eye", "back"]


@pytest.mark.parametrize(
    ("x", "estimated_side", "expected"),
    [
        (727, "left", "left"),
        (1577, "right", "right"),
        (200, "unknown", "left"),
        (2100, "unknown", "right"),
        (620, "right", "open_wide"),
        (620, "unknown", "open_wide"),
        (1680, "unknown", "open_wide"),
    ],
)
def test_missing_eye_instruction_depends_on_where_partner_is(pipeline, x, estimated_side, expected):
    [eye] = pipeline.process(render_eye_frame()).eyes
    eye = eye._replace(iris=Circle(x, 500, 100), estimated_side=estimated_side)
    assert get_missing_eye_instruction(eye, 2304) == expected


@pytest.mark.parametrize("closures", [(0, 0.98), (0.98, 0)])
def test_guidance_asks_centered_face_with_closed_eye_to_open_it(pipeline, closures):
    gray, _ = render_face_frame((Circle(1150, 500, 100), 1, closures))
    assert collect_instructions(pipeline, [gray], view="face", eyes="both") == ["open_wide"]
    assert run_capture(pipeline, [gray], view="face", eyes="both").remedy == "open_wide"


@pytest.mark.parametrize(
    ("options", "eyes", "expected"),
    [
        ({}, "auto", None),
        ({}, "both", "show_left_eye"),
        ({"closure": 0.25}, "auto", "open_wide"),
        ({"iris": Circle(320, 240, 60)}, "both", "closer"),
    ],
)
def test_capture_remedy_names_what_was_lacking(pipeline, options, eyes, expected):
    pipeline = require_usable_area(ScriptedSidePipeline(pipeline), 75)
    images = [render_eye_frame(**options)] * 2 + [render_empty_frame()] * 30
    assert run_capture(pipeline, images, view="eye", eyes=eyes).remedy == expected


@pytest.mark.parametrize(("x", "expected"), [(250, "left"), (2050, "right")])
def test_guidance_centers_face_that_is_half_outside_frame(pipeline, x, expected):
    gray, _ = render_face_frame((Circle(x, 500, 90), 1, (0, 0)))
    assert collect_instructions(pipeline, [gray], view="face", eyes="both") == [expected]
