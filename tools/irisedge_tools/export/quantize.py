"""Quantize a float TFLite model to a full-integer one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import calibrator, quantizer, recipe, recipe_manager
from ai_edge_quantizer.utils import qsv_utils

from irisedge.core.arrays import Int8Array
from irisedge.inference.runtime import open_interpreter
from irisedge_tools.export.convert import suppress_output

_SIGNATURE_NAME = "serving_default"
_INPUT_NAME = "image"


def quantize_to_int8(
    float_model: bytes, calibration_images: Sequence[Int8Array], output_limit: float | None = None
) -> bytes:
    """Return `float_model` with per-channel int8 weights and int8 activations.

    Args:
        float_model: The bytes of a float TFLite file.
        calibration_images: Inputs whose minimum and maximum activations set each tensor's range.
        output_limit: If given, the output's range is plus or minus this value instead.
    """
    float_model = _normalize_model(float_model)
    interpreter = open_interpreter(float_model)
    calibration_inputs = [{_INPUT_NAME: image[None].astype(np.float32)} for image in calibration_images]
    with suppress_output():
        manager = recipe_manager.RecipeManager()
        manager.load_quantization_recipe(recipe.static_wi8_ai8())
        # The default update averages each input's extremes, and so clips the rare outputs that matter most.
        model_calibrator = calibrator.Calibrator(float_model, num_threads=1, qsv_update_func=qsv_utils.min_max_update)
        model_calibrator.calibrate({_SIGNATURE_NAME: calibration_inputs}, manager)
        ranges = model_calibrator.get_model_qsvs()
        # With this range the input's scale is 1, so the device passes its bytes unchanged.
        _set_range(ranges, interpreter.get_input_details()[0], -128, 127)
        if output_limit:
            _set_range(ranges, interpreter.get_output_details()[0], -output_limit, output_limit)
        return bytes(quantizer.Quantizer(float_model, recipe.static_wi8_ai8()).quantize(ranges).quantized_model)


def _normalize_model(model: bytes) -> bytes:
    """Return `model` with a known signature and unique tensor names, which the quantizer needs and converters omit."""
    parsed_model = flatbuffer_utils.read_model_from_bytearray(model)
    graph = parsed_model.subgraphs[0]
    for index, tensor in enumerate(graph.tensors):
        tensor.name = f"tensor{index}"
    for code in parsed_model.operatorCodes:
        code.builtinCode = flatbuffer_utils.get_builtin_code_from_operator_code(code)
    inputs = [schema.TensorMapT(_INPUT_NAME, graph.inputs[0])]
    outputs = [schema.TensorMapT("output", graph.outputs[0])]
    parsed_model.signatureDefs = [schema.SignatureDefT(inputs, outputs, _SIGNATURE_NAME)]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(parsed_model))


def _set_range(ranges: dict[str, Any], tensor: dict[str, Any], minimum: float, maximum: float) -> None:
    shape = (1,) * len(tensor["shape"])
    ranges[tensor["name"]] = {"min": np.full(shape, minimum, np.float32), "max": np.full(shape, maximum, np.float32)}
