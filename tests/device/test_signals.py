"""Every program that turns the illuminator on, against every signal that stops or ends a process."""

import faulthandler
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from support.images import render_eye_frame
from support.process import wait_until

import irisedge
from irisedge.cli.main import main
from irisedge.hardware.illuminator import Reservation

STOP_SIGNALS = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTOU, signal.SIGTTIN)
FATAL_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL)
COMMAND_OPTIONS = {
    "capture": ["--out", "out", "--timeout", "300"],
    "record": ["--out", "out", "--seconds", "300"],
    "calibrate": [],
    "bench": ["--source", "camera", "--seconds", "300"],
    "serve": [],
}


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def request_capture(directory, port):
    """Return whether the service accepted the request."""
    with suppress(OSError):
        token = (directory / "api.token").read_text().strip()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = Request(f"http://127.0.0.1:{port}/api/captures", b"{}", headers)
        build_opener(ProxyHandler({})).open(request).close()
        return True
    return False


def run_program(program, directory, signal_number):
    """Run `program` as a shell's job, which receives `signal_number` as soon as the illuminator is on."""
    os.setpgid(0, 0)
    os.chdir(directory)
    os.environ["PIN_LOG"] = str(directory / "pins.log")
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in {*STOP_SIGNALS, *FATAL_SIGNALS} - {signal.SIGSTOP, signal.SIGKILL}:
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    turn_on = Reservation.turn_on

    def turn_on_and_signal(reservation):
        turn_on(reservation)
        os.killpg(0, signal_number)

    Reservation.turn_on = turn_on_and_signal
    port = find_free_port()
    max_on_seconds = 1.5 if signal_number in STOP_SIGNALS else 300  # a fatal signal must not rely on the deadline
    config_path = directory / "device.toml"
    config_path.write_text(
        f'[illuminator]\npin = 17\nmax_on_seconds = {max_on_seconds}\nledger = "lamp.json"\n'
        f'[capture]\ntimeout_seconds = 300\n[kiosk]\ncredentials = "."\nport = {port}\n'
    )
    if program == "library":
        irisedge.capture_from_camera(irisedge.load_config(config_path), irisedge.Pipeline())
        sys.exit()
    if program == "serve":
        threading.Thread(target=wait_until, args=[lambda: request_capture(directory, port)], daemon=True).start()
    main([program, "--config", str(config_path), *COMMAND_OPTIONS[program]])


def has_turned_on_and_off(directory):
    log_path = directory / "pins.log"
    return log_path.exists() and [line[-1] for line in log_path.read_text().splitlines()][:3] == ["0", "1", "0"]


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("program", [*COMMAND_OPTIONS, "library"])
def test_illuminator_turns_off_after_each_signal(configure_fake_camera, tmp_path, program):
    configure_fake_camera(render_eye_frame(blur=5))  # never acceptable, so that no capture ends or pulses
    main.get_command(None, "capture" if program == "library" else program)  # forked children then import nothing
    processes = {}
    try:
        for signal_number in (*STOP_SIGNALS, *FATAL_SIGNALS):
            directory = tmp_path / signal_number.name
            directory.mkdir()
            arguments = (program, directory, signal_number)
            processes[directory] = multiprocessing.get_context("fork").Process(target=run_program, args=arguments)
            processes[directory].start()
        with suppress(AssertionError):
            wait_until(lambda: all(map(has_turned_on_and_off, processes)), timeout_seconds=25)
        assert [directory.name for directory in processes if not has_turned_on_and_off(directory)] == []
    finally:
        for process in processes.values():
            process.kill()
            process.join()
