"""Run a TFLite model. The only module that imports the runtime."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from irisedge.core.arrays import FloatArray, Int8Array
from irisedge.errors import ModelError

try:
    from ai_edge_litert.interpreter import Interpreter
except ModuleNotFoundError:  # LiteRT has no wheel for 32-bit ARM; its predecessor has
    from tflite_runtime.interpreter import Interpreter

Network: TypeAlias = Callable[[Int8Array], FloatArray]

MODULE: str = Interpreter.__module__
_STDERR_LOCK = threading.RLock()


def get_runtime_version() -> tuple[str, str]:
    """Return the distribution name and the version of the runtime in use."""
    package = MODULE.partition(".")[0]
    return package.replace("_", "-"), sys.modules[package].__version__


def open_interpreter(content: bytes) -> Interpreter:
    """Return an interpreter for `content`, the bytes of a TFLite file.

    It uses one thread, which is fastest for models this small and leaves the other cores to the camera.

    Raises:
        ModelError: The runtime cannot load `content`.
    """
    try:
        with suppress_native_stderr():
            interpreter = Interpreter(model_content=content, num_threads=1)
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise ModelError(f"not a model that the runtime can load: {' '.join(str(error).split())}") from None
    return interpreter


@contextmanager
def suppress_native_stderr() -> Iterator[None]:
    """Discard writes to file descriptor 2, where the runtime logs its XNNPACK delegate unconditionally."""
    with _STDERR_LOCK, Path(os.devnull).open("wb") as null_device:
        saved_stderr = os.dup(2)
        os.dup2(null_device.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved_stderr, 2)
            os.close(saved_stderr)


class Int8Network:
    """A full-integer model that takes one int8 image and returns dequantized outputs. It is thread-safe."""

    def __init__(self, content: bytes, input_shape: tuple[int, ...], output_shape: tuple[int, ...]) -> None:
        """Load `content`, and raise ModelError unless its tensors are int8 of `input_shape` and `output_shape`."""
        self._interpreter = open_interpreter(content)
        self._lock = threading.Lock()
        input_tensor = _get_only_tensor("input", self._interpreter.get_input_details(), input_shape)
        output_tensor = _get_only_tensor("output", self._interpreter.get_output_details(), output_shape)
        if (quantization := _get_quantization(input_tensor)) != (1.0, 0):
            raise ModelError(f"its input's scale and zero point must be 1 and 0, but are {quantization}")
        self._input_index = input_tensor["index"]
        self._output_index = output_tensor["index"]
        scale, zero_point = _get_quantization(output_tensor)
        # Indexed by the int8 output itself: negative values count from the end.
        self._dequantization_table = (np.arange(256).astype(np.int8).astype(np.float64) - zero_point) * scale

    def __call__(self, image: Int8Array) -> FloatArray:
        with self._lock:
            self._interpreter.set_tensor(self._input_index, image[None])
            self._interpreter.invoke()
            output: Int8Array = self._interpreter.get_tensor(self._output_index)
        values: FloatArray = self._dequantization_table.take(output[0], mode="wrap")
        return values


def _get_only_tensor(role: str, tensors: list[dict[str, Any]], shape: tuple[int, ...]) -> dict[str, Any]:
    actual = [(np.dtype(tensor["dtype"]).name, tensor["shape"].tolist()) for tensor in tensors]
    if actual != [("int8", [1, *shape])]:
        raise ModelError(f"its {role} must be int8 {[1, *shape]}, but is {actual}")
    return tensors[0]


def _get_quantization(tensor: dict[str, Any]) -> tuple[float, int]:
    """Return the scale and the zero point of `tensor`."""
    parameters = tensor["quantization_parameters"]
    if len(parameters["scales"]) != 1:
        raise ModelError(f"its tensor {tensor['name']!r} must have one scale, but has {len(parameters['scales'])}")
    return parameters["scales"].item(), parameters["zero_points"].item()
