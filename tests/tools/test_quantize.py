import os
import shutil
from pathlib import Path

import msgspec
import pytest
import torch
from ai_edge_litert.tools import flatbuffer_utils

import irisedge
from irisedge.inference.loader import DEFAULT_MODEL_DIRECTORY
from irisedge.inference.manifest import read_manifest, write_manifest
from irisedge_tools.export import install, workflow
from irisedge_tools.export.convert import convert_to_tflite
from irisedge_tools.training import checkpoints


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory):
    """The shipped sieve, converted."""
    directory = tmp_path_factory.mktemp("work")
    shutil.copy(DEFAULT_MODEL_DIRECTORY / "sieve.pt", directory)
    workflow.convert_model(directory, "sieve", None)
    return directory


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run_quantize(run_tools, output_directory):
    def run_command(*arguments, **options):
        return run_tools("quantize", *arguments, "--out", output_directory, "--examples", 40, **options)

    return run_command


def convert_function(forward):
    task = checkpoints.create_task("gate", 0)
    task.forward = forward
    return convert_to_tflite(task)


def test_quantize_with_edited_threshold_keeps_it_until_reset(run_quantize, work_directory, output_directory):
    assert "copied gate, " in run_quantize(work_directory).stdout
    entries = read_manifest(output_directory)
    edited_entries = {name: msgspec.structs.replace(entry, threshold=0.31) for name, entry in entries.items()}
    write_manifest(output_directory, edited_entries)

    assert "threshold 0.31 kept" in run_quantize(work_directory).stdout
    assert read_manifest(output_directory) == edited_entries
    run_quantize(work_directory, "--reset-thresholds")
    assert read_manifest(output_directory) == edited_entries | {"sieve": entries["sieve"]}


def test_quantize_with_one_inaccurate_model_installs_none(run_quantize, work_directory, output_directory, tmp_path):
    directory = shutil.copytree(work_directory, tmp_path / "work")
    pool = torch.nn.functional.max_pool2d
    brightness_model = convert_function(lambda x: (pool(x[:, None], 2).mean((2, 3)) - 500).sigmoid())
    (directory / "gate.float.tflite").write_bytes(brightness_model)
    result = run_quantize(directory, expected_exit_code=2)
    assert "error: gate scores" in result.stderr
    assert list(output_directory.iterdir()) == []

    run_quantize(directory, "--force")
    assert irisedge.Pipeline(output_directory).hashes["gate"] != irisedge.Pipeline().hashes["gate"]


@pytest.mark.parametrize(
    ("example_count", "int8_accuracy", "expected"),
    [(5000, 95, None), (5000, 90, "loses 9.0 points in int8, more than 5"), (10, 90, None)],
)
def test_quantization_result_fails_for_drift_beyond_chance(example_count, int8_accuracy, expected):
    assert workflow.QuantizationResult(None, example_count, 99, int8_accuracy).failure == expected


def test_quantize_with_file_without_signature_installs_it(run_quantize, work_directory, output_directory, tmp_path):
    run_quantize(work_directory)
    model = flatbuffer_utils.read_model(work_directory / "sieve.float.tflite")
    flatbuffer_utils.strip_strings(model)
    assert model.signatureDefs is None
    path = tmp_path / "exported.tflite"
    flatbuffer_utils.write_model(model, path)

    assert "--model" in run_quantize(path, expected_exit_code=2).stderr
    assert "installed sieve" in run_quantize(path, "--model", "sieve").stdout
    assert not (output_directory / "sieve.pt").exists()  # those weights are not this model's


@pytest.mark.parametrize(
    ("create_model", "expected_message"),
    [
        (lambda: convert_function(lambda x: x.mean(1)), "must take float32"),
        (lambda: convert_function(lambda x: x[:, 0, :1].cos()), "device may lack: COS"),
        ((DEFAULT_MODEL_DIRECTORY / "gate.tflite").read_bytes, "must take float32"),
        (lambda: b"text", "not a model"),
        (lambda: b"", "not a model"),
    ],
    ids=["wrong shape", "unsupported operator", "int8", "text", "empty"],
)
def test_quantize_with_incompatible_model_installs_nothing(
    run_quantize, output_directory, tmp_path, create_model, expected_message
):
    (tmp_path / "gate.float.tflite").write_bytes(create_model())
    assert expected_message in run_quantize(tmp_path, expected_exit_code=2).stderr
    assert not output_directory.exists()


def test_quantize_with_weights_newer_than_float_model_asks_for_convert(run_quantize, work_directory, tmp_path):
    directory = shutil.copytree(work_directory, tmp_path / "work")
    os.utime(directory / "sieve.float.tflite", (0, 0))
    assert "irisedge-tools convert" in run_quantize(directory, expected_exit_code=2).stderr


def test_install_models_in_new_directory_does_not_load_until_complete(tmp_path, monkeypatch):
    models = install.read_model_files(DEFAULT_MODEL_DIRECTORY, list(read_manifest(DEFAULT_MODEL_DIRECTORY)))
    replace_path = Path.replace

    def check_and_replace(path, target):
        with pytest.raises(irisedge.ModelError):
            irisedge.Pipeline(tmp_path)
        return replace_path(path, target)

    monkeypatch.setattr(Path, "replace", check_and_replace)
    install.install_models(tmp_path, models)
    assert irisedge.Pipeline(tmp_path).hashes == irisedge.Pipeline().hashes
