import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper

from engine.errors import EngineError
from engine.gpu.detection import batched_graph
from engine.runtime.preparation import PreparedGraphs
from engine.runtime.session import cpu_session
from train.onnx_import import ImportedGraph
from train.plain_graph import Node, PlainGraph


def assert_runs_as_in_onnx_runtime(path, images):
    session = cpu_session(path)
    [expected] = session.run(None, {session.get_inputs()[0].name: images})
    with torch.no_grad():
        found = ImportedGraph(PlainGraph.read(path)).eval()(torch.from_numpy(images))
    np.testing.assert_allclose(found, expected.reshape(len(images), -1), atol=1e-3)


@pytest.mark.parametrize(
    "attributes",
    [{"ceil_mode": 1}, {"pads": [1, 1, 1, 1]}, {"pads": [0, 0, 1, 1], "count_include_pad": 1}],
)
def test_average_pooling_at_the_edges(tmp_path, attributes):
    node = helper.make_node(
        "AveragePool", ["x"], ["y"], kernel_shape=[2, 2], strides=[2, 2], **attributes
    )
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 2, 5, 7])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph, opsets = helper.make_graph([node], "g", [x], [y]), [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), tmp_path / "a.onnx")
    images = np.random.default_rng(0).random((1, 2, 5, 7), np.float32)
    assert_runs_as_in_onnx_runtime(tmp_path / "a.onnx", images)


def test_scrfd_which_computes_its_own_shapes(outside, tmp_path):
    graphs = PreparedGraphs(outside("DOORPOST_MODELS_DIR", "scrfd_2.5g_bnkps.onnx"), "0", tmp_path)
    (path := tmp_path / "a.onnx").write_bytes(batched_graph(graphs.path("detector"), "scrfd"))
    images = np.random.default_rng(0).integers(0, 256, (2, 64, 96, 3), np.uint8)
    assert_runs_as_in_onnx_runtime(path, images)


def test_an_operator_in_a_mode_that_it_would_get_wrong_is_refused():
    graph = PlainGraph("x", "y", [Node("Resize", ["x"], {"mode": "linear"}, "y")], {})
    with pytest.raises(EngineError, match="uses Resize"):
        ImportedGraph(graph)
