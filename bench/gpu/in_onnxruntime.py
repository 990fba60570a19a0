"""Each model of the kit in ONNX Runtime, in the fixed batches that a worker uses."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import onnxruntime as ort
from numpy.typing import NDArray

from bench.gpu.kit import MAX_ERRORS, Model, Run, models
from bench.gpu.options import CannotRunError, Options, Results
from engine.gpu.batches import FixedBatches

CUDA, TENSORRT = "CUDAExecutionProvider", "TensorrtExecutionProvider"


def run(options: Options) -> Results:
    print(f"ONNX Runtime {ort.__version__}")
    if options.on_gpu:
        if CUDA not in ort.get_available_providers():
            raise CannotRunError("this ONNX Runtime is for the CPU; install onnxruntime-gpu")
        ort.preload_dlls()
        if options.tensorrt:
            with suppress(ImportError):
                import_module("tensorrt")  # its wheel's libraries load only then
    for model in models(options):
        for precision in MAX_ERRORS:
            yield model.check(precision, partial(_load, model, precision, options), options)


def _load(
    model: Model, precision: str, options: Options, sizes: Sequence[int], inputs: NDArray[Any]
) -> Run:
    graph = model.onnx(precision)
    providers: list[tuple[str, dict[str, Any]]] = [("CPUExecutionProvider", {})]
    if options.on_gpu:
        providers = [(CUDA, {})]
    if options.on_gpu and options.tensorrt:
        graph = model.onnx("float32")
        providers.insert(0, (TENSORRT, {"trt_fp16_enable": precision == "float16"}))

    def session() -> ort.InferenceSession:
        # At this log level, ONNX Runtime warns of any node that it leaves on the CPU.
        settings = ort.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = 1, 2 if options.on_gpu else 3
        opened = ort.InferenceSession(str(graph), settings, providers, enable_fallback=False)
        if opened.get_providers()[0] != (wanted := providers[0][0]):
            raise CannotRunError(f"{wanted} cannot load its libraries")
        return opened

    return FixedBatches(session, sizes, inputs.shape[1:], inputs.dtype)
