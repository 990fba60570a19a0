import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from doorpost.demo.footage import orl_photo
from engine.arrays import normalised
from engine.errors import EngineError
from engine.gpu.batches import FixedBatches, batch_sizes
from engine.loading import Engine
from engine.photos.reading import central_view, read_photo
from engine.runtime import graph
from engine.runtime.preparation import PreparedGraphs
from engine.runtime.session import cpu_session
from engine.settings import EngineSettings


@pytest.fixture(scope="module")
def faces(engine):
    photos = [read_photo(orl_photo(subject, 1)) for subject in range(1, 8)]
    return [central_view(engine.detector, photo).aligned_bgr for photo in photos]


@pytest.fixture(scope="module")
def published_vectors(engine, faces, tmp_path_factory):
    """The faces' vectors from the unchanged file, run by OpenCV, which takes only one input."""
    model, path = onnx.load(engine.pack.embedder_path), tmp_path_factory.mktemp("sface") / "a.onnx"
    del model.graph.input[1:]
    onnx.save(model, path)
    recogniser = cv2.FaceRecognizerSF.create(str(path), "")
    return normalised(np.concatenate([recogniser.feature(face) for face in faces]))


@pytest.mark.parametrize(("precision", "least"), [("float32", 0.9999), ("auto", 0.995)])
def test_the_prepared_embedder_agrees_with_the_published_file(
    engine, faces, published_vectors, precision, least
):
    loaded = Engine.load(engine.pack, EngineSettings(device="cpu", precision=precision))
    assert (loaded.embedder.embed(faces) * published_vectors).sum(axis=1).min() > least


def test_a_face_does_not_depend_on_its_batch(engine, faces):
    assert np.array_equal(engine.embedder.embed(faces)[3], engine.embedder.embed([faces[3]])[0])


@pytest.mark.parametrize(("form", "least"), [("gpu", 0.9999), ("gpu-float16", 0.999)])
def test_the_gpu_graphs_agree_in_padded_and_split_batches(
    engine, faces, published_vectors, form, least
):
    pack = engine.pack
    path = PreparedGraphs(pack.embedder_path, pack.manifest.embedder.sha256, pack.cache_dir).path(
        form
    )
    batches = FixedBatches(lambda: cpu_session(path), batch_sizes(5), (3, 112, 112))
    images = np.stack(faces)[..., ::-1].transpose(0, 3, 1, 2).astype(np.float32)
    assert batches.sizes == [1, 4, 5]
    assert (normalised(batches(images)) * published_vectors).sum(axis=1).min() > least


def test_prelu_is_replaced_for_slopes_of_any_size():
    random = np.random.default_rng(0)
    weights = {
        "slope": np.array([-0.5, 0, 0.25, 1, 1.5, 3], np.float32).reshape(6, 1, 1),
        "kernel": random.normal(size=(4, 3, 3, 3)).astype(np.float32),
    }
    nodes = [
        helper.make_node("PRelu", ["x", "slope"], ["bent"]),
        helper.make_node("Conv", ["bent", "kernel"], ["y"], group=2, pads=[1] * 4),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "g", [x], [y], constants),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    feed = {"x": random.normal(size=(2, 6, 5, 5)).astype(np.float32)}
    before = cpu_session(model.SerializeToString()).run(None, feed)
    graph.replace_prelu(model)
    assert "PRelu" not in {node.op_type for node in model.graph.node}
    after = cpu_session(model.SerializeToString()).run(None, feed)
    np.testing.assert_allclose(after, before, atol=1e-4)


def test_a_rewrite_that_changes_results_is_caught(engine, tmp_path, monkeypatch):
    def spoil(model):
        first = next(tensor for tensor in model.graph.initializer if len(tensor.dims) == 4)
        first.CopyFrom(onnx.numpy_helper.from_array(-numpy_helper.to_array(first), first.name))

    monkeypatch.setattr(graph, "replace_prelu", spoil)
    with pytest.raises(EngineError, match="other results"):
        PreparedGraphs(engine.pack.embedder_path, "0" * 64, tmp_path).path("cpu")


def test_unavailable_cuda_stops_with_the_cause(engine):
    with pytest.raises(EngineError, match=r"GPU cannot be used.*CUDAExecutionProvider"):
        Engine.load(engine.pack, EngineSettings(device="cuda", gpus=(99,)))
