import threading
from contextlib import closing
from itertools import islice, pairwise

import numpy as np
import pytest
from support.fake_device import count_open_descriptors
from support.images import render_eye_frame, render_face_frame, write_frames
from support.process import wait_until

import irisedge
from irisedge.acquisition.auto_exposure import TARGET_IRIS_INTENSITY, measure_iris_intensity
from irisedge.acquisition.device import open_device
from irisedge.acquisition.session import open_session
from irisedge.config.hardware import CameraConfig
from irisedge.config.loader import Config
from irisedge.core.geometry import Circle
from irisedge.hardware.camera import base, pi_camera, pi_library, timeout
from irisedge.vision.face import detection

DARK_IRIS_ON_BRIGHT_SKIN = (("skin", 210), ("iris", 70))


@pytest.fixture(autouse=True)
def short_frame_timeout(monkeypatch):
    monkeypatch.setattr(base, "FRAME_TIMEOUT_SECONDS", 0.3)


def run_capture(pipeline, **camera_settings):
    return irisedge.capture_from_camera(Config(CameraConfig(**camera_settings)), pipeline)


def test_pi_camera_pins_sensor_mode_and_disables_automatic_processing(configure_fake_camera, pipeline):
    devices = configure_fake_camera()
    run_capture(pipeline, tuning_file="imx708_noir.json", sensor_size=(2304, 1296), bit_depth=10, lens_position=20)
    [device] = devices
    assert device.tuning == {"file": "imx708_noir.json"}
    assert device.config["sensor"] == {"output_size": (2304, 1296), "bit_depth": 10}
    expected = {"NoiseReductionMode": 0, "Sharpness": 0, "AfMode": 0, "LensPosition": 15, "ExposureTime": 4000}
    assert expected.items() <= device.controls.items()
    assert not device.has_crashed
    assert device.is_closed


def test_pi_camera_without_color_or_focus_controls_captures(configure_fake_camera, pipeline):
    configure_fake_camera(missing_controls=["ColourGains", "AfMode", "LensPosition"])
    assert run_capture(pipeline, lens_position=5).outcome == "captured"


def test_pi_camera_yields_views_of_its_buffer_without_padding(configure_fake_camera):
    devices = configure_fake_camera()
    with open_session(Config(), 60) as session:
        gray = next(session.frames).gray
        assert gray.shape == (480, 640)
        assert np.shares_memory(gray, devices[0].buffers["main"])


def test_pi_camera_counts_dropped_frames_from_timestamps(configure_fake_camera):
    configure_fake_camera(frame_step=3)
    with closing(pi_camera.PiCamera(CameraConfig())) as camera:
        camera.open()
        with closing(camera.read_frames(lambda: False)) as frames:
            metadata = [frame.metadata for frame in islice(frames, 8)]
    assert min(later.timestamp_ns - earlier.timestamp_ns for earlier, later in pairwise(metadata)) == 3 * 33_333_000
    assert min(entry.dropped for entry in metadata[1:]) == 2


def test_capture_copies_the_selected_frame_with_its_metadata(configure_fake_camera, pipeline):
    configure_fake_camera()
    metadata_by_index = {}

    def record_metadata(frame, result, capture_result):
        metadata_by_index[frame.number] = frame.metadata
        assert frame.timestamp_ns == frame.metadata.timestamp_ns

    [sample] = irisedge.capture_from_camera(Config(), pipeline, observe=record_metadata).samples
    assert np.abs(sample.gray.astype(int) - render_eye_frame()).mean() < 3
    assert sample.metadata == metadata_by_index[sample.frame]
    assert (sample.metadata.exposure_us, sample.metadata.gain) == (4000, 2)


@pytest.mark.parametrize("ideal_exposure", [1200, 20_000])
def test_auto_exposure_converges_on_the_iris_not_the_frame(configure_fake_camera, pipeline, ideal_exposure):
    configure_fake_camera(render_eye_frame(appearance=DARK_IRIS_ON_BRIGHT_SKIN), ideal_exposure=ideal_exposure)
    with open_session(Config(), 60) as session:
        frame, result = next(islice(session.process_frames(pipeline, "eye"), 40, None))
        assert measure_iris_intensity(frame, result) == pytest.approx(TARGET_IRIS_INTENSITY, rel=0.15)
        assert frame.gray.mean() > 160


def test_auto_exposure_in_dim_light_stops_at_the_configured_maximums(configure_fake_camera, pipeline):
    configure_fake_camera(ideal_exposure=200_000)
    with open_session(Config(), 60) as session:
        frame, _ = next(islice(session.process_frames(pipeline, "eye"), 40, None))
    assert (frame.metadata.exposure_us, frame.metadata.gain) == (8000, 8)


def test_capture_reopens_a_stalled_camera(configure_fake_camera, pipeline):
    devices = configure_fake_camera(fault="stalls once", frames=2)
    capture_result = run_capture(pipeline)
    assert (capture_result.outcome, capture_result.fault) == ("captured", None)
    assert [device.is_closed for device in devices] == [True, True]


@pytest.mark.parametrize(
    ("fault", "frame_count", "expected_cause", "expected_outcome"),
    [("stalls", 0, "sends no frames", "no_eye"), ("unplugged", 9, "number 0 was not found", "captured")],
)
def test_capture_on_a_lost_camera_reports_the_fault_and_keeps_its_samples(
    configure_fake_camera, pipeline, fault, frame_count, expected_cause, expected_outcome
):
    configure_fake_camera(fault=fault, frames=frame_count)
    config = Config(capture=irisedge.CaptureConfig(stop_early=False))
    capture_result = irisedge.capture_from_camera(config, pipeline)
    assert expected_cause in str(capture_result.fault)
    assert capture_result.outcome == expected_outcome


@pytest.mark.parametrize(
    ("fault", "camera_settings", "expected_cause"),
    [
        ("busy", {}, "Device or resource busy; another program"),
        (None, {"number": 1}, "number 1 was not found"),
        (None, {"tuning_file": "absent.json"}, "Tuning file not found"),
    ],
)
def test_capture_on_a_camera_that_cannot_open_raises_the_cause_and_leaks_no_descriptor(
    configure_fake_camera, pipeline, fault, camera_settings, expected_cause
):
    configure_fake_camera(fault=fault)
    descriptor_count = count_open_descriptors()
    with pytest.raises(irisedge.HardwareError, match=expected_cause):
        run_capture(pipeline, **camera_settings)
    assert count_open_descriptors() <= descriptor_count


def test_camera_that_opens_after_the_timeout_is_closed(configure_fake_camera, monkeypatch, tmp_path):
    flag_path = tmp_path / "opening"
    flag_path.touch()
    devices = configure_fake_camera(opening_while=str(flag_path))
    monkeypatch.setattr(timeout, "OPEN_TIMEOUT_SECONDS", 0.05)
    camera = pi_camera.PiCamera(CameraConfig())
    thread_count = threading.active_count()
    for _ in range(3):
        with pytest.raises(irisedge.HardwareError, match=r"did not open within 0\.05 s"):
            camera.open()
    assert threading.active_count() <= thread_count + 1
    flag_path.unlink()
    wait_until(lambda: devices and devices[0].is_closed)


def test_pi_5_camera_opens_only_once_its_isp_has_appeared(configure_fake_camera, monkeypatch, tmp_path):
    configure_fake_camera()
    (tmp_path / "compatible").write_bytes(b"raspberrypi,5-model-b\0brcm,bcm2712\0")
    monkeypatch.setattr(pi_library, "BOARD_COMPATIBILITY_PATH", tmp_path / "compatible")
    monkeypatch.setattr(pi_library, "VIDEO_CLASS_DIRECTORY", tmp_path / "class")
    monkeypatch.setattr(pi_library, "DEVICE_DIRECTORY", tmp_path)
    with closing(pi_camera.PiCamera(CameraConfig())) as camera:
        with pytest.raises(irisedge.HardwareError, match=r"ISP .* has not appeared"):
            camera.open()
        (tmp_path / "class/video20").mkdir(parents=True)
        (tmp_path / "class/video20/name").write_text("pispbe-input\n")
        with pytest.raises(irisedge.HardwareError, match=r"cannot access .*video20"):
            camera.open()
        (tmp_path / "video20").touch()
        camera.open()
        assert camera.model == "imx708_noir"


def test_frozen_camera_is_a_fault_and_enrols_nobody(configure_fake_camera, pipeline):
    configure_fake_camera(fault="frozen")
    capture_result = run_capture(pipeline)
    assert "frozen" in str(capture_result.fault)
    assert (capture_result.outcome, capture_result.frames) == ("no_eye", 0)


def test_probe_on_a_frozen_camera_raises(configure_fake_camera):
    configure_fake_camera(fault="frozen")
    with closing(open_device("camera", Config())) as device, pytest.raises(irisedge.HardwareError, match="frozen"):
        device.probe_camera(threading.Event())


def test_camera_that_repeats_each_image_four_times_captures(configure_fake_camera, pipeline):
    configure_fake_camera(repeat_count=4)
    capture_result = run_capture(pipeline)
    assert (capture_result.outcome, capture_result.fault) == ("captured", None)


@pytest.mark.parametrize("levels", [[0], [255], range(16, 236, 30)], ids=["black", "saturated", "bars"])
def test_repeated_featureless_frames_are_delivered(configure_fake_camera, levels):
    configure_fake_camera(np.tile(np.repeat(np.uint8(levels), 640 // len(levels)), (480, 1)), fault="frozen")
    with open_session(Config(), 60) as session:
        assert len(list(islice(session.frames, 20))) == 20


def test_capture_from_camera_applies_the_configured_thresholds_and_recipients(
    configure_fake_camera, pipeline, age_key_pair, tmp_path
):
    configure_fake_camera()
    recipient, _ = age_key_pair
    config_path = tmp_path / "device.toml"
    config_path.write_text(f'[quality]\nmin_iris_radius = 150\n[records]\nrecipients = ["{recipient}"]')
    stop = threading.Event()
    config = irisedge.load_config(config_path)
    capture_result = irisedge.capture_from_camera(config, pipeline, stop=stop, observe=lambda *_: stop.set())
    assert capture_result.samples[0].eye.quality.failed == ("iris_radius",)
    assert list(capture_result.recipients) == [recipient]


def test_files_ignore_the_settings_that_describe_the_camera(pipeline, tmp_path):
    (tmp_path / "device.toml").write_text('[camera]\nprofile = "module3-noir"\n[capture]\nmin_score = 5')
    source = write_frames(tmp_path / "frames", [render_eye_frame()] * 12)
    device = open_device(str(source), irisedge.load_config(tmp_path / "device.toml"))
    assert device.capture_config == irisedge.CaptureConfig(min_score=5)
    capture_result = device.capture(pipeline, device.capture_config, None, lambda *_: None)
    assert (capture_result.outcome, capture_result.fault) == ("captured", None)


def test_face_view_on_a_mirrored_mount_searches_the_lores_stream(configure_fake_camera, pipeline, monkeypatch):
    image, _ = render_face_frame((Circle(1100, 500, 95), 1, (0, 0.25)))
    configure_fake_camera(np.fliplr(image))
    searched_shapes = set()
    preprocess_finder_input = detection.preprocess_finder_input

    def record_shape(gray):
        searched_shapes.add(gray.shape)
        return preprocess_finder_input(gray)

    monkeypatch.setattr(detection, "preprocess_finder_input", record_shape)
    camera_config = CameraConfig(size=(2304, 1296), mirrored=True)
    config = Config(camera_config, capture=irisedge.CaptureConfig(view="face", eyes="one"))
    capture_result = irisedge.capture_from_camera(config, pipeline)
    assert searched_shapes == {(216, 384)}
    assert [sample.eye.side for sample in capture_result.samples] == ["right"]
