"""The rewrites for the CPU's blocked layout change shapes, and no result."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from engine.faces.liveness import INPUT_WH
from engine.runtime import blocks, graph
from engine.runtime.preparation import RECIPE_VERSION, PreparedGraphs
from engine.runtime.session import OneByOne, cpu_session

random = np.random.default_rng(0)
IMAGES = {"x": random.normal(size=(2, 4, 6, 6)).astype(np.float32)}


class Network:
    """Builds a small graph on the input `x`, with random weights."""

    def __init__(self):
        self.nodes, self.weights = [], []

    def add(self, operator, source, *shapes, **attributes):
        result = f"layer{len(self.nodes)}"
        names = [f"{result}/{number}" for number in range(len(shapes))]
        arrays = (random.uniform(-1, 1, shape).astype(np.float32) for shape in shapes)
        self.weights += map(numpy_helper.from_array, arrays, names)
        self.nodes.append(helper.make_node(operator, [source, *names], [result], **attributes))
        return result

    def full(self, source, inputs, outputs):
        return self.add("Conv", source, (outputs, inputs, 1, 1), (outputs,))

    def depthwise(self, source, channels):
        shapes = (channels, 1, 3, 3), (channels,)
        return self.add("Conv", source, *shapes, group=channels, pads=[1] * 4)

    def rewritten(self, rewrite, *outputs):
        """The model after the rewrite, which must have kept its results."""
        x, *ys = (
            helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in ("x", *outputs)
        )
        model = helper.make_model(
            helper.make_graph(self.nodes, "g", [x], ys, self.weights),
            opset_imports=[helper.make_opsetid("", 17)],
            ir_version=8,
        )
        before = cpu_session(model.SerializeToString()).run(None, IMAGES)
        rewrite(model)
        after = cpu_session(model.SerializeToString()).run(None, IMAGES)
        for got, wanted in zip(after, before, strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-4)
        return model


def channels(model):
    """How many channels each convolution gives."""
    weights = graph.weights_of(model.graph)
    return [len(weights[node.input[1]]) for node in model.graph.node if node.op_type == "Conv"]


@pytest.mark.parametrize(("is_read_outside", "width"), [(False, 32), (True, 19)])
def test_channels_are_padded_only_where_nothing_else_sees_them(is_read_outside, width):
    network = Network()
    bent = network.add("PRelu", network.full("x", 4, 19), (19, 1, 1))
    last = network.full(network.depthwise(bent, 19), 19, 5)
    outputs = [last, bent] if is_read_outside else [last]
    assert channels(network.rewritten(blocks.pad_channels, *outputs)) == [width, width, 5]


def test_a_prelu_without_steep_slopes_is_replaced_whatever_reads_it():
    network = Network()
    flat = network.add("Flatten", network.add("PRelu", "x", (4, 1, 1)))
    model = network.rewritten(graph.replace_prelu, flat)
    assert "PRelu" not in {node.op_type for node in model.graph.node}


def test_the_prepared_liveness_models_agree_with_the_published_files(liveness_models):
    images = random.uniform(0, 255, (2, 3, *INPUT_WH)).astype(np.float32)
    for path, prepared in zip(liveness_models.paths, liveness_models.networks, strict=True):
        np.testing.assert_allclose(prepared(images), OneByOne(cpu_session(path))(images), atol=1e-3)


def test_a_cache_file_replaces_that_of_an_earlier_recipe(tmp_path):
    (tmp_path / f"abc-v{RECIPE_VERSION - 1}-cpu.onnx").touch()
    made = PreparedGraphs(tmp_path / "model.onnx", "abc", tmp_path).cached("cpu.onnx", bytes)
    assert list(tmp_path.iterdir()) == [made]
