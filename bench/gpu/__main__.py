"""Checks each result of a GPU against the CPU's, and times it. Each part runs alone.

The status is 0 if all that ran agreed, 1 if something did not, and 3 if nothing could run.
"""

import argparse
import ctypes
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from bench.gpu.options import CannotRunError, Options

FAILED, NOT_RUN = 1, 3
ENGINE = ("numpy", "onnx", "onnxruntime", "cv2", "pydantic")
PARTS = {
    "prepare": ("prepare", ENGINE),
    "onnxruntime": ("in_onnxruntime", ("numpy", "onnxruntime")),
    "torch": ("in_torch", ("numpy", "torch")),
    "training": ("training", ("numpy", "torch")),
    "faiss": ("search", ("numpy", "faiss")),
    "nvdec": ("nvdec", ("numpy", "av")),
    "pipeline": ("cameras", (*ENGINE, "av", "faiss", "PIL", "prometheus_client", "redis")),
}
"""Each part's module, and the libraries that it imports."""


def parser() -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    add = arguments.add_argument
    add("part", nargs="?", choices=PARTS, help="by default, each in a process of its own")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="cpu tries the check itself")
    add("--quick", action="store_true", help="small inputs, and timings that mean little")
    add("--kit", type=Path, default=Path(".cache/gpu-kit"), help="the folder that prepare fills")
    add("--only", default="", metavar="TEXT", help="the models with this in their names")
    add("--tensorrt", action="store_true", help="in onnxruntime and pipeline")
    add("--nvdec", action="store_true", help="in pipeline")
    add("--cameras", type=int, default=16, help="in pipeline")
    add("--door", type=Path, metavar="FOLDER", help="in pipeline: has door.mp4 and people/")
    return arguments


def card_name() -> str | None:
    """The first GPU's name, from the driver. This opens no CUDA context."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    if cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(device), 0):
        return None
    cuda.cuDeviceGetName(name, len(name), device)
    return name.value.decode()


def run_part(part: str, options: Options) -> int:
    module, libraries = PARTS[part]
    card = card_name() if options.on_gpu and part != "prepare" else "the CPU"
    print(f"== {part}, on {card or 'no GPU'}", flush=True)
    try:
        if missing := [name for name in libraries if not find_spec(name)]:
            raise CannotRunError(f"this Python lacks {', '.join(missing)}")
        if not card:
            raise CannotRunError("no NVIDIA driver shows a GPU; `--device cpu` runs without one")
        results = list(map(_printed, import_module(f"bench.gpu.{module}").run(options)))
    except CannotRunError as error:
        print(f"Not run: {error}.")
        return NOT_RUN
    return 0 if all(results) else FAILED


def _printed(result: tuple[bool, str]) -> bool:
    agrees, line = result
    print(f"{'ok  ' if agrees else 'FAIL'} {line}", flush=True)
    return agrees


def main() -> int:
    given = vars(parser().parse_args())
    if given["cameras"] < 1:
        parser().error("--cameras must be 1 or more")
    if part := given.pop("part"):
        return run_part(part, Options(**given))
    # torch, Faiss and ONNX Runtime each load CUDA libraries of their own, and any may crash.
    statuses = {
        part: subprocess.call([sys.executable, "-m", "bench.gpu", part, *sys.argv[1:]])
        for part in PARTS
    }
    words = {0: "ok", NOT_RUN: "not run"}
    print("==", ", ".join(f"{part} {words.get(code, 'FAILED')}" for part, code in statuses.items()))
    if set(statuses.values()) - {0, NOT_RUN}:
        return FAILED
    return 0 if any(statuses[part] == 0 for part in PARTS if part != "prepare") else NOT_RUN


if __name__ == "__main__":
    sys.exit(main())
