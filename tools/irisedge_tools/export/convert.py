"""Convert a PyTorch network to a float TFLite model."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from warnings import catch_warnings

import torch

from irisedge.inference.runtime import suppress_native_stderr
from irisedge_tools.training.task import Task


def convert_to_tflite(task: Task) -> bytes:
    width, height = task.input_size
    with suppress_output(), tempfile.TemporaryDirectory() as temporary_directory:
        import litert_torch  # takes seconds, and only this step needs it

        model_path = Path(temporary_directory) / "model.tflite"
        litert_torch.convert(task.eval(), (torch.zeros(1, height, width),)).export(str(model_path))
        return model_path.read_bytes()


@contextlib.contextmanager
def suppress_output() -> Iterator[None]:
    """Discard standard output, standard error and warnings: the converter and the quantizer log every pass."""
    with suppress_native_stderr(), contextlib.redirect_stdout(io.StringIO()), catch_warnings(action="ignore"):
        yield
