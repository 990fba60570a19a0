"""Fills the kit from the default models, those in DOORPOST_MODELS_DIR, and an IResNet-50."""

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from bench.gpu.iresnet import write_iresnet50
from bench.gpu.kit import Model
from bench.gpu.options import CannotRunError, Options, Results
from engine.arrays import Floats
from engine.custom_pack import PREPROCESSING
from engine.errors import EngineError
from engine.faces import liveness
from engine.faces.detection import ARCHITECTURES, CpuNetwork
from engine.gpu.batches import batch_sizes
from engine.gpu.detection import CANVASES_HW, batched_graph
from engine.gpu.loading import LIVENESS_BATCH, probe_images, probe_planes
from engine.packs.download import sha256_of
from engine.packs.manifest import DetectorKind
from engine.packs.store import DEFAULT_PACK, PackStore
from engine.runtime.preparation import PreparedGraphs
from engine.runtime.quantisation import to_float16
from engine.runtime.session import OneByOne, cpu_session
from train.plain_graph import PlainGraph

IRESNET = "iresnet50_random"


def pack_store(folder: Path) -> PackStore:
    models_dir = os.environ.get("DOORPOST_MODELS_DIR")
    store = PackStore(folder, Path(models_dir) if models_dir else None)
    store.cache_dir.mkdir()
    return store


def run(options: Options) -> Results:
    with TemporaryDirectory(prefix="doorpost-bench-") as scratch:
        store = pack_store(Path(scratch))
        for path in _files(store, options):
            if options.only in path.stem:
                _prepare(path, store, options)
                yield True, f"{path.stem} is in {options.kit}"


def _files(store: PackStore, options: Options) -> list[Path]:
    try:
        pack = store.open(DEFAULT_PACK)
        files = {pack.detector_path, pack.embedder_path, *store.locate(liveness.WEIGHTS)}
    except EngineError as error:
        raise CannotRunError(str(error).rstrip(".")) from None
    files |= set(store.models_dir.glob("*.onnx") if store.models_dir else ())
    if options.only in IRESNET and not options.quick:
        write_iresnet50(path := store.data_dir / f"{IRESNET}.onnx")
        files.add(path)
    return sorted(files)


def _prepare(path: Path, store: PackStore, options: Options) -> None:
    graphs = PreparedGraphs(path, sha256_of(path), store.cache_dir)
    outputs = len(onnx.load(path).graph.output)
    kinds = [kind for kind, each in ARCHITECTURES.items() if each.outputs == outputs]
    if kinds:
        _prepare_detector(graphs, kinds[0], options)
        return
    if graphs.sha256 in {weights.sha256 for weights in liveness.WEIGHTS}:
        graph, inputs, sizes = path, probe_planes(*liveness.INPUT_WH), [1, LIVENESS_BATCH]
    else:
        known = {m.embedder.sha256: m.embedder for m in map(store.manifest, store.names())}
        weights = known.get(graphs.sha256)
        steps = weights.preprocessing if weights else PREPROCESSING["arcface"]
        graph, inputs, sizes = graphs.path("gpu"), probe_planes(steps=steps), batch_sizes(64)
    _write(options.kit / path.stem, graph, inputs, OneByOne(cpu_session(graph))(inputs), sizes)


def _prepare_detector(graphs: PreparedGraphs, kind: DetectorKind, options: Options) -> None:
    plain = graphs.path("detector")
    graph = graphs.cached("batched.onnx", partial(batched_graph, plain, kind))
    on_cpu = CpuNetwork(cpu_session(plain), kind)
    for (height, width), most in list(CANVASES_HW.items())[: 1 if options.quick else None]:
        inputs = probe_images(height, width)
        expected = np.stack([np.hstack(each.heads).ravel() for each in on_cpu(list(inputs))])
        folder = options.kit / f"{graphs.source.stem}-{width}x{height}"
        _write(folder, graph, inputs, expected, batch_sizes(most))


def _write(
    folder: Path, graph: Path, inputs: NDArray[Any], expected: Floats, sizes: Sequence[int]
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = Model(folder)
    shutil.copyfile(graph, model.onnx("float32"))
    onnx.save(to_float16(onnx.load(graph)), model.onnx("float16"))
    PlainGraph.read(graph).save(model.plain)
    np.savez_compressed(model.sample, inputs=inputs, expected=expected, sizes=sizes)
