"""Packs of other vector spaces, made by putting a layer behind the real default embedder."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from engine.packs.download import sha256_of
from engine.packs.store import write_pack
from engine.runtime import graph
from stream.scenes import BUILT_IN, DEFAULT_SCENE

DEFAULT_THRESHOLD = BUILT_IN[DEFAULT_SCENE].threshold_for


def wider(dimensions):
    """A matrix into more dimensions. It keeps every cosine, so the calibration still holds."""
    return np.linalg.qr(np.random.default_rng(dimensions).normal(size=(dimensions, 128)))[0].T


def derived_pack(engine, folder, matrix, bias=0, calibrated=True):
    """Writes a pack whose vectors are the engine's times `matrix`, plus `bias`."""
    model = onnx.load(engine.pack.embedder_path)
    graph.make_runnable(model)
    constants = {"matrix": matrix, "bias": np.broadcast_to(bias, matrix.shape[1])}
    for name, array in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(array.astype("f4"), name))
    [output] = model.graph.output
    model.graph.node.append(helper.make_node("Gemm", [output.name, *constants], ["derived"]))
    output.name = "derived"
    output.type.tensor_type.ClearField("shape")
    folder.mkdir()
    onnx.save(model, path := folder / "embedder.onnx")

    base = engine.pack.manifest
    changes = {
        "file": path.name,
        "sha256": sha256_of(path),
        "dimensions": matrix.shape[1],
        "hub": None,
    }
    manifest = base.model_copy(
        update={
            "name": folder.name,
            "embedder": base.embedder.model_copy(update=changes),
            "calibration": base.calibration if calibrated else None,
        }
    )
    write_pack(folder, manifest, {base.detector.file: engine.pack.detector_path})
    return folder
