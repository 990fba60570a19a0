"""Loading each network on a GPU, warmed up in every shape and checked against the CPU."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from engine.arrays import SIDE_PX, Floats, normalised
from engine.faces import liveness
from engine.faces.detection import CpuNetwork, Detector
from engine.faces.embedding import Embedder
from engine.gpu.batches import FixedBatches, batch_sizes
from engine.gpu.detection import CANVASES_HW, BatchedNetwork, batched_graph
from engine.packs.manifest import DetectorKind, EmbedderWeights, Preprocessing
from engine.runtime import session
from engine.runtime.preparation import PreparedGraphs, probes_bgr
from engine.runtime.session import NoGpuError
from engine.settings import EngineSettings, Precision

MAX_ERROR = 0.02
"""How far an output may lie from the CPU's, as a share of its range, or of 1 if that is less."""

MIN_AGREEMENT = 0.98
"""The cosine that a probe's outputs must have between batches of different sizes."""

LIVENESS_BATCH = 16
"""The one size of batch. These models are so small that a GPU takes as long for one face."""

Provider = tuple[str, dict[str, Any]]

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
        providers = []
        if settings.tensorrt:
            name = session.cpu_session(graph).get_inputs()[0].name
            providers.append(session.tensorrt_provider(settings, name, self.cache_dir))
        probes = probe_planes(steps=weights.preprocessing)
        sizes = batch_sizes(settings.batch_size)
        return Embedder(self._batches(graph, sizes, probes, providers), weights)

    def detector(self, graphs: PreparedGraphs, kind: DetectorKind) -> Detector:
        plain = graphs.path("detector")
        on_cpu = CpuNetwork(session.cpu_session(plain, self.settings.threads), kind)
        graph = graphs.cached("detector-batched.onnx", lambda: batched_graph(plain, kind))
        probes = {hw: probe_images(*hw) for hw in CANVASES_HW}
        canvases = {
            hw: self._batches(graph, batch_sizes(min(most, self.settings.batch_size)), probes[hw])
            for hw, most in CANVASES_HW.items()
        }
        network = BatchedNetwork(canvases, kind, on_cpu)
        for images in map(list, probes.values()):
            for found, expected in zip(network(images), on_cpu(images), strict=True):
                if not all(map(_is_close, found.heads, expected.heads)):
                    raise NoGpuError("the detector gives other results than on the CPU")
        return Detector(network, kind)

    def liveness(self, on_cpu: liveness.LivenessModels) -> liveness.LivenessModels:
        """The same models on the GPU. Cameras are running by now, so a failure only warns."""
        probes = probe_planes(*liveness.INPUT_WH)
        size = min(LIVENESS_BATCH, self.settings.batch_size)
        try:
            networks = [self._batches(path, [size], probes) for path in on_cpu.paths]
            for network, reference in zip(networks, on_cpu.networks, strict=True):
                if not _is_close(network(probes), reference(probes)):
                    raise NoGpuError("the GPU gives other results")
        except NoGpuError as error:
            log.warning("Checking liveness on the CPU: %s.", error)
            return on_cpu
        return replace(on_cpu, networks=networks, batch_size=size)

    def _batches(
        self,
        graph: Path,
        sizes: Sequence[int],
        probes: NDArray[Any],
        preferred: Sequence[Provider] = (),
    ) -> FixedBatches:
        """Checks that every size, and every place in a batch, gives the probes the same outputs."""
        try:
            batches = FixedBatches(
                lambda: self._session(graph, preferred), sizes, probes.shape[1:], probes.dtype
            )
            expected = normalised(batches(probes))
            for size in sizes:
                rows = np.arange(size) % len(probes)
                cosines = (normalised(batches(probes[rows])) * expected[rows]).sum(axis=1)
                if not cosines.min() >= MIN_AGREEMENT:
                    raise NoGpuError(f"a batch of {size} gives other results than the rest")
        except session.RUNTIME_ERRORS as error:
            raise NoGpuError(f"the first batch failed: {error}") from None
        return batches

    def _session(self, graph: Path, preferred: Sequence[Provider]) -> InferenceSession:
        if self.stand_in:
            return session.cpu_session(graph, self.settings.threads)
        cuda = {
            "device_id": self.settings.gpus[0],
            # Each session has one shape, so room to grow would only be wasted.
            "arena_extend_strategy": "kSameAsRequested",
        }
        return session.gpu_session(graph, [*preferred, (session.CUDA, cuda)])


def probe_images(height: int, width: int) -> NDArray[Any]:
    """(2, height, width, 3): smooth random bytes."""
    return np.stack([cv2.resize(probe, (width, height)) for probe in probes_bgr(2)])


def probe_planes(
    height: int = SIDE_PX, width: int = SIDE_PX, steps: Preprocessing | None = None
) -> Floats:
    """The same as (2, 3, height, width), scaled as an embedder with these steps takes them."""
    pixels = probe_images(height, width)
    scaled = (pixels - np.array(steps.mean)) / steps.std if steps else pixels
    return np.ascontiguousarray(scaled.transpose(0, 3, 1, 2), np.float32)


def _is_close(found: Floats, expected: Floats) -> bool:
    return bool(np.abs(found - expected).max() <= MAX_ERROR * max(float(np.ptp(expected)), 1))
