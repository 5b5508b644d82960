import errno
from contextlib import closing
from importlib import import_module
from itertools import islice

import numpy as np
import pytest
import videodev2 as v4l2
from support.fake_device import count_open_descriptors
from support.images import render_eye_frame

import irisedge
from irisedge.acquisition.auto_exposure import TARGET_IRIS_INTENSITY, measure_iris_intensity
from irisedge.acquisition.device import open_device
from irisedge.acquisition.session import is_camera_source, open_session, select_camera
from irisedge.config.hardware import CameraConfig
from irisedge.config.loader import Config
from irisedge.hardware.camera import base, v4l2_camera, v4l2_device
from irisedge.hardware.camera.v4l2_camera import V4L2Camera

VGA_MODE = ((640, 480), 30)


@pytest.fixture
def create_node(configure_fake_camera, monkeypatch, tmp_path):
    """Return a function that creates the fake camera at `tmp_path / "video0"`."""
    monkeypatch.setattr(base, "FRAME_TIMEOUT_SECONDS", 0.3)

    def create_fake_node(modes=None, has_controls=True, **scene):
        configure_fake_camera(**scene)
        fake_v4l2 = import_module("fake_v4l2")
        node = fake_v4l2.FakeV4L2Node(
            tmp_path / "video0",
            import_module("fake_sensor").Scene.from_environment(),
            {"YUYV": VGA_MODE} if modes is None else modes,
            fake_v4l2.create_uvc_controls() if has_controls else {},
        )
        monkeypatch.setattr(v4l2_device, "ioctl", node.ioctl)
        monkeypatch.setattr(v4l2_camera, "monotonic_ns", lambda: node.now_ns)
        return node

    return create_fake_node


def create_config(node, **camera_settings):
    return Config(CameraConfig(device=str(node.path), **camera_settings))


def get_control_values(node):
    return {control_id: control.value for control_id, control in node.controls.items()}


@pytest.mark.parametrize("pixel_format", ["GREY", "YUYV", "MJPG"])
def test_capture_in_each_pixel_format_saves_the_scene(create_node, pipeline, pixel_format):
    node = create_node({pixel_format: VGA_MODE}, has_controls=False)
    capture_result = irisedge.capture_from_camera(create_config(node), pipeline)
    [sample] = capture_result.samples
    assert capture_result.outcome == "captured"
    assert capture_result.camera["model"] == "IR Camera"
    assert np.abs(sample.gray.astype(int) - render_eye_frame()).mean() < 2
    assert sample.metadata.exposure_us is None


@pytest.mark.parametrize(
    ("modes", "expected_format"),
    [
        ({"MJPG": VGA_MODE, "YUYV": VGA_MODE, "GREY": VGA_MODE}, "GREY"),
        ({"MJPG": VGA_MODE, "YUYV": VGA_MODE, "H264": VGA_MODE}, "YUYV"),
        ({"MJPG": VGA_MODE, "YUYV": ((640, 480), 5)}, "MJPG"),
        ({"MJPG": VGA_MODE, "GREY": ((320, 240), 30)}, "MJPG"),
    ],
)
def test_open_prefers_size_then_rate_then_uncompressed_formats(create_node, modes, expected_format):
    node = create_node(modes)
    with open_session(create_config(node), 60):
        assert node.pixel_format == expected_format


@pytest.mark.parametrize(("elapsed_frame_count", "expected_dropped_count"), [(3, 2), (10, 10)])
def test_slow_reader_gets_the_newest_frame_with_the_driver_timestamp(
    create_node, elapsed_frame_count, expected_dropped_count
):
    node = create_node()
    with open_session(create_config(node), 60) as session, closing(session.camera.read_frames(lambda: False)) as frames:
        next(frames)
        node.fill_buffers(elapsed_frame_count)
        frame = next(frames)
    assert frame.timestamp_ns == node.now_ns
    assert frame.metadata.dropped >= expected_dropped_count


@pytest.mark.parametrize("pixel_format", ["YUYV", "MJPG"])
def test_truncated_buffers_are_skipped_and_counted_as_dropped(create_node, pixel_format):
    node = create_node({pixel_format: VGA_MODE})
    node.corrupt_data = lambda data, sequence_number: data[: len(data) // 2] if sequence_number % 3 == 0 else data
    with open_session(create_config(node), 60) as session:
        frames = list(islice(session.frames, 6))
    assert sum(frame.metadata.dropped for frame in frames) == 3
    assert min(frame.gray[-1].std() for frame in frames) > 5


@pytest.mark.parametrize("ideal_exposure", [1500, 30_000])
def test_auto_exposure_converges_on_the_iris(create_node, pipeline, ideal_exposure):
    node = create_node(ideal_exposure=ideal_exposure)
    with open_session(create_config(node), 60) as session:
        frame, result = next(islice(session.process_frames(pipeline, "eye"), 40, None))
    assert measure_iris_intensity(frame, result) == pytest.approx(TARGET_IRIS_INTENSITY, rel=0.13)
    assert frame.metadata.exposure_us <= 8000


def test_close_restores_the_controls_that_open_changed(create_node):
    node = create_node()
    original_values = get_control_values(node)
    with open_session(create_config(node, lens_position=6), 60):
        assert get_control_values(node) == {
            v4l2.V4L2_CID_EXPOSURE_AUTO: v4l2.V4L2_EXPOSURE_MANUAL,
            v4l2.V4L2_CID_EXPOSURE_ABSOLUTE: 40,
            v4l2.V4L2_CID_GAIN: 25,
            v4l2.V4L2_CID_FOCUS_AUTO: 0,
            v4l2.V4L2_CID_FOCUS_ABSOLUTE: 100,
        }
    assert get_control_values(node) == original_values


def test_unplugged_camera_reconnects_under_a_new_number(create_node, monkeypatch, tmp_path):
    node = create_node()
    stable_path = tmp_path / "by-id/usb-camera-video-index0"
    stable_path.parent.mkdir()
    stable_path.symlink_to(node.path)
    monkeypatch.setattr(v4l2_camera, "STABLE_NAME_DIRECTORY", stable_path.parent)

    def plug_in_again(duration_s):
        stable_path.symlink_to(node.path)
        node.error_numbers.clear()

    monkeypatch.setattr(base, "FRAME_TIMEOUT_SECONDS", 30)
    monkeypatch.setattr("irisedge.hardware.camera.stream.sleep", plug_in_again)
    with open_session(create_config(node), 60) as session:
        next(session.frames)
        node.error_numbers[None] = errno.ENODEV
        node.path = node.path.rename(tmp_path / "video2")
        stable_path.unlink()
        assert next(session.frames).number == 1
    assert stable_path.exists()


@pytest.mark.parametrize(
    ("modes", "error_numbers", "expected_cause"),
    [
        (None, {v4l2.VIDIOC_S_FMT: errno.EBUSY}, "busy; another program"),
        (None, {None: errno.ENOTTY}, "not a V4L2 device"),
        ({}, {}, "captures no video"),
        ({"H264": VGA_MODE}, {}, "formats are H264, expected GREY or YUYV or MJPG"),
    ],
)
def test_open_failure_names_the_cause_and_leaks_no_descriptor(create_node, modes, error_numbers, expected_cause):
    node = create_node(modes)
    node.error_numbers = error_numbers
    descriptor_count = count_open_descriptors()
    with pytest.raises(irisedge.HardwareError, match=expected_cause):
        V4L2Camera(create_config(node).camera).open()
    assert count_open_descriptors() <= descriptor_count


def test_open_on_a_missing_node_names_the_path(tmp_path):
    with pytest.raises(irisedge.HardwareError, match=r"video9: No such file.*check its cable"):
        V4L2Camera(CameraConfig(device=str(tmp_path / "video9"))).open()


@pytest.mark.parametrize(
    ("source", "expected"),
    [("camera", True), ("/dev/video3", True), ("/dev/v4l/by-id/usb-x", True), ("demo", False), ("video0", False)],
)
def test_is_camera_source_recognizes_device_paths(source, expected):
    assert is_camera_source(source) == expected


def test_select_camera_drops_a_pi_profile_but_keeps_other_settings(tmp_path):
    (tmp_path / "device.toml").write_text('[camera]\nprofile = "module3-noir"\n[capture]\ntimeout_seconds = 7')
    config = select_camera(irisedge.load_config(tmp_path / "device.toml"), "/dev/video3")
    assert config.camera == CameraConfig(device="/dev/video3")
    assert config.capture == irisedge.CaptureConfig(timeout_seconds=7)
    assert select_camera(Config(CameraConfig(rotation=90)), "/dev/video3").camera.rotation == 90


def test_open_device_on_a_v4l2_path_has_the_live_timeout():
    assert open_device("/dev/video3", Config()).capture_config.timeout_seconds == 20
