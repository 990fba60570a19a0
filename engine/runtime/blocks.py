"""Rewrites that fit a graph to the CPU's blocked layout, and keep its results.

ONNX Runtime's fast convolutions work on blocks of up to 16 channels. A layer with an odd number of
channels leaves that layout, and one with few channels pays for a whole block.
"""

from collections import defaultdict
from itertools import chain

import numpy as np
import onnx
from onnx import NodeProto, helper

from engine.runtime.graph import Weights, attributes_of, readers_of, rebuild, weights_of

BLOCK = 16
SIZES_AS_INPUT_FROM = 13
"""The operator set from which Split takes its sizes as an input."""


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


def join_branches(model: onnx.ModelProto) -> None:
    """Runs as one the branches that read one tensor through a full and a depthwise convolution.

    A detector's heads are such branches, with 1 to 10 channels each.
    """
    graph = model.graph
    weights, readers = weights_of(graph), readers_of(graph)
    branches = defaultdict(list)
    for full in graph.node:
        depthwise = _only_reader(full, readers)
        if depthwise and _groups(full, weights) == 1 and len(full.input) == 3:
            channels = len(weights[full.input[1]])
            if _works_by_channel(depthwise, channels, weights) and len(depthwise.input) == 3:
                shapes = [_shape_of(node, weights) for node in (full, depthwise)]
                branches[full.input[0], *shapes].append((full, depthwise))

    opset = max(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    replacements: dict[str, list[NodeProto]] = {}
    for alike in branches.values():
        if len(alike) > 1:
            replacements |= {node.output[0]: [] for node in chain(*alike)}
            replacements[alike[0][0].output[0]] = _joined(alike, weights, opset)
    nodes = [new for node in graph.node for new in replacements.get(node.output[0], [node])]
    rebuild(graph, nodes, weights)


def _joined(
    branches: list[tuple[NodeProto, NodeProto]], weights: Weights, opset: int
) -> list[NodeProto]:
    """Two convolutions with all the branches' channels, and a slice of their result for each."""
    source, nodes = branches[0][0].input[0], []
    for layers in zip(*branches, strict=True):
        result = f"{layers[0].output[0]}/joined"
        inputs = [source, f"{result}/kernel", f"{result}/bias"]
        for number in (1, 2):
            weights[inputs[number]] = np.concatenate([weights[n.input[number]] for n in layers])
        nodes.append(helper.make_node("Conv", inputs, [result], **attributes_of(layers[0])))
        source = result
    sizes = [len(weights[full.input[1]]) for full, _ in branches]
    _set_groups(nodes[-1], sum(sizes))
    results = [depthwise.output[0] for _, depthwise in branches]
    if opset < SIZES_AS_INPUT_FROM:
        return [*nodes, helper.make_node("Split", [source], results, axis=1, split=sizes)]
    weights[f"{source}/sizes"] = np.array(sizes, np.int64)
    return [*nodes, helper.make_node("Split", [source, f"{source}/sizes"], results, axis=1)]


def _shape_of(conv: NodeProto, weights: Weights) -> str:
    """All that must be equal for two convolutions to be joined."""
    return repr((attributes_of(conv) | {"group": None}, weights[conv.input[1]].shape[1:]))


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
