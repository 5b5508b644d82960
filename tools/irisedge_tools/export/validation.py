"""Check a TFLite model's operators, tensors and accuracy. `model` is always the bytes of a TFLite file."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools.flatbuffer_utils import get_builtin_code_from_operator_code

from irisedge.core.arrays import FloatArray, Int8Array
from irisedge.errors import ModelError
from irisedge.inference.loader import TensorShapes
from irisedge.inference.runtime import Network, open_interpreter
from irisedge_tools.training.examples import Examples
from irisedge_tools.training.task import Task

# The builtin operators that LiteRT and tflite-runtime 2.14 both run in int8.
PORTABLE_OPERATORS = {
    "ADD",
    "AVERAGE_POOL_2D",
    "CONCATENATION",
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "FULLY_CONNECTED",
    "LOGISTIC",
    "MAX_POOL_2D",
    "MEAN",
    "MUL",
    "PAD",
    "QUANTIZE",
    "RELU",
    "RESHAPE",
    "SLICE",
    "SOFTMAX",
    "SPACE_TO_DEPTH",
    "STRIDED_SLICE",
    "SUB",
    "TANH",
    "TRANSPOSE",
}
OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
INTEGER_TYPES = (schema.TensorType.INT8, schema.TensorType.INT32)


def count_operators(model: bytes) -> Counter[str]:
    parsed_model = schema.ModelT.InitFromPackedBuf(model)
    codes = [get_builtin_code_from_operator_code(code) for code in parsed_model.operatorCodes]
    names = [OPERATOR_NAMES[code] for code in codes]
    return Counter(names[operator.opcodeIndex] for operator in parsed_model.subgraphs[0].operators)


def check_operators(model: bytes) -> None:
    """Raise ModelError if `model` uses an operator outside PORTABLE_OPERATORS."""
    if unsupported := sorted(set(count_operators(model)) - PORTABLE_OPERATORS):
        raise ModelError(f"uses operators that the device may lack: {', '.join(unsupported)}")


def check_integer_only(model: bytes) -> None:
    """Raise ModelError if `model` has a tensor that is neither int8 nor int32."""
    for tensor in schema.ModelT.InitFromPackedBuf(model).subgraphs[0].tensors:
        if tensor.type not in INTEGER_TYPES:
            raise ModelError(f"is not fully int8: {tensor.name.decode()}")


def match_float_variant(model: bytes, variants: Mapping[str, TensorShapes]) -> str:
    """Return the first of `variants` whose shapes the float tensors of `model` have. Raise ModelError if none."""
    interpreter = open_interpreter(model)
    tensors = interpreter.get_input_details() + interpreter.get_output_details()
    actual = [(np.dtype(tensor["dtype"]).name, tensor["shape"].tolist()) for tensor in tensors]
    for variant, shapes in variants.items():
        if actual == [("float32", [1, *shapes.input]), ("float32", [1, *shapes.output])]:
            return variant
    expected = next(iter(variants.values()))
    raise ModelError(f"must take float32 {[1, *expected.input]} and return {[1, *expected.output]}, but has {actual}")


def load_float_network(model: bytes) -> Network:
    """Return a float `model` with the interface of an int8 one."""
    interpreter = open_interpreter(model)
    inputs = interpreter.get_input_details()
    outputs = interpreter.get_output_details()

    def run_network(image: Int8Array) -> FloatArray:
        interpreter.set_tensor(inputs[0]["index"], image[None].astype(np.float32))
        interpreter.invoke()
        output: FloatArray = interpreter.get_tensor(outputs[0]["index"])[0]
        return output

    return run_network


def compute_accuracy(task: Task, network: Network, examples: Examples) -> float:
    """Return the percentage of `examples` for which `network` is correct by `task`."""
    return 100 * float(np.mean(list(map(task.is_correct, map(network, examples.inputs), examples.targets))))
