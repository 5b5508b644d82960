"""A fake of picamera2 0.3.38 on an IMX708, with the sensor controls and the failure modes of the real library.

An unlisted control raises; a float for an integer control terminates the camera's thread; controls take effect some
frames late; the lens moves gradually; rows are padded; buffers are reused; a stalled camera raises nothing; closing
with a queued job blocks; and a failed initializer leaks a pipe. Frames arrive about ten times as fast as their
timestamps say.
"""

import os
import threading
import time
from collections import deque
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
from fake_sensor import Scene, Sensor

CONTROL_LIMITS = {
    "ExposureTime": (26, 220_417_486, 20_000),
    "AnalogueGain": (1.1228, 16.0, 1.0),
    "FrameDurationLimits": (17_849, 220_535_845, (33_333, 33_333)),
    "NoiseReductionMode": (0, 4, 0),
    "Sharpness": (0.0, 16.0, 1.0),
    "ColourGains": (0.0, 32.0, None),
    "AfMode": (0, 2, 0),
    "LensPosition": (0.0, 15.0, 1.0),
}
DEFAULT_CONTROLS = {"ExposureTime": 20_000, "AnalogueGain": 1.0, "LensPosition": 1.0}
FRAME_DURATION_US = 33_333
ROW_PADDING = 64
MAX_LENS_STEP = 1.5  # diopters per frame
MAX_CLOCK_LAG_NS = 300_000_000

opened_devices = []


class Picamera2:
    _cm = SimpleNamespace(cameras={}, _cms=None)

    @staticmethod
    def global_camera_info():
        scene = Scene.from_environment()
        is_missing = scene.is_unplugged or (scene.fault == "unplugged" and opened_devices)
        return [] if is_missing else [{"Num": 0}]

    @staticmethod
    def load_tuning_file(name):
        if not name.startswith("imx"):
            raise RuntimeError("Tuning file not found")
        return {"file": name}

    def __init__(self, camera_num=0, verbose_console=None, tuning=None):
        self.scene = Scene.from_environment()
        fault = self.scene.fault
        read_descriptor, self.notifyme_w = os.pipe()
        self.notifymeread = os.fdopen(read_descriptor, "rb")
        if camera_num >= len(self.global_camera_info()):
            raise RuntimeError(f"No camera number {camera_num} found")
        if fault == "busy":
            cause = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from cause
        while self.scene.is_opening:
            time.sleep(0.02)
        self.tuning = tuning
        self.camera_properties = {"Model": "imx708_noir"}
        self.camera_controls = {
            name: limits for name, limits in CONTROL_LIMITS.items() if name not in self.scene.missing_controls
        }
        self.allocator = object()
        self.controls = {}
        self.has_crashed = False
        self.is_closed = False
        self._queued_controls = deque(maxlen=3)
        self._frame_count = 0
        self._timestamp_ns = time.monotonic_ns()
        self._lens_position = None
        self._is_buffer_held = False
        self._job = None
        self._will_stall = fault in ("stalls", "unplugged") or (fault == "stalls once" and not opened_devices)
        opened_devices.append(self)

    def create_video_configuration(self, main, lores=None, *, sensor, colour_space, buffer_count, display, encode):
        return {"main": main, "lores": lores, "sensor": sensor, "colour_space": colour_space}

    def configure(self, config):
        self.config = config
        self.sensor = Sensor(self.scene)
        sizes = {name: config[name]["size"] for name in ("main", "lores") if config[name]}
        self.buffers = {
            name: np.zeros((height * 3 // 2, width + ROW_PADDING), np.uint8) for name, (width, height) in sizes.items()
        }

    def camera_configuration(self):
        return self.config

    def set_controls(self, controls):
        for name, value in controls.items():
            if name not in self.camera_controls:
                raise RuntimeError(f"Control {name} is not advertised by libcamera")
            if isinstance(CONTROL_LIMITS[name][0], int) and np.asarray(value).dtype.kind == "f":
                self.has_crashed = True
            self.controls[name] = value

    def start(self):
        self._queued_controls.append(dict(self.controls))

    def capture_request(self, wait):
        assert wait is False
        assert self._job is None, "a second job would queue behind the first"
        self._job = object()
        return self._job

    def wait(self, job, timeout):
        assert job is self._job
        while self.scene.is_stuck:
            time.sleep(0.02)
        has_stalled = self._will_stall and self._frame_count >= self.scene.frames
        if self.has_crashed or self._is_buffer_held or self.scene.is_unplugged or has_stalled:
            time.sleep(timeout)
            raise TimeoutError
        self._job = None
        self._is_buffer_held = True
        self._frame_count += 1
        self._queued_controls.append(dict(self.controls))
        return self._complete_request(DEFAULT_CONTROLS | self._queued_controls[0])

    def cancel_all_and_flush(self):
        self._job = None

    def close(self):
        if self._job:
            threading.Event().wait()
        self.notifymeread.close()
        os.close(self.notifyme_w)
        self.is_closed = True
        self.buffers = None
        self.sensor = None

    def _complete_request(self, controls):
        time.sleep(0.003)
        controls["LensPosition"] = self._move_lens(controls["LensPosition"])
        image = self.sensor.expose_image(controls["ExposureTime"] * controls["AnalogueGain"], controls["LensPosition"])
        for name, buffer in self.buffers.items():
            width, height = self.config[name]["size"]
            buffer[:height, :width] = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        metadata = {name: controls[name] for name in DEFAULT_CONTROLS if name in self.camera_controls}
        metadata["SensorTimestamp"] = self._advance_clock()
        metadata["FrameDuration"] = FRAME_DURATION_US
        return SimpleNamespace(get_metadata=lambda: metadata, release=self._release_buffers, buffers=self.buffers)

    def _move_lens(self, target):
        if self._lens_position is None:
            self._lens_position = target
        self._lens_position += min(max(target - self._lens_position, -MAX_LENS_STEP), MAX_LENS_STEP)
        return self._lens_position

    def _advance_clock(self):
        self._timestamp_ns += self.scene.frame_step * FRAME_DURATION_US * 1000
        if self._timestamp_ns < time.monotonic_ns() - MAX_CLOCK_LAG_NS:  # the reader has paused
            self._timestamp_ns = time.monotonic_ns()
        return self._timestamp_ns

    def _release_buffers(self):
        self._is_buffer_held = False
        for buffer in self.buffers.values():
            buffer[:] = 0


@contextmanager
def MappedArray(request, stream, write=True):
    yield SimpleNamespace(array=request.buffers[stream])
