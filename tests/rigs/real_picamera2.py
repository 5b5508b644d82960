"""Captures through the real picamera2. `.ci/camera` runs these on a virtual camera that plays real eyes."""

import gc
import json
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

import cv2
import picamera2
import pytest
from support.fake_device import count_open_descriptors
from support.process import build_command, parse_json_lines, run_cli, wait_until

import irisedge
from irisedge.acquisition.session import open_session
from irisedge.config.hardware import CameraConfig
from irisedge.config.loader import Config
from irisedge.hardware.camera.pi_camera import PiCamera


def test_capture_saves_a_played_image_with_its_timestamp(tmp_path):
    completed_process = run_cli("capture", "--out", tmp_path, "--json")
    [summary] = parse_json_lines(completed_process)
    assert (completed_process.returncode, summary["outcome"]) == (0, "captured")
    [eye] = summary["eyes"]
    saved_image = cv2.imread(eye["image"], cv2.IMREAD_GRAYSCALE)
    played_images = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in Path("/run/frames").iterdir()]
    assert min(cv2.absdiff(saved_image, image).mean() for image in played_images) < 1.5
    assert eye["shutter"]["timestamp_ns"] > 0


def test_capture_reopens_a_camera_that_has_no_free_buffers(pipeline, monkeypatch):
    release_request = picamera2.request.CompletedRequest.release
    held_requests = []
    devices = set()

    def release_unless_first_device(request):
        devices.add(request.picam2)
        if len(devices) == 1:
            held_requests.append(request)
        else:
            release_request(request)

    monkeypatch.setattr(picamera2.request.CompletedRequest, "release", release_unless_first_device)
    capture_result = irisedge.capture_from_camera(Config(), pipeline)
    assert len(devices) == 2
    assert (capture_result.outcome, capture_result.fault) == ("captured", None)


def test_frame_that_outlives_its_camera_leaks_no_descriptors():
    def read_frame_and_close():
        with open_session(Config(), 10) as session:
            return next(session.frames)

    read_frame_and_close()
    initial_count = count_open_descriptors()
    for _ in range(3):
        read_frame_and_close()
    assert count_open_descriptors() <= initial_count


def test_slow_reader_gets_the_newest_frame_and_a_dropped_count():
    with closing(PiCamera(CameraConfig())) as camera:
        camera.open()
        with closing(camera.read_frames(lambda: False)) as frames:
            next(frames)
            time.sleep(0.5)
            assert next(frames).metadata.dropped >= 2


def test_open_on_a_busy_camera_names_another_program():
    with open_session(Config(), 10), pytest.raises(irisedge.HardwareError, match="another program"):
        PiCamera(CameraConfig()).open()


def test_failed_opens_leak_no_descriptors_and_the_camera_opens_afterward():
    def open_missing_camera():
        with pytest.raises(irisedge.HardwareError, match="number 1 was not found"):
            PiCamera(CameraConfig(number=1)).open()

    open_missing_camera()
    initial_count = count_open_descriptors()
    for _ in range(5):
        open_missing_camera()
    assert count_open_descriptors() <= initial_count
    with open_session(Config(), 10) as session:
        assert next(session.frames).gray.shape == (480, 640)


def test_camera_that_appears_later_opens_in_the_same_process(monkeypatch):
    gc.collect()  # an earlier test's camera would keep libcamera's list alive
    monkeypatch.setenv("LIBCAMERA_PIPELINES_MATCH_LIST", "uvcvideo")  # hides the virtual camera
    with pytest.raises(irisedge.HardwareError, match="number 0 was not found"):
        PiCamera(CameraConfig()).open()
    monkeypatch.delenv("LIBCAMERA_PIPELINES_MATCH_LIST")
    with open_session(Config(), 10) as session:
        assert next(session.frames).gray.shape == (480, 640)


def test_record_on_sigterm_completes_its_index(tmp_path):
    command = build_command("record", "--out", tmp_path, "--seconds", 600)
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    wait_until((tmp_path / "frame000003.png").exists)
    process.send_signal(signal.SIGTERM)
    output, _ = process.communicate(timeout=30)
    assert "frames saved" in output
    assert process.returncode == 0
    index = [json.loads(line) for line in (tmp_path / "frames.jsonl").read_text().splitlines()]
    assert len(index) == len(list(tmp_path.glob("*.png")))


def test_bench_on_the_camera_measures_latency_from_the_sensor():
    [report] = parse_json_lines(run_cli("bench", "--source", "camera", "--seconds", 2, "--json"))
    latencies = report["kinds"]["accepted"]["us"]
    assert report["camera"]["frames"] > 2
    assert latencies["sensor to result"]["median"] > latencies["total"]["median"]


def test_face_view_gets_a_lores_image_of_the_same_frame():
    with open_session(Config(capture=irisedge.CaptureConfig(view="face")), 10) as session:
        frame = next(session.frames)
        height, width = frame.low_resolution.shape
        assert frame.low_resolution.size < frame.gray.size
        assert cv2.absdiff(cv2.resize(frame.gray, (width, height)), frame.low_resolution).mean() < 5
