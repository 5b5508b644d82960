import pytest

from irisedge.inference.loader import DEFAULT_MODEL_DIRECTORY
from irisedge.inference.runtime import open_interpreter

MODEL_PATHS = sorted(DEFAULT_MODEL_DIRECTORY.rglob("*.tflite"))


@pytest.mark.parametrize("path", MODEL_PATHS, ids=lambda path: str(path.relative_to(DEFAULT_MODEL_DIRECTORY)))
def test_interpreter_delegates_whole_shipped_model_to_xnnpack(path):
    interpreter = open_interpreter(path.read_bytes())
    [delegate] = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
    assert interpreter.get_input_details()[0]["index"] in delegate["inputs"]
    assert list(delegate["outputs"]) == [interpreter.get_output_details()[0]["index"]]
