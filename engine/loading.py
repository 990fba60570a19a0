"""Loading a pack's two networks on the CPU or a GPU, warmed up and checked against float32."""

import logging
from dataclasses import dataclass, replace

import cv2
import numpy as np

from engine.errors import EngineError
from engine.faces.detection import ARCHITECTURES, Detector
from engine.faces.embedding import Embedder
from engine.packs.store import Pack
from engine.runtime import session
from engine.runtime.preparation import Form, PreparedGraphs, probes_bgr
from engine.runtime.session import FixedBatches, NoGpuError, OneByOne, cpu_session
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
    """How long a face may wait for others to fill a batch."""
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
                return loader.on_gpu()
            except NoGpuError as error:
                if gpu_required:
                    raise NoGpuError(f"The GPU cannot be used: {error}.") from None
                log.warning("Running on the CPU: %s.", error)
                return replace(loader.on_cpu(), fell_back=True)
        return loader.on_cpu()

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

    def on_gpu(self) -> Engine:
        settings = self._settings
        if settings.precision == "int8":
            raise NoGpuError('engine.precision "int8" is for the CPU')
        precision: Precision = "float16" if settings.precision == "float16" else "float32"
        # TensorRT takes the float32 graph, and chooses for itself which layers to run in float16.
        use_float16 = precision == "float16" and not settings.tensorrt
        providers = [session.cuda_provider(settings, fixed_shapes=True)]
        graph = self._embedder_graphs.path("gpu-float16" if use_float16 else "gpu")
        if settings.tensorrt:
            name = cpu_session(graph).get_inputs()[0].name
            providers.insert(0, session.tensorrt_provider(settings, name, self._pack.cache_dir))
        loaded = session.gpu_session(graph, providers)
        try:
            batches = FixedBatches(loaded, settings.batch_size, "cuda", settings.gpus[0])
        except session.RUNTIME_ERRORS as error:
            raise NoGpuError(f"the first batch failed: {error}") from None
        embedder = Embedder(batches, self._weights)
        provider, _ = providers[0]
        if not self._matches_reference(embedder):
            raise NoGpuError(f"{precision} on {provider} gives different results from the CPU")

        detector = self._gpu_detector() if ARCHITECTURES[self._kind].heavy else self._cpu_detector()
        return Engine(
            self._pack,
            detector,
            embedder,
            provider,
            precision,
            batch_size=settings.batch_size,
            batch_wait_s=settings.batch_wait_ms / 1000,
        )

    def _cpu_detector(self) -> Detector:
        graph = self._detector_graphs.path("detector")
        return Detector(cpu_session(graph, self._settings.threads), self._kind)

    def _gpu_detector(self) -> Detector:
        providers = [session.cuda_provider(self._settings, fixed_shapes=False)]
        return Detector(
            session.gpu_session(self._detector_graphs.path("detector"), providers), self._kind
        )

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
