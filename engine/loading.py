"""Loading a pack's two networks on the CPU or a GPU, warmed up and checked against float32."""

import logging
from dataclasses import dataclass, replace

import cv2
import numpy as np

from engine.errors import EngineError
from engine.faces.detection import CpuNetwork, Detector
from engine.faces.embedding import Embedder
from engine.gpu.loading import Gpu
from engine.packs.store import Pack
from engine.runtime import session
from engine.runtime.preparation import Form, PreparedGraphs, probes_bgr
from engine.runtime.session import NoGpuError, OneByOne, cpu_session
from engine.settings import EngineSettings, Precision

MIN_PARITY = 0.98
"""The cosine that each probe's vector must have to that of float32 on the CPU."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Engine:
    """A pack's detector and embedder, ready to run."""

    pack: Pack
    detector: Detector
    embedder: Embedder
    provider: str
    """The ONNX Runtime provider that really runs the embedder."""
    precision: Precision
    batch_size: int = 1
    batch_wait_s: float = 0
    """How long a frame may wait for others to fill a batch."""
    gpu: Gpu | None = None
    """Where further networks are loaded, to run beside these."""
    fell_back: bool = False
    """Whether it runs on the CPU because the GPU was tried and failed."""

    @classmethod
    def load(cls, pack: Pack, settings: EngineSettings) -> "Engine":
        """Loads the pack on a GPU if the settings allow and one works, and otherwise on the CPU.

        Raises NoGpuError instead if the settings demand CUDA or TensorRT.
        """
        # Our images are too small for OpenCV's thread pool to repay its wake-ups.
        cv2.setNumThreads(1)
        loader = _Loader(pack, settings)
        gpu_required = settings.device == "cuda" or settings.tensorrt
        if settings.device != "cpu" and (gpu_required or session.has_cuda_build()):
            try:
                return loader.on_gpu(Gpu(settings, pack.cache_dir))
            except NoGpuError as error:
                if gpu_required:
                    raise NoGpuError(f"The GPU cannot be used: {error}.") from None
                log.warning("Running on the CPU: %s.", error)
                return replace(loader.on_cpu(), fell_back=True)
        return loader.on_cpu()

    @classmethod
    def load_on(cls, gpu: Gpu, pack: Pack) -> "Engine":
        """Loads the pack on that GPU, or on the CPU that stands in for one. Raises NoGpuError."""
        return _Loader(pack, gpu.settings).on_gpu(gpu)

    @property
    def on_gpu(self) -> bool:
        return self.provider != session.CPU

    @property
    def model_id(self) -> str:
        return self.pack.manifest.model_id


class _Loader:
    """Builds an engine for the CPU or for a GPU, and chooses its precision."""

    def __init__(self, pack: Pack, settings: EngineSettings) -> None:
        self._pack = pack
        self._settings = settings
        manifest = pack.manifest
        self._kind = manifest.detector.kind
        self._weights = manifest.embedder
        self._detector_graphs = PreparedGraphs(
            pack.detector_path, manifest.detector.sha256, pack.cache_dir
        )
        self._embedder_graphs = PreparedGraphs(
            pack.embedder_path, manifest.embedder.sha256, pack.cache_dir
        )

    def on_cpu(self) -> Engine:
        wanted = self._settings.precision
        if wanted == "float16" and self._settings.device == "cpu":
            raise EngineError('engine.precision "float16" needs a GPU. On a CPU, use "auto".')
        if wanted != "float32":
            embedder = self._cpu_embedder("cpu-int8")
            # A CPU without VNNI overflows in 8-bit products, and some models do not take them well.
            if self._matches_reference(embedder):
                return Engine(self._pack, self._cpu_detector(), embedder, session.CPU, "int8")
            if wanted == "int8":
                raise EngineError(
                    "On this CPU, int8 changes this model's results too much. "
                    'Set engine.precision to "float32".'
                )
        embedder = self._cpu_embedder("cpu")
        embedder.embed(probes_bgr(1))
        return Engine(self._pack, self._cpu_detector(), embedder, session.CPU, "float32")

    def on_gpu(self, gpu: Gpu) -> Engine:
        embedder = gpu.embedder(self._embedder_graphs, self._weights)
        if not self._matches_reference(embedder):
            raise NoGpuError(f"{gpu.precision} on {gpu.provider} gives other results than the CPU")
        return Engine(
            self._pack,
            gpu.detector(self._detector_graphs, self._kind),
            embedder,
            gpu.provider,
            gpu.precision,
            batch_size=self._settings.batch_size,
            batch_wait_s=self._settings.batch_wait_ms / 1000,
            gpu=gpu,
        )

    def _cpu_detector(self) -> Detector:
        loaded = cpu_session(self._detector_graphs.path("detector"), self._settings.threads)
        return Detector(CpuNetwork(loaded, self._kind), self._kind)

    def _cpu_embedder(self, form: Form) -> Embedder:
        loaded = cpu_session(self._embedder_graphs.path(form), self._settings.threads)
        return Embedder(OneByOne(loaded), self._weights)

    def _matches_reference(self, embedder: Embedder) -> bool:
        """Whether the embedder gives nearly the same vectors as float32 on the CPU does."""

        def exact() -> bytes:
            return self._cpu_embedder("cpu").embed(probes_bgr()).tobytes()

        reference = self._embedder_graphs.cached(f"{self._pack.manifest.model_id}.probes", exact)
        vectors = embedder.embed(probes_bgr())
        expected = np.fromfile(reference, np.float32).reshape(vectors.shape)
        return bool((vectors * expected).sum(axis=1).min() >= MIN_PARITY)
