"""ONNX Runtime sessions. Every choice of provider is made here."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as native

from engine.arrays import SIDE_PX, Floats
from engine.errors import EngineError
from engine.settings import EngineSettings

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
TENSORRT = "TensorrtExecutionProvider"

RUNTIME_ERRORS = (
    native.EPFail,
    native.Fail,
    native.InvalidArgument,
    native.InvalidGraph,
    native.InvalidProtobuf,
    native.NotImplemented,
    native.RuntimeException,
    IndexError,
    RuntimeError,
    ValueError,
)


class NoGpuError(EngineError):
    """The GPU that was asked for cannot be used."""


def _options(threads: int, log_level: int = 4) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = log_level
    # Idle threads would otherwise spin on a core that a decoder needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def cpu_session(graph: bytes | Path, threads: int = 1) -> ort.InferenceSession:
    return ort.InferenceSession(graph, _options(threads), providers=[CPU])


def has_cuda_build() -> bool:
    return CUDA in ort.get_available_providers()


def gpu_session(graph: Path, providers: list[tuple[str, dict[str, Any]]]) -> ort.InferenceSession:
    """Opens a session on the first of the providers, or raises NoGpuError.

    ONNX Runtime by itself would fall back to the CPU, with only a log line.
    """
    wanted = providers[0][0]
    if wanted not in ort.get_available_providers():
        raise NoGpuError(f"this ONNX Runtime has no {wanted}; `make gpu` installs one that does")
    ort.preload_dlls()  # finds the CUDA and cuDNN that came as wheels
    if wanted == TENSORRT:
        # `preload_dlls` skips TensorRT's wheel, whose libraries load only when it is imported.
        with suppress(ImportError):
            import_module("tensorrt")
    try:
        session = ort.InferenceSession(
            graph, _options(1, log_level=3), providers=providers, enable_fallback=False
        )
    except RUNTIME_ERRORS as error:
        raise NoGpuError(f"{wanted} failed: {error}") from None
    if session.get_providers()[0] != wanted:
        raise NoGpuError(f"{wanted} cannot load its libraries; `doorpost doctor` tells which")
    return session


def tensorrt_provider(
    settings: EngineSettings, input_name: str, cache_dir: Path
) -> tuple[str, dict[str, Any]]:
    def shape(batch: int) -> str:
        return f"{input_name}:{batch}x3x{SIDE_PX}x{SIDE_PX}"

    return TENSORRT, {
        "device_id": settings.gpus[0],
        "trt_fp16_enable": settings.precision == "float16",
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(cache_dir),
        # One engine for every batch size, or each new size would build another.
        "trt_profile_min_shapes": shape(1),
        "trt_profile_opt_shapes": shape(min(8, settings.batch_size)),
        "trt_profile_max_shapes": shape(settings.batch_size),
    }


class OneByOne:
    """Runs one image at a time, for a CPU.

    There a batch gains nothing, and in int8 it would let one face affect another's vector.
    """

    def __init__(self, session: ort.InferenceSession) -> None:
        self._session = session
        self._input = session.get_inputs()[0].name

    def __call__(self, images_nchw: Floats) -> Floats:
        rows = [self._session.run(None, {self._input: image[None]})[0] for image in images_nchw]
        return np.concatenate(rows).reshape(len(rows), -1)
