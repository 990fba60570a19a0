"""A rewrite that fits a graph to the CPU's blocked layout, and keeps its results.

ONNX Runtime's fast convolutions work on blocks of up to 16 channels. A layer with an odd number of
channels leaves that layout, and takes several times as long.
"""

import numpy as np
import onnx
from onnx import NodeProto, helper

from engine.runtime.graph import Weights, attributes_of, readers_of, rebuild, weights_of

BLOCK = 16


def pad_channels(model: onnx.ModelProto) -> None:
    """Fills up the blocks between two full convolutions with channels that are always zero."""
    graph = model.graph
    weights, readers = weights_of(graph), readers_of(graph)

    def pad(node: NodeProto, number: int, axis: int, extra: int) -> None:
        array = weights[node.input[number]]
        widths = [(0, extra * (each == axis)) for each in range(array.ndim)]
        node.input[number] = f"{node.output[0]}/padded{number}"
        weights[node.input[number]] = np.pad(array, widths)

    for first in graph.node:
        if _groups(first, weights) != 1:
            continue
        channels = len(weights[first.input[1]])
        nodes, last = [first], _only_reader(first, readers)
        while last and _works_by_channel(last, channels, weights):
            nodes.append(last)
            last = _only_reader(last, readers)
        if last is None or _groups(last, weights) != 1 or not (extra := -channels % BLOCK):
            continue
        for node in nodes:
            for number in range(1, len(node.input)):
                pad(node, number, 0, extra)
            if node is not first and node.op_type == "Conv":
                _set_groups(node, channels + extra)
        pad(last, 1, 1, extra)
    del graph.value_info[:]
    rebuild(graph, list(graph.node), weights)


def _only_reader(node: NodeProto, readers: dict[str, list[NodeProto]]) -> NodeProto | None:
    found = readers.get(node.output[0], [])
    return found[0] if len(found) == 1 else None


def _groups(node: NodeProto, weights: Weights) -> int | None:
    """None unless it is a convolution with fixed weights."""
    is_fixed = node.op_type == "Conv" and all(name in weights for name in node.input[1:])
    return attributes_of(node).get("group", 1) if is_fixed else None


def _works_by_channel(node: NodeProto, channels: int, weights: Weights) -> bool:
    if node.op_type == "PRelu":
        return node.input[1] in weights and weights[node.input[1]].shape == (channels, 1, 1)
    return _groups(node, weights) == channels and len(weights[node.input[1]]) == channels


def _set_groups(conv: NodeProto, groups: int) -> None:
    attributes = attributes_of(conv) | {"group": groups}
    del conv.attribute[:]
    conv.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
