import click
import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from support.images import render_empty_frame, render_eye_frame, render_face_frame

import irisedge
from irisedge.acquisition import mount
from irisedge.cli.main import main
from irisedge.core.geometry import Circle

FACE = Circle(576, 300, 45)
FACE_SIZE = (1152, 648)


@pytest.fixture
def config_path(tmp_path, monkeypatch):
    """Return a config without an illuminator, and shorten the waits for the builder."""
    monkeypatch.setattr("irisedge.cli.calibrate.create_stop_event", lambda: None)
    monkeypatch.setattr(mount, "REACTION_SECONDS", 0.2)
    monkeypatch.setattr(mount, "MIRROR_TIMEOUT_SECONDS", 2)
    path = tmp_path / "device.toml"
    path.write_text("# my device\n")
    return path


def run_calibrate(config_path, *options):
    return CliRunner().invoke(main, ["calibrate", "--config", str(config_path), *options], catch_exceptions=False)


def simulate_mount(gray, rotation, mirrored):
    """Return the sensor's image of `gray` on a mount that needs the correction `rotation` and `mirrored`."""
    return np.ascontiguousarray(np.rot90(np.fliplr(gray) if mirrored else gray, rotation // 90))


def test_calibrate_writes_focus_and_exposure_and_keeps_comments(configure_fake_camera, config_path):
    configure_fake_camera(focus=6.4, ideal_exposure=20_000)
    assert run_calibrate(config_path).exit_code == 0
    config = irisedge.load_config(config_path)
    assert config.camera.lens_position == pytest.approx(6.4, abs=0.3)
    assert config.camera.exposure_us * config.camera.gain == pytest.approx(20_000, rel=0.4)
    assert config.capture.focus_radius == pytest.approx(110, abs=3)
    assert config_path.read_text().startswith("# my device")


def test_calibrate_without_an_eye_leaves_the_config_unchanged(configure_fake_camera, config_path):
    configure_fake_camera(render_empty_frame())
    assert run_calibrate(config_path).exit_code == 1
    assert config_path.read_text() == "# my device\n"


def test_calibrate_judges_sharpness_by_the_configured_threshold(configure_fake_camera, config_path, monkeypatch):
    configure_fake_camera(missing_controls=["LensPosition"])
    monkeypatch.setattr("irisedge.cli.calibrate.STAGE_TIMEOUT_SECONDS", 1)
    config_path.write_text("[quality]\nmin_sharpness = 100")
    assert "no sharp eye" in run_calibrate(config_path).stderr


@pytest.mark.parametrize(("rotation", "mirrored"), [(0, False), (0, True), (90, True), (180, False), (270, False)])
def test_calibrate_on_a_one_eye_camera_finds_the_mount_from_anatomy(
    configure_fake_camera, config_path, rotation, mirrored
):
    image = simulate_mount(render_eye_frame(side="right"), rotation, mirrored)
    configure_fake_camera(image, missing_controls=["LensPosition"])
    height, width = image.shape
    config_path.write_text(
        f"[camera]\nsize = [{width}, {height}]\nrotation = 90\nmirrored = {str(not mirrored).lower()}\n"
        '[capture]\nview = "eye"'
    )
    assert run_calibrate(config_path).exit_code == 0
    camera = irisedge.load_config(config_path).camera
    assert (camera.rotation, camera.mirrored) == (rotation, mirrored)


def configure_face_camera(configure_fake_camera, config_path, rotation, mirrored):
    """Return the opened devices, and the sensor's image with the left eye covered."""
    face, geometries = render_face_frame((FACE, 1, (0, 0)), size=FACE_SIZE)
    left_iris = geometries["left"].iris
    covered_face = cv2.circle(face.copy(), (round(left_iris.x), round(left_iris.y)), round(4 * FACE.r), 150, -1)
    image = simulate_mount(face, rotation, mirrored)
    height, width = image.shape
    config_path.write_text(
        f'[camera]\nsize = [{width}, {height}]\n[capture]\nview = "face"\n[quality]\nmin_sharpness = 0'
    )
    devices = configure_fake_camera(image, missing_controls=["LensPosition"])
    return devices, simulate_mount(covered_face, rotation, mirrored)


@pytest.mark.parametrize(("rotation", "mirrored"), [(0, False), (180, True), (90, False)])
def test_calibrate_on_a_face_camera_finds_the_mount_from_the_covered_eye(
    configure_fake_camera, config_path, monkeypatch, rotation, mirrored
):
    devices, covered_image = configure_face_camera(configure_fake_camera, config_path, rotation, mirrored)
    monkeypatch.setattr(click, "secho", lambda prompt, **style: devices[-1].sensor.set_image(covered_image))
    assert run_calibrate(config_path).exit_code == 0
    assert f"rotation = {rotation}\nmirrored = {str(mirrored).lower()}\n" in config_path.read_text()


def test_calibrate_with_both_eyes_uncovered_warns_and_keeps_mirrored(configure_fake_camera, config_path):
    configure_face_camera(configure_fake_camera, config_path, rotation=0, mirrored=False)
    assert "mirrored is unchanged" in run_calibrate(config_path).stderr
    assert "mirrored" not in config_path.read_text()


def test_calibrate_refuses_to_write_a_usb_camera_into_a_pi_profile(config_path):
    config_path.write_text('[camera]\nprofile = "hq"')
    result = run_calibrate(config_path, "--source", "/dev/video9")
    assert "describes the Pi camera hq" in result.stderr
    assert result.exit_code == 2
