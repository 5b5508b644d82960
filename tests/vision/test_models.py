import hashlib
import json
import shutil

import pytest
from support.images import render_cut_off_frame

import irisedge
from irisedge.inference.loader import DEFAULT_MODEL_DIRECTORY


@pytest.fixture
def models(tmp_path):
    return shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path / "models")


def edit_gate_entry(models, **changes):
    manifest = json.loads((models / "manifest.json").read_text())
    manifest["models"]["gate"] |= changes
    (models / "manifest.json").write_text(json.dumps(manifest))


def replace_gate(models, content):
    (models / "gate.tflite").write_bytes(content)
    edit_gate_entry(models, sha256=hashlib.sha256(content).hexdigest())


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda m: (m / "gate.tflite").write_bytes((m / "gate.tflite").read_bytes()[:-1]), "gate.tflite: corrupt"),
        (lambda m: (m / "refiner.tflite").unlink(), "refiner.tflite: No such file"),
        (lambda m: (m / "manifest.json").unlink(), "manifest.json: No such file"),
        (lambda m: (m / "manifest.json").write_text("[]"), "manifest.json: invalid manifest"),
        (lambda m: (m / "manifest.json").write_text('{"format": 9}'), "has format 9"),
        (lambda m: edit_gate_entry(m, input=[60, 80]), r"input is \[60, 80\]"),
        (lambda m: edit_gate_entry(m, threshold="high"), "got `str`.*threshold"),
        (lambda m: edit_gate_entry(m, variant="other"), "variant is 'other'"),
        (lambda m: replace_gate(m, b"not a model at all"), "not a model"),
        (lambda m: replace_gate(m, (m / "refiner.tflite").read_bytes()), r"input must be int8 \[1, 30, 40\]"),
    ],
)
def test_pipeline_with_corrupt_or_mismatched_model_raises_model_error(models, corrupt, message):
    corrupt(models)
    with pytest.raises(irisedge.ModelError, match=message):
        irisedge.Pipeline(models)


def test_gate_with_zero_threshold_in_manifest_accepts_cut_off_iris(models):
    assert not irisedge.Pipeline(models).process(render_cut_off_frame()).gate.accepted
    edit_gate_entry(models, threshold=0)
    assert irisedge.Pipeline(models).process(render_cut_off_frame()).gate.accepted
