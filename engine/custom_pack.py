"""Making a pack from an operator's own ONNX files."""

from pathlib import Path

import numpy as np

from engine.arrays import SIDE_PX, Floats
from engine.errors import EngineError
from engine.faces.detection import ARCHITECTURES
from engine.packs.download import sha256_of
from engine.packs.manifest import DetectorWeights, EmbedderWeights, Manifest, Preprocessing
from engine.packs.store import DEFAULT_PACK, PackStore
from engine.runtime.preparation import PreparedGraphs
from engine.runtime.session import RUNTIME_ERRORS, cpu_session

PREPROCESSING = {
    "arcface": Preprocessing(channels="rgb", mean=(127.5,) * 3, std=(127.5,) * 3),
    "imagenet": Preprocessing(
        channels="rgb", mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)
    ),
    "raw": Preprocessing(channels="rgb", mean=(0, 0, 0), std=(1, 1, 1)),
}


def add_pack(
    pack_store: PackStore,
    name: str,
    embedder: Path,
    preprocessing: Preprocessing,
    detector: Path | None,
    licence: str,
) -> Manifest:
    """Checks that each ONNX file runs, then saves them as a new pack.

    The default detector is YuNet.
    """
    pack_store.check_new_name(name)
    embedder_weights = _describe_embedder(embedder, preprocessing, licence, pack_store.cache_dir)
    files = {embedder_weights.file: embedder}
    if detector is None:
        detector_weights = pack_store.manifest(DEFAULT_PACK).detector
    else:
        detector_weights = _describe_detector(detector, licence, pack_store.cache_dir)
        files[detector_weights.file] = detector
    manifest = Manifest(name=name, detector=detector_weights, embedder=embedder_weights)
    pack_store.save(manifest, files)
    return manifest


def _describe_embedder(
    path: Path, preprocessing: Preprocessing, licence: str, cache_dir: Path
) -> EmbedderWeights:
    sha256 = sha256_of(path)
    outputs = _run_on_blank(PreparedGraphs(path, sha256, cache_dir).path("cpu"), SIDE_PX, SIDE_PX)
    if len(outputs) != 1:
        raise EngineError(
            f"{path} is not an embedder: it must turn 112x112 pixels into one vector."
        )
    return EmbedderWeights(
        file="embedder.onnx",
        sha256=sha256,
        licence=licence,
        dimensions=outputs[0].size,
        preprocessing=preprocessing,
    )


def _describe_detector(path: Path, licence: str, cache_dir: Path) -> DetectorWeights:
    sha256 = sha256_of(path)
    outputs = _run_on_blank(PreparedGraphs(path, sha256, cache_dir).path("detector"), 96, 160)
    for kind, architecture in ARCHITECTURES.items():
        if len(outputs) == architecture.outputs:
            return DetectorWeights(file="detector.onnx", sha256=sha256, licence=licence, kind=kind)
    raise EngineError(
        f"{path} is not a YuNet or SCRFD detector that gives landmarks and takes any image size."
    )


def _run_on_blank(graph: Path, height: int, width: int) -> list[Floats]:
    """The graph's outputs for a black image of this size, or none if it fails to run."""
    try:
        session = cpu_session(graph)
        image = np.zeros((1, 3, height, width), np.float32)
        return list(session.run(None, {session.get_inputs()[0].name: image}))
    except RUNTIME_ERRORS:
        return []
