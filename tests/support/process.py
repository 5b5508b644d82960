"""Run the commands, and wait for conditions."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest


def build_command(*arguments, program="irisedge"):
    return [str(Path(sys.executable).with_name(program)), *map(str, arguments)]


def run_cli(*arguments, program="irisedge", **options):
    """Run `program` to completion, and fail the test if it prints a traceback. `options` go to `subprocess.run`."""
    command = build_command(*arguments, program=program)
    completed_process = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert "Traceback" not in completed_process.stderr, completed_process.stderr
    return completed_process


def parse_json_lines(completed_process):
    return [json.loads(line) for line in completed_process.stdout.splitlines()]


def require_or_skip(condition, reason):
    """Skip the test unless an external requirement is met. With IRISEDGE_NO_SKIPS, which CI sets, fail instead."""
    if condition:
        return
    if os.environ.get("IRISEDGE_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def wait_until(condition, timeout_seconds=60):
    """Poll `condition` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout_seconds} s"
        time.sleep(0.02)
    return value
