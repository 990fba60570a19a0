"""ONNX Runtime sessions. Every choice of provider is made here."""

from pathlib import Path

import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as native

from engine.arrays import Floats
from engine.errors import EngineError
from engine.settings import EngineSettings

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

RUNTIME_ERRORS = (
    native.Fail,
    native.InvalidArgument,
    native.InvalidGraph,
    native.InvalidProtobuf,
    native.NotImplemented,
    native.RuntimeException,
    IndexError,
    ValueError,
)


def _options(threads: int) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle threads would otherwise spin on a core that a decoder needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def cpu_session(graph: bytes | Path, threads: int = 1) -> ort.InferenceSession:
    return ort.InferenceSession(graph, _options(threads), providers=[CPU])


class Session:
    """A network with one image input."""

    def __init__(self, path: Path, settings: EngineSettings) -> None:
        wanted = settings.device != "cpu" and CUDA in ort.get_available_providers()
        providers = [CUDA, CPU] if wanted else [CPU]
        self._session = ort.InferenceSession(path, _options(settings.threads), providers=providers)
        self._input = self._session.get_inputs()[0].name
        self.provider: str = self._session.get_providers()[0]
        if settings.device == "cuda" and self.provider != CUDA:
            raise EngineError('engine.device is "cuda", but ONNX Runtime has no working CUDA.')

    def run(self, images_nchw: Floats) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, {self._input: images_nchw})
        return outputs
