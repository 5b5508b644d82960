import hashlib
import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from support.images import render_empty_frame, render_eye_frame, write_frames
from support.process import parse_json_lines, run_cli

from irisedge.cli.main import main
from irisedge.diagnostics.benchmark import start_up
from irisedge.inference.loader import DEFAULT_MODEL_DIRECTORY

RELEASED_REPORT_PATH = Path(__file__).parents[1] / "contract/released/bench.json"


@pytest.fixture(scope="module")
def rendered_report():
    [report] = parse_json_lines(run_cli("bench", "--seconds", 0.1, "--json"))
    return report


@pytest.fixture
def save_run(rendered_report, tmp_path):
    """Return a function that saves a copy of `rendered_report` with `machine` fields and its medians scaled."""

    def save(name, scale=1, benchmark_input=None, **machine):
        report = json.loads(json.dumps(rendered_report))
        report["machine"] |= {"load": 0.1} | machine
        report["input"] = benchmark_input or report["input"]
        for workload in report["kinds"].values():
            workload["us"]["total"]["median"] *= scale
        (tmp_path / name).write_text(json.dumps(report))
        return tmp_path / name

    return save


@pytest.fixture
def frame_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(start_up, "RUN_COUNT", 1)
    return write_frames(tmp_path / "frames", [render_empty_frame(), render_eye_frame()])


def run_bench(*arguments):
    return CliRunner(catch_exceptions=False).invoke(main, ["bench", *map(str, arguments)])


def test_bench_without_input_reports_each_stage_of_rendered_frames(rendered_report):
    stages = {name: set(workload["us"]) for name, workload in rendered_report["kinds"].items()}
    assert stages["accepted"] >= {"total", "gate", "circles", "eyelids", "quality"}
    assert stages["two eyes tracked, 4608x2592"] >= {"total", "gate", "circles"}
    assert stages["rejected"] == {"total", "gate"}
    assert "find" in stages["nobody, 2304x1296"]
    assert rendered_report["start_up"]["peak_memory_mb"] > 20


def test_bench_json_records_conditions(rendered_report):
    machine = rendered_report["machine"]
    assert machine["cpu"]
    assert machine["governor"]
    assert machine["load"] >= 0
    assert "OpenCV" in machine["versions"]
    gate_hash = hashlib.sha256((DEFAULT_MODEL_DIRECTORY / "gate.tflite").read_bytes()).hexdigest()
    assert rendered_report["models"]["gate"] == gate_hash
    assert abs(datetime.now(UTC) - datetime.fromisoformat(rendered_report["date"])) < timedelta(hours=1)


def test_bench_capture_latency_includes_waiting_for_frames(rendered_report):
    capture = rendered_report["capture"]
    assert capture["outcome"] == "captured"
    assert capture["frames"] > 1
    assert capture["first_eye_to_record_ms"] > capture["save_ms"] > 0


def test_bench_of_files_against_rendered_baseline_warns_and_shows_no_change(save_run, frame_directory):
    result = run_bench(frame_directory, "--seconds", 0.1, "--compare", save_run("before.json"))
    assert result.exit_code == 0
    assert "warning: the runs timed different inputs: files (2 frames" in result.stderr
    assert not [line for line in result.stdout.splitlines() if line.endswith("%")]
    assert "from the first eye to the saved record" in result.stdout


def test_bench_with_failing_subprocess_reports_error_and_no_start_up(frame_directory, monkeypatch):
    monkeypatch.setattr(start_up, "render_demo_frame", lambda index: (render_empty_frame(), None))
    result = run_bench(frame_directory, "--seconds", 0.1, "--json")
    assert result.exit_code == 1
    assert "start-up was not timed: its process exited with 1" in result.stderr
    assert json.loads(result.stdout)["start_up"] is None


def test_bench_of_two_saved_runs_shows_change(save_run):
    result = run_bench(save_run("after.json", 1.5), "--compare", save_run("before.json"))
    accepted_row = result.stdout.splitlines()[1]
    assert accepted_row.startswith("accepted")
    assert accepted_row.endswith("+50 %")
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("difference", "warning"),
    [
        ({"governor": "powersave"}, "differ in governor: powersave against"),
        ({"cpu": "Cortex-A53"}, "differ in cpu"),
        ({"load": 3.5}, "load average was 3.5"),
    ],
)
def test_bench_compare_under_different_conditions_warns(save_run, difference, warning):
    result = run_bench(save_run("after.json", **difference), "--compare", save_run("before.json"))
    assert warning in result.stderr
    assert "+0 %" in result.stdout


def test_bench_compare_of_different_files_shows_no_change(save_run):
    after = save_run("after.json", benchmark_input={"kind": "files", "view": "eye", "description": "set a"})
    before = save_run("before.json", benchmark_input={"kind": "files", "view": "eye", "description": "set b"})
    result = run_bench(after, "--compare", before, "--json")
    assert "different inputs" in result.stderr
    assert "change_percent" not in result.stdout


def test_bench_of_several_saved_runs_prints_markdown_and_saves_chart(save_run, tmp_path):
    released_path = shutil.copy(RELEASED_REPORT_PATH, tmp_path)
    paths = [save_run("a.json", board="Pi 4 | $a_$"), save_run("b.json", board="Pi 5"), released_path]
    result = run_bench(*paths, "--chart", tmp_path / "chart.svg")
    header, _, accepted_row, *other_rows = result.stdout.splitlines()
    assert header.endswith(r"| Pi 4 \| $a_$ | Pi 5 | x86_64 |")
    released_total = json.loads(RELEASED_REPORT_PATH.read_bytes())["kinds"]["accepted"]["us"]["total"]
    assert accepted_row.endswith(f"| {released_total['median']:,.0f} ({released_total['p95']:,.0f}) |")
    assert "| load | 0.10 | 0.10 | - |" in other_rows
    assert ElementTree.parse(tmp_path / "chart.svg").getroot().tag.endswith("svg")
    assert "Pi 5" in (tmp_path / "chart.svg").read_text()


def test_bench_of_runs_on_same_board_labels_them_by_path(save_run):
    header = run_bench(save_run("a.json", board="Pi 5"), save_run("b.json", board="Pi 5")).stdout.splitlines()[0]
    assert "a.json) | Pi 5 (" in header


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--compare", "a.png"], "not the output"),
        (["a.json"], "not the output"),
        (["a.png"], "no frame"),
        (["a.json", "a.png"], "not both"),
        (["--chart", "chart.txt"], "must end in"),
        (["--source", "demo"], "demo"),
    ],
)
def test_bench_with_invalid_input_names_cause(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "a.json"):
        Path(name).write_text("[]")
    result = run_bench(*arguments)
    assert result.exit_code == 2
    assert cause in result.stderr
