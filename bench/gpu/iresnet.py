"""An IResNet-50 with random weights: the shape of the usual large ArcFace embedder, for timing."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

STAGES = ((64, 3), (128, 4), (256, 14), (512, 3))
DIMENSIONS = 512


def write_iresnet50(path: Path) -> None:
    random = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []

    def add(kind: str, inputs: list[str], *constants: Any, **attributes: Any) -> str:
        for array in constants:
            weights.append(numpy_helper.from_array(array.astype("f4"), f"w{len(weights)}"))
            inputs = [*inputs, weights[-1].name]
        nodes.append(helper.make_node(kind, inputs, [f"x{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def conv(x: str, before: int, after: int, side: int, stride: int, gain: float = 1) -> str:
        kernel = random.normal(0, gain / (side * before**0.5), (after, before, side, side))
        return add("Conv", [x], kernel, strides=[stride] * 2, pads=[side // 2] * 4)

    def prelu(x: str, width: int) -> str:
        return add("PRelu", [x], np.full((width, 1, 1), 0.25))

    def norm(x: str, width: int) -> str:
        ones, zeros = np.ones(width), np.zeros(width)
        return add("BatchNormalization", [x], ones, zeros, zeros, ones)

    x, before = prelu(conv("images", 3, 64, 3, 1), 64), 64
    for width, blocks in STAGES:
        for stride in (2, *[1] * (blocks - 1)):
            y = prelu(conv(norm(x, before), before, width, 3, 1), width)
            y = conv(y, width, width, 3, stride, gain=0.3)
            x = add("Add", [y, conv(x, before, width, 1, 2) if stride > 1 else x])
            before = width
    dense = random.normal(0, 0.01, (DIMENSIONS, before * 7 * 7))
    x = add("Gemm", [add("Flatten", [norm(x, before)])], dense, transB=1)

    images = helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 112, 112])
    vectors = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, DIMENSIONS])
    graph = helper.make_graph(nodes, "iresnet50", [images], [vectors], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
