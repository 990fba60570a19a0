"""Rewrites of ONNX graphs that keep their results. Each changes its argument in place."""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Weights = dict[str, NDArray[Any]]

# Dividing by (1 - slope) loses float32 precision as the slope nears 1.
MIN_PRELU_GAIN = 1e-3


def make_runnable(model: onnx.ModelProto) -> None:
    """Turns block-quantised weights into floats, which ONNX Runtime needs to load them."""
    graph = model.graph
    weights = _weights(graph)
    # Some files still list their weights as inputs, even weights that nothing reads any more.
    fed = {name for node in graph.node for name in node.input} - weights.keys()
    inputs = [value for value in graph.input if value.name in fed]
    del graph.input[:]
    graph.input.extend(inputs)

    nodes = []
    for node in graph.node:
        constant = all(name in weights for name in node.input)
        attributes = _attributes(node)
        if node.op_type == "Constant" and "value" in attributes:
            weights[node.output[0]] = numpy_helper.to_array(attributes["value"])
        elif node.op_type == "DequantizeLinear" and constant and attributes.get("block_size"):
            weights[node.output[0]] = _dequantised(node, weights)
        elif node.op_type == "Reshape" and constant and weights[node.input[1]].all():
            weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
        else:
            nodes.append(node)
    _rebuild(graph, nodes, weights)


def free_axes(model: onnx.ModelProto, *, image_size: bool) -> None:
    """Lets the graph take any batch size and, with `image_size`, any height and width."""
    graph = model.graph
    dims = graph.input[0].type.tensor_type.shape.dim
    dims[0].dim_param = "batch"
    if image_size:
        dims[2].dim_param, dims[3].dim_param = "height", "width"
    del graph.value_info[:]
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")

    weights = _weights(graph)
    for node in graph.node:
        shape = weights.get(node.input[1]) if node.op_type == "Reshape" else None
        if shape is not None and shape[0] == 1 and node.input[0] not in weights:
            # A 0 in a Reshape copies that axis from the input.
            node.input[1] = f"{node.output[0]}/shape"
            weights[node.input[1]] = np.array([0, *shape[1:]], np.int64)
            del node.attribute[:]
    _rebuild(graph, list(graph.node), weights)


def replace_prelu(model: onnx.ModelProto) -> None:
    """Halves the CPU time of networks whose PRelu nodes sit between convolutions.

    PRelu makes ONNX Runtime leave its blocked memory layout and enter it again. But
    PRelu(x) = (1 - a) (Relu(x) + x a / (1 - a)), where the product is a depthwise convolution
    and the factor (1 - a) moves into the weights of the convolution that follows.
    """
    graph = model.graph
    weights = _weights(graph)
    outputs = {output.name for output in graph.output}
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)

    nodes = []
    for node in graph.node:
        result = node.output[0]
        slope = weights.get(node.input[1]) if node.op_type == "PRelu" else None
        if slope is None or result in outputs or not _can_fold(slope, readers[result], weights):
            nodes.append(node)
            continue
        gain = 1 - slope.ravel()
        for conv in readers[result]:
            _scale_input_channels(conv, gain, weights)
        source, leak = node.input[0], f"{result}/leak"
        weights[f"{leak}/weight"] = (slope.ravel() / gain).reshape(-1, 1, 1, 1)
        nodes += [
            helper.make_node("Relu", [source], [f"{result}/relu"]),
            helper.make_node(
                "Conv", [source, f"{leak}/weight"], [leak], group=gain.size, kernel_shape=[1, 1]
            ),
            helper.make_node("Add", [leak, f"{result}/relu"], [result]),
        ]
    _rebuild(graph, nodes, weights)


def _can_fold(slope: NDArray[Any], readers: list[onnx.NodeProto], weights: Weights) -> bool:
    per_channel = slope.size > 1 and slope.shape[-3:] == (slope.size, 1, 1)
    into_convs = all(node.op_type == "Conv" and node.input[1] in weights for node in readers)
    return per_channel and into_convs and bool(np.abs(1 - slope).min() > MIN_PRELU_GAIN)


def _scale_input_channels(conv: onnx.NodeProto, gain: NDArray[Any], weights: Weights) -> None:
    kernel = weights[conv.input[1]]
    groups = _attributes(conv).get("group", 1)
    grouped = kernel.reshape(groups, -1, *kernel.shape[1:])
    conv.input[1] = f"{conv.output[0]}/weight"
    weights[conv.input[1]] = (grouped * gain.reshape(groups, 1, -1, 1, 1)).reshape(kernel.shape)


def _dequantised(node: onnx.NodeProto, weights: Weights) -> NDArray[Any]:
    attributes = _attributes(node)
    axis = attributes.get("axis", 1)
    values, scale, *zero_point = (weights[name] for name in node.input)
    block = np.arange(values.shape[axis]) // attributes["block_size"]
    centred = values.astype(np.float32)
    if zero_point:
        centred -= zero_point[0].take(block, axis)
    return np.asarray(centred * scale.take(block, axis))


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def _weights(graph: onnx.GraphProto) -> Weights:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def _rebuild(graph: onnx.GraphProto, nodes: list[onnx.NodeProto], weights: Weights) -> None:
    used = {name for node in nodes for name in node.input}
    del graph.node[:]
    graph.node.extend(nodes)
    del graph.initializer[:]
    graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in weights.items() if name in used
    )
