"""Rewrites that trade a little precision for speed."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from engine.runtime.graph import Weights, attributes_of, channel_scaling, rebuild, weights_of

RUNTIME_DOMAIN = "com.microsoft"
MIN_PRODUCTS_PER_VALUE = 60
"""A layer is quantised only if it does this many multiplications for each input and output value.
With fewer, converting the values costs as much as integers save."""


def to_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    """Converts the model to half precision. Its inputs and outputs stay float32."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    halved: onnx.ModelProto = convert_float_to_float16(model, keep_io_types=True)
    return halved


def to_int8(model: onnx.ModelProto) -> None:
    """Runs the 1x1 convolutions and dense layers in 8-bit integers. This changes results a little.

    They are most of a mobile network's work. Each input is scaled by its own range as it comes,
    so no sample faces are needed. That range spans the batch, so run one face at a time.
    """
    graph = model.graph
    weights = weights_of(graph)
    nodes = []
    for node in graph.node:
        result = node.output[0]
        if _is_pointwise(node, weights):
            kernel = weights[node.input[1]][:, :, 0, 0]
            pixels, product, planes = (f"{result}/{step}" for step in ("in", "product", "out"))
            # Scaling by one changes no value, but makes ONNX Runtime return to its blocked
            # memory layout in a single step.
            scaling = channel_scaling(planes, result, np.ones(len(kernel), np.float32), weights)
            scaling.input.extend(node.input[2:])
            nodes += [
                helper.make_node("Transpose", node.input[:1], [pixels], perm=[0, 2, 3, 1]),
                _integer_product(pixels, product, kernel, weights),
                helper.make_node("Transpose", [product], [planes], perm=[0, 3, 1, 2]),
                scaling,
            ]
        elif _is_dense(node, weights):
            nodes.append(_integer_product(node.input[0], result, weights[node.input[1]], weights))
            nodes[-1].input.extend(["", *node.input[2:]])
        else:
            nodes.append(node)
    if all(opset.domain != RUNTIME_DOMAIN for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
    rebuild(graph, nodes, weights)


def _is_pointwise(node: onnx.NodeProto, weights: Weights) -> bool:
    if node.op_type != "Conv" or node.input[1] not in weights:
        return False
    attributes = attributes_of(node)
    outputs, inputs, *sides = weights[node.input[1]].shape
    plain = {*attributes.get("strides", [1])} == {1} and not any(attributes.get("pads", []))
    worth_it = inputs * outputs / (inputs + outputs) >= MIN_PRODUCTS_PER_VALUE
    return plain and worth_it and sides == [1, 1] and attributes.get("group", 1) == 1


def _is_dense(node: onnx.NodeProto, weights: Weights) -> bool:
    defaults = {"alpha": 1, "beta": 1, "transA": 0, "transB": 0}
    is_plain = defaults | attributes_of(node) == defaults | {"transB": 1}
    return node.op_type == "Gemm" and is_plain and all(name in weights for name in node.input[1:])


def _integer_product(
    source: str, result: str, matrix: NDArray[Any], weights: Weights
) -> onnx.NodeProto:
    """Multiplies the last axis by `matrix`, which is (outputs, inputs)."""
    scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / 127
    weights[f"{result}/int8"] = np.round(matrix.T / scale).astype(np.int8)
    weights[f"{result}/scale"] = scale.astype(np.float32)
    inputs = [source, f"{result}/int8", f"{result}/scale"]
    return helper.make_node("DynamicQuantizeMatMul", inputs, [result], domain=RUNTIME_DOMAIN)
