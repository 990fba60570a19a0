"""Loading each network on a GPU, warmed up in every shape and checked against the CPU."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike

from engine.arrays import SIDE_PX
from engine.faces import liveness
from engine.faces.detection import CpuNetwork, Detector
from engine.faces.embedding import Embedder
from engine.gpu.batches import FixedBatches, batch_sizes
from engine.gpu.detection import CANVASES_HW, BatchedNetwork, batched_graph
from engine.packs.manifest import DetectorKind, EmbedderWeights
from engine.runtime import session
from engine.runtime.preparation import PreparedGraphs, probes_bgr
from engine.runtime.session import NoGpuError
from engine.settings import EngineSettings, Precision

MAX_ERROR = 0.02
"""How far an output may lie from the CPU's, as a share of its head's range."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gpu:
    """The first GPU of the settings. Each method raises NoGpuError if it cannot be used."""

    settings: EngineSettings
    cache_dir: Path
    stand_in: bool = False
    """Whether the CPU runs the GPU's graphs and batches, so that they can be tested without one."""

    @property
    def provider(self) -> str:
        """That of the embedder."""
        if self.stand_in:
            return session.CPU
        return session.TENSORRT if self.settings.tensorrt else session.CUDA

    @property
    def precision(self) -> Precision:
        """That of the embedder."""
        return "float16" if self.settings.precision == "float16" else "float32"

    def embedder(self, graphs: PreparedGraphs, weights: EmbedderWeights) -> Embedder:
        settings = self.settings
        if settings.precision == "int8":
            raise NoGpuError('engine.precision "int8" is for the CPU')
        # TensorRT takes the float32 graph, and chooses for itself which layers to run in float16.
        use_float16 = self.precision == "float16" and not settings.tensorrt
        graph = graphs.path("gpu-float16" if use_float16 else "gpu")
        first = None
        if settings.tensorrt:
            name = session.cpu_session(graph).get_inputs()[0].name
            first = session.tensorrt_provider(settings, name, self.cache_dir)
        return Embedder(self._batches(graph, (3, SIDE_PX, SIDE_PX), first=first), weights)

    def detector(self, graphs: PreparedGraphs, kind: DetectorKind) -> Detector:
        plain = graphs.path("detector")
        on_cpu = CpuNetwork(session.cpu_session(plain, self.settings.threads), kind)
        graph = graphs.cached("detector-batched.onnx", lambda: batched_graph(plain, kind))
        canvases = {
            canvas_hw: self._batches(graph, (*canvas_hw, 3), np.uint8, most)
            for canvas_hw, most in CANVASES_HW.items()
        }
        network = BatchedNetwork(canvases, kind, on_cpu)
        for height, width in canvases:
            probes = [cv2.resize(probe, (width, height)) for probe in probes_bgr(2)]
            for got, wanted in zip(network(probes), on_cpu(probes), strict=True):
                for head, expected in zip(got.heads, wanted.heads, strict=True):
                    if not np.abs(head - expected).max() <= MAX_ERROR * max(np.ptp(expected), 1):
                        raise NoGpuError("the detector gives other results than on the CPU")
        return Detector(network, kind)

    def liveness(self, on_cpu: liveness.LivenessModels) -> liveness.LivenessModels:
        """The same models on the GPU. Cameras are running by now, so a failure only warns."""
        probes = np.stack([cv2.resize(probe, liveness.INPUT_WH) for probe in probes_bgr()])
        probes = probes.transpose(0, 3, 1, 2).astype(np.float32, order="C")
        try:
            networks = [self._batches(path, probes.shape[1:]) for path in on_cpu.paths]
            for network, reference in zip(networks, on_cpu.networks, strict=True):
                expected = reference(probes)
                if not np.abs(network(probes) - expected).max() <= MAX_ERROR * np.ptp(expected):
                    raise NoGpuError("the GPU gives other results")
        except NoGpuError as error:
            log.warning("Checking liveness on the CPU: %s.", error)
            return on_cpu
        return replace(on_cpu, networks=networks, batch_size=self.settings.batch_size)

    def _batches(
        self,
        graph: Path,
        shape: tuple[int, ...],
        dtype: DTypeLike = np.float32,
        most: int = 256,
        first: tuple[str, dict[str, Any]] | None = None,
    ) -> FixedBatches:
        cuda = session.cuda_provider(self.settings, fixed_shapes=True)
        on_gpu = partial(session.gpu_session, graph, [first, cuda] if first else [cuda])
        session_for = partial(session.cpu_session, graph) if self.stand_in else on_gpu
        sizes = batch_sizes(min(most, self.settings.batch_size))
        try:
            return FixedBatches(session_for, sizes, shape, dtype)
        except session.RUNTIME_ERRORS as error:
            raise NoGpuError(f"the first batch failed: {error}") from None
