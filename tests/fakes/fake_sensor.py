"""The simulated scene and sensor behind the fake cameras. FAKE_CAMERA in the environment holds `Scene` as JSON."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import cv2

NOISE = (0, 1, -1)  # the offsets of consecutive frames, in gray levels


@dataclass
class Scene:
    image_path: str  # of the image in front of the camera
    fault: str | None = None  # "busy", "frozen", "stalls", "stalls once" or "unplugged"
    frames: int = 0  # delivered before a camera stalls or is unplugged
    unplugged_while: str = "/nonexistent"  # the camera is missing while this path exists
    stuck_while: str = "/nonexistent"  # a read blocks while this path exists
    opening_while: str = "/nonexistent"  # opening blocks while this path exists
    repeat_count: int = 1  # how many times the camera delivers each exposure
    missing_controls: tuple[str, ...] = ()
    frame_step: int = 1  # the camera drops the frames in between
    ideal_exposure: float = 8000  # the product of exposure time and gain that reproduces the image
    focus: float | None = None  # the lens position of the sharpest image; None for any

    @classmethod
    def from_environment(cls):
        return cls(**json.loads(os.environ["FAKE_CAMERA"]))

    @property
    def is_unplugged(self):
        return Path(self.unplugged_while).exists()

    @property
    def is_opening(self):
        return Path(self.opening_while).exists()

    @property
    def is_stuck(self):
        return Path(self.stuck_while).exists()


class Sensor:
    def __init__(self, scene):
        self._scene = scene
        self._frame_count = 0
        self.set_image(cv2.imread(scene.image_path, cv2.IMREAD_GRAYSCALE))

    def set_image(self, image):
        self._image = image
        self._settings = None

    def expose_image(self, total_exposure, lens_position):
        """Return the scene at `total_exposure`, the product of time and gain, and at `lens_position`."""
        defocus = 0 if self._scene.focus is None else abs(lens_position - self._scene.focus)
        if self._settings != (total_exposure, defocus):
            self._settings = (total_exposure, defocus)
            blurred_image = cv2.GaussianBlur(self._image, (0, 0), 0.3 + 2 * defocus)
            brightness = (total_exposure / self._scene.ideal_exposure) ** (1 / 2.2)
            self._exposed_images = [cv2.convertScaleAbs(blurred_image, alpha=brightness, beta=beta) for beta in NOISE]
        if self._scene.fault != "frozen":
            self._frame_count += 1
        return self._exposed_images[self._frame_count // self._scene.repeat_count % len(NOISE)]
