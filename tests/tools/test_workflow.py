import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from support.images import IRIS, render_eye_frame
from support.process import run_cli

import irisedge
from irisedge.inference.loader import DEFAULT_MODEL_DIRECTORY
from irisedge.vision.pipeline import MODEL_SPECS
from irisedge.vision.thumbnail import create_thumbnail
from irisedge_tools.datasets.dataset import open_dataset
from irisedge_tools.export import validation
from irisedge_tools.training import checkpoints, loop
from irisedge_tools.training.examples import generate_examples

MANUAL_PATH = Path(__file__).parents[2] / "docs/training.md"


def test_workflow_without_data_produces_models_that_pipeline_runs(run_tools, tmp_path, pipeline):
    work_directory = tmp_path / "work"
    run_tools("train", "--out", work_directory, "--steps", 2, "--paper-gate")
    run_tools("convert", work_directory)
    result = run_tools("quantize", work_directory, "--out", tmp_path / "models", "--examples", 10, "--force")
    for word in ("drift", "kB", "operators"):
        assert result.stdout.count(word) == len(MODEL_SPECS)

    trained_pipeline = irisedge.Pipeline(tmp_path / "models")
    for name in MODEL_SPECS:
        assert trained_pipeline.hashes[name] != pipeline.hashes[name]
    assert trained_pipeline.models["gate"].variant == "global"
    gray = render_eye_frame()
    float_score = checkpoints.load_checkpoint(work_directory, "gate").predict(create_thumbnail(gray, "global").binary)
    assert trained_pipeline.process(gray).gate.score == pytest.approx(float_score.item(), abs=0.01)


def test_manual_commands_with_one_model_and_paper_scan_produce_working_set(
    run_tools, dataset_path, tmp_path, monkeypatch
):
    extra_options = {
        "train": ["--model", "eyelidnet", "--steps", 2],
        "convert": ["--scan", "paper"],
        "quantize": ["--examples", 40],
    }
    for name in ("my-camera", "my-test-set"):
        (tmp_path / name).symlink_to(dataset_path)
    (tmp_path / "models").symlink_to(DEFAULT_MODEL_DIRECTORY)
    monkeypatch.chdir(tmp_path)
    [script] = re.findall(r"```sh\n(.*?)```", MANUAL_PATH.read_text(), re.DOTALL)
    for line in script.splitlines():
        program, *arguments = shlex.split(line)
        if program == "irisedge-tools":
            run_tools(*arguments, *extra_options.get(arguments[0], []))
        else:
            run_cli(*arguments, program=program, check=True)

    report = json.loads(Path("report/report.json").read_text())
    assert report["compare"]["int8"]["eyes"]["all"]["circles_right"] >= 80
    [eye] = irisedge.Pipeline("my-models").process(render_eye_frame()).eyes
    assert np.polyval(eye.upper_lid, IRIS.x) == pytest.approx(IRIS.y - 0.8 * IRIS.r, abs=8)
    assert 0 < len(eye.key_points) <= 6


def train_locator(dataset_path, seed, step_count):
    task = checkpoints.create_task("locator", seed)
    loop.train_task(task, [open_dataset(dataset_path)], step_count, seed)
    return task


def test_train_task_weights_depend_only_on_seed(dataset_path):
    first, repeated, other = (
        train_locator(dataset_path, seed, step_count=2).state_dict()["layers.1.0.weight"] for seed in (1, 1, 2)
    )
    assert torch.equal(first, repeated)
    assert not torch.equal(first, other)


def test_train_task_from_scratch_learns_to_locate_most_eyes(dataset_path):
    task = train_locator(dataset_path, seed=1, step_count=150)
    examples = generate_examples(task, [open_dataset(dataset_path)], 100, seed=5)
    assert validation.compute_accuracy(task, task.predict, examples) > 50


def test_eyelidnet_single_run_equals_scoring_each_window():
    task = checkpoints.load_checkpoint(DEFAULT_MODEL_DIRECTORY, "eyelidnet")
    width, height = task.input_size
    crops = 40 * torch.randn(2, height, width, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(task.score_crops(crops), task.score_each_window(crops), atol=1e-3)


@pytest.mark.parametrize("name", MODEL_SPECS)
def test_shipped_model_uses_only_portable_int8_operators(name):
    model = (DEFAULT_MODEL_DIRECTORY / f"{name}.tflite").read_bytes()
    validation.check_operators(model)
    validation.check_integer_only(model)
    assert validation.count_operators(model)["CONV_2D"] >= 3


def test_train_with_unreadable_image_prints_one_line(run_tools, dataset_path, tmp_path):
    directory = shutil.copytree(dataset_path, tmp_path / "copy")
    (directory / "good/frame1.png").write_bytes(b"")
    result = run_tools("train", directory, "--out", tmp_path / "work", expected_exit_code=2)
    assert result.stderr == f"error: {directory}/good/frame1.png: the file is empty\n"


def test_train_with_face_among_good_frames_ignores_it(run_tools, face_dataset_path, tmp_path):
    result = run_tools("train", face_dataset_path, "--model", "sieve", "--steps", 1, "--out", tmp_path)
    assert "ignoring 1 frames of faces" in result.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], (loop.FINE_TUNING_STEPS, 0, loop.FINE_TUNING_RATE)),
        (["--learning-rate", 0.005], (checkpoints.TASKS["sieve"].step_count, 0, 0.005)),
    ],
    ids=["fine-tune", "continue"],
)
def test_train_from_weights_selects_schedule_by_learning_rate(run_tools, tmp_path, monkeypatch, options, expected):
    schedules = []
    monkeypatch.setattr(loop, "train_task", lambda task, datasets, *schedule: schedules.append(schedule))
    run_tools("train", "--from", DEFAULT_MODEL_DIRECTORY, "--model", "sieve", "--out", tmp_path, *options)
    assert schedules == [expected]


@pytest.mark.parametrize("name", ["refiner", "eyelidnet"])
def test_compute_loss_mirrors_targets_with_inputs(name):
    task = checkpoints.load_checkpoint(DEFAULT_MODEL_DIRECTORY, name)
    inputs, targets = (torch.from_numpy(array).float() for array in generate_examples(task, [], 200, seed=0))
    torch.manual_seed(0)
    losses = {task.compute_loss(inputs, targets)[0].item() for _ in range(6)}
    assert len(losses) == 2
    assert max(losses) < 1.2 * min(losses)
