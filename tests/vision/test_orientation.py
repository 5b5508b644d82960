import json
import shutil

import numpy as np
import pytest
from support.images import render_eye_frame

import irisedge
from irisedge.inference.loader import DEFAULT_MODEL_DIRECTORY


@pytest.mark.parametrize("seed", [0, 1, 3, 5])  # the left eyes of 2 and 4 are at the threshold of the side model
@pytest.mark.parametrize("side", ["left", "right"])
def test_process_with_one_eye_estimates_its_side_and_leaves_side_unknown(pipeline, side, seed):
    [eye] = pipeline.process(render_eye_frame(seed=seed, side=side)).eyes
    assert eye.estimated_side == side
    assert eye.side == "unknown"


def test_process_with_upside_down_eye_fails_rotation_and_abstains(pipeline):
    [eye] = pipeline.process(np.rot90(render_eye_frame(side="left"), 2), use_gate=False).eyes
    assert not eye.quality.acceptable
    assert "rotation" in eye.quality.failed
    assert eye.estimated_side == "unknown"


def test_process_below_the_manifests_threshold_abstains(pipeline):
    models = dict(pipeline.models, orientation=pipeline.models["orientation"]._replace(threshold=1))
    [eye] = irisedge.Pipeline(models).process(render_eye_frame(side="left")).eyes
    assert eye.estimated_side == "unknown"


def test_pipeline_without_orientation_in_the_manifest_uses_the_shipped_model(pipeline, tmp_path):
    directory = shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path / "models")
    manifest = json.loads((directory / "manifest.json").read_text())
    del manifest["models"]["orientation"]
    (directory / "manifest.json").write_text(json.dumps(manifest))
    (directory / "orientation.tflite").unlink()
    assert irisedge.Pipeline(directory).hashes == pipeline.hashes
