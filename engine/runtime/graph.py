"""Rewrites of ONNX graphs that keep their results. Each changes its argument in place."""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Weights = dict[str, NDArray[Any]]


def make_runnable(model: onnx.ModelProto) -> None:
    """Turns block-quantised weights into floats, which ONNX Runtime needs to load them."""
    graph = model.graph
    weights = weights_of(graph)
    # Some files still list their weights as inputs, even weights that nothing reads any more.
    fed = {name for node in graph.node for name in node.input} - weights.keys()
    inputs = [value for value in graph.input if value.name in fed]
    del graph.input[:]
    graph.input.extend(inputs)

    nodes = []
    for node in graph.node:
        constant = all(name in weights for name in node.input)
        attributes = attributes_of(node)
        if node.op_type == "Constant" and "value" in attributes:
            weights[node.output[0]] = numpy_helper.to_array(attributes["value"])
        elif node.op_type == "DequantizeLinear" and constant and attributes.get("block_size"):
            weights[node.output[0]] = _dequantised(node, weights)
        elif node.op_type == "Reshape" and constant and weights[node.input[1]].all():
            weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
        else:
            nodes.append(node)
    rebuild(graph, nodes, weights)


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

    weights = weights_of(graph)
    for node in graph.node:
        shape = weights.get(node.input[1]) if node.op_type == "Reshape" else None
        if shape is not None and shape[0] == 1 and node.input[0] not in weights:
            # A 0 in a Reshape copies that axis from the input.
            node.input[1] = f"{node.output[0]}/shape"
            weights[node.input[1]] = np.array([0, *shape[1:]], np.int64)
            del node.attribute[:]
    rebuild(graph, list(graph.node), weights)


def replace_prelu(model: onnx.ModelProto) -> None:
    """Halves the CPU time of networks whose PRelu nodes sit between convolutions.

    PRelu makes ONNX Runtime leave its blocked memory layout and enter it again. But with s the
    sign of 1 - a, PRelu(x) = s (Relu(|1 - a| x) + s a x), where both products are depthwise
    convolutions, and s, if it is ever negative, moves into the weights of the convolutions that
    follow. Values keep their size, so the result can still be quantised.
    """
    graph = model.graph
    weights, readers = weights_of(graph), readers_of(graph)
    nodes = []
    for node in graph.node:
        result = node.output[0]
        slope = weights.get(node.input[1]) if node.op_type == "PRelu" else None
        if slope is None or not _can_replace(slope, readers[result], weights):
            nodes.append(node)
            continue
        slope = slope.ravel()
        sign = np.where(slope > 1, -1, 1).astype(slope.dtype)
        for conv in readers[result] if (sign < 0).any() else ():
            _scale_input_channels(conv, sign, weights)
        source, steep, leak = node.input[0], f"{result}/steep", f"{result}/leak"
        nodes += [
            channel_scaling(source, steep, np.abs(1 - slope), weights),
            helper.make_node("Relu", [steep], [f"{result}/relu"]),
            channel_scaling(source, leak, sign * slope, weights),
            helper.make_node("Add", [leak, f"{result}/relu"], [result]),
        ]
    rebuild(graph, nodes, weights)


def channel_scaling(
    source: str, result: str, factors: NDArray[Any], weights: Weights
) -> onnx.NodeProto:
    """A depthwise convolution that multiplies each channel by a factor. Adds to `weights`."""
    weights[f"{result}/factors"] = factors.reshape(-1, 1, 1, 1)
    inputs = [source, f"{result}/factors"]
    return helper.make_node("Conv", inputs, [result], group=factors.size, kernel_shape=[1, 1])


def _can_replace(slope: NDArray[Any], readers: list[onnx.NodeProto], weights: Weights) -> bool:
    per_channel = slope.size > 1 and slope.shape[-3:] == (slope.size, 1, 1)
    can_fold = all(n.op_type == "Conv" and n.input[1] in weights for n in readers)
    # In a model that came quantised, the least change of rounding would tip values by a whole step.
    is_rounded = any(n.op_type == "QuantizeLinear" for n in readers)
    return per_channel and (can_fold or bool(slope.max() <= 1 and not is_rounded))


def _scale_input_channels(conv: onnx.NodeProto, gain: NDArray[Any], weights: Weights) -> None:
    kernel = weights[conv.input[1]]
    groups = attributes_of(conv).get("group", 1)
    grouped = kernel.reshape(groups, -1, *kernel.shape[1:])
    conv.input[1] = f"{conv.output[0]}/weight"
    weights[conv.input[1]] = (grouped * gain.reshape(groups, 1, -1, 1, 1)).reshape(kernel.shape)


def _dequantised(node: onnx.NodeProto, weights: Weights) -> NDArray[Any]:
    attributes = attributes_of(node)
    axis = attributes.get("axis", 1)
    values, scale, *zero_point = (weights[name] for name in node.input)
    block = np.arange(values.shape[axis]) // attributes["block_size"]
    centred = values.astype(np.float32)
    if zero_point:
        centred -= zero_point[0].take(block, axis)
    return np.asarray(centred * scale.take(block, axis))


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def readers_of(graph: onnx.GraphProto) -> dict[str, list[onnx.NodeProto]]:
    """The nodes that read each tensor. A node without an operator stands for the graph's caller."""
    readers = defaultdict(list, {output.name: [onnx.NodeProto()] for output in graph.output})
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    return readers


def weights_of(graph: onnx.GraphProto) -> Weights:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def rebuild(graph: onnx.GraphProto, nodes: list[onnx.NodeProto], weights: Weights) -> None:
    """Replaces the graph's nodes and weights, and leaves out weights that no node reads."""
    used = {name for node in nodes for name in node.input}
    del graph.node[:]
    graph.node.extend(nodes)
    del graph.initializer[:]
    graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in weights.items() if name in used
    )
