"""The commands keep their released options, exit statuses and JSON keys."""

import json
import re
from importlib.metadata import entry_points
from pathlib import Path

import click
import pytest
from support.process import parse_json_lines, run_cli

RELEASED_COMMANDS = json.loads((Path(__file__).parent / "released/commands.json").read_bytes())
CAMERA_RECORD = "records/20270107T165020Z-d00ffce8c78e"


def find_command(command_line):
    program, *names = command_line.split()
    command = entry_points(group="console_scripts")[program].load()
    for name in names:
        command = command.get_command(click.Context(command), name)
    return command


@pytest.mark.parametrize("command_line", RELEASED_COMMANDS)
def test_command_keeps_released_options_and_choices(command_line):
    parameter_types = {option: param.type for param in find_command(command_line).params for option in param.opts}
    assert RELEASED_COMMANDS[command_line].keys() - parameter_types.keys() == set()
    for option, choices in RELEASED_COMMANDS[command_line].items():
        for choice in choices:
            assert str(parameter_types[option].convert(choice, None, None)) == choice


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [
        (["-h"], 0),
        (["capture", "--source", "frames", "--eyes", "both", "--out", "captures"], 1),
        (["capture", "--source", "frames", "--config", "missing.toml"], 2),
        (["capture", "--config", "second-camera.toml", "--out", "captures"], 3),
    ],
)
def test_command_keeps_released_exit_status(workspace, arguments, expected_status):
    (workspace / "second-camera.toml").write_text("[camera]\nnumber = 1")
    assert run_cli(*arguments).returncode == expected_status


def test_inspect_json_keeps_released_keys(workspace, assert_released_keys):
    (workspace / "frames/truncated.png").write_bytes(b"damaged")
    readable, unreadable = parse_json_lines(run_cli("inspect", "frames", "--json"))
    assert_released_keys(readable, "output/inspect.json")
    assert unreadable.keys() >= {"source", "error"}


def test_capture_keeps_released_keys_and_record_files(workspace, assert_released_keys):
    [summary] = parse_json_lines(run_cli("capture", "--out", "captures", "--json"))
    record_path = workspace / summary["record"]
    side = summary["eyes"][0]["side"]
    assert_released_keys(summary, "output/capture.json")
    assert_released_keys(json.loads((record_path / "record.json").read_bytes()), f"{CAMERA_RECORD}/record.json")
    assert re.fullmatch(r"\d{8}T\d{6}Z-[0-9a-f]{12}", record_path.name)
    assert {path.name for path in record_path.iterdir()} >= {f"{side}.png", f"{side}-mask.png", "SHA256SUMS"}


def test_doctor_json_keeps_released_keys(workspace, assert_released_keys):
    [checks] = parse_json_lines(run_cli("doctor", "--out", "captures", "--json"))
    assert_released_keys(checks, "output/doctor.json")


def test_record_index_keeps_released_keys(workspace, assert_released_keys):
    run_cli("record", "--out", "recording", "--seconds", 0.5, check=True)
    first_line = (workspace / "recording/frames.jsonl").read_text().splitlines()[0]
    assert_released_keys(json.loads(first_line), "output/frames-jsonl.json")


def test_bench_keeps_released_keys_and_compares_with_released_json(workspace):
    [report] = parse_json_lines(run_cli("bench", "--seconds", 0.3, "--compare", "bench.json", "--json"))
    released_report = json.loads((workspace / "bench.json").read_bytes())
    assert report.keys() >= released_report.keys()
    assert report["machine"].keys() >= released_report["machine"].keys()
    assert report["start_up"].keys() >= released_report["start_up"].keys()
    assert report["kinds"]["accepted"]["us"].keys() >= released_report["kinds"]["accepted"]["us"].keys()
    for name, workload in released_report["kinds"].items():
        assert report["kinds"][name].keys() >= workload.keys()
        assert report["kinds"][name]["us"]["total"].keys() >= {"median", "p95", "p99", "change_percent"}
