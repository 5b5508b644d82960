"""The fake camera and mock GPIO pins, for subprocesses; and a check for leaks."""

import gc
import json
from pathlib import Path

import cv2

from support.images import render_eye_frame

FAKES_DIRECTORY = Path(__file__).parents[1] / "fakes"


def count_open_descriptors():
    gc.collect()
    return len(list(Path("/proc/self/fd").iterdir()))


def create_fake_device_environment(directory):
    """Return the environment variables of a device whose camera sees a rendered eye. Its files go in `directory`."""
    image_path = directory / "scene.png"
    cv2.imwrite(str(image_path), render_eye_frame())
    return {
        "PYTHONPATH": str(FAKES_DIRECTORY),
        "PIN_LOG": str(directory / "pins.log"),
        "GPIOZERO_PIN_FACTORY": "mock",
        "FAKE_CAMERA": json.dumps({"image_path": str(image_path)}),
    }
