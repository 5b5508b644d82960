import json
import sys
from importlib import import_module

import cv2
import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
from support.fake_device import FAKES_DIRECTORY
from support.images import render_eye_frame


@pytest.fixture(autouse=True)
def pin_factory(monkeypatch):
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    yield Device.pin_factory
    Device.pin_factory.reset()


@pytest.fixture
def read_pin_levels(monkeypatch, tmp_path):
    """Return a function that lists the levels to which subprocesses have driven a pin."""
    log_path = tmp_path / "pins.log"
    log_path.touch()
    monkeypatch.setenv("PIN_LOG", str(log_path))
    monkeypatch.setenv("PYTHONPATH", str(FAKES_DIRECTORY))

    def read_levels(pin=17):
        return [int(line[-1]) for line in log_path.read_text().splitlines() if f"GPIO{pin} " in line]

    return read_levels


@pytest.fixture
def configure_fake_camera(monkeypatch, tmp_path, read_pin_levels):
    """Install the fake camera in this process and its subprocesses.

    Returns a function that takes an image and the fields of `fake_sensor.Scene`, and returns the live list of the
    devices that this process opens.
    """
    monkeypatch.syspath_prepend(FAKES_DIRECTORY)

    def configure_scene(image=None, **scene):
        image_path = str(tmp_path / "scene.png")
        cv2.imwrite(image_path, render_eye_frame() if image is None else image)
        monkeypatch.setenv("FAKE_CAMERA", json.dumps({"image_path": image_path} | scene))
        return import_module("picamera2").opened_devices

    yield configure_scene
    for name in ("picamera2", "libcamera"):
        sys.modules.pop(name, None)


@pytest.fixture
def config_file(tmp_path):
    path = tmp_path / "device.toml"
    path.write_text(
        f'# my device\n[illuminator]\npin = 17\nledger = "{tmp_path}/lamp.json"\n'
        "[panel]\nbutton_pin = 27\nled_pin = 22\n"
    )
    return path
