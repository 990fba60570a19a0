"""Finds wheels that clash with each other or with the NVIDIA driver, without importing them."""

import ctypes
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from doorpost.doctor.finding import Finding

FAMILIES = {
    "ONNX Runtime": r"onnxruntime(-gpu|-openvino|-directml|-training)?",
    "Faiss": r"faiss(-cpu|-gpu.*)?",
    "OpenCV": r"opencv(-contrib)?-python(-headless)?",
}
"""The wheels of a family overwrite each other's files."""

CUDA_RUNTIME = re.compile(r"nvidia-cuda-runtime(?:-cu(\d+)|[^;]*?(?:~=|>=|==) ?(\d+))")
CUDA_LIBRARY = re.compile(r"nvidia-|cuda-")

TENSORRT_MAJOR = 10
"""The version of TensorRT that ONNX Runtime is linked against."""


@dataclass(frozen=True)
class Wheel:
    """An installed package, as its metadata describes it."""

    version: str
    requires: tuple[str, ...] = ()

    @property
    def cuda(self) -> int | None:
        """The major version of CUDA that it was built for, or None if it needs none."""
        found = CUDA_RUNTIME.search("\n".join(self.requires))
        return int(found[1] or found[2]) if found else None


def installed() -> dict[str, Wheel]:
    return {
        canonicalize_name(each.name): Wheel(each.version, tuple(each.requires or ()))
        for each in distributions()
    }


def driver_cuda() -> int | None:
    """The highest major version of CUDA that the driver runs, or None without a driver."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return version.value // 1000


def check(wheels: Mapping[str, Wheel], driver: int | None, wants_gpu: bool) -> Iterator[Finding]:
    built_for: dict[str, int] = {}
    cure: str | None
    for family, pattern in FAMILIES.items():
        names = sorted(name for name in wheels if re.fullmatch(pattern, name))
        found = " and ".join(f"{name} {wheels[name].version}" for name in names)
        built_for |= {name: cuda for name in names if (cuda := wheels[name].cuda)}
        if len(names) == 1:
            yield Finding(family, f"{found}.")
        elif names:
            cure = f"Run `pip uninstall {' '.join(names)}`, and then install one of them again."
            yield Finding(family, f"{found} overwrite each other's files.", cure)
        else:
            yield Finding(family, "it is not installed.", "Install Doorpost again.")

    if wrong := [each for name in built_for for each in _wrong_cuda_libraries(name, wheels)]:
        cure = "Run `make gpu` again. Install torch, which moves these, in another environment."
        yield Finding("CUDA libraries", f"{'; '.join(wrong)}.", cure)

    builds = ", ".join(f"{name} needs CUDA {cuda}" for name, cuda in built_for.items())
    if len(set(built_for.values())) > 1:
        yield Finding("CUDA", f"{builds}.", "`make gpu` installs a pair that agrees.")
    elif driver is None and wants_gpu:
        cure = "Install one. In a container, also pass the GPU in."
        yield Finding("CUDA", "there is no NVIDIA driver.", cure)
    elif driver is None:
        yield Finding("CUDA", "there is no NVIDIA driver, so the CPU does the work.")
    elif any(cuda > driver for cuda in built_for.values()):
        yield Finding("CUDA", f"{builds}, and the driver runs {driver}.", "Update the driver.")
    elif "onnxruntime-gpu" not in wheels:
        cure = "Run `make gpu`." if wants_gpu else None
        yield Finding("CUDA", f"the driver runs {driver}, but ONNX Runtime is for the CPU.", cure)
    else:
        yield Finding("CUDA", f"{builds}, and the driver runs {driver}.")


def _wrong_cuda_libraries(name: str, wheels: Mapping[str, Wheel]) -> Iterator[str]:
    """Describes each CUDA library that is installed in another version than this wheel needs.

    pip lets a later install change those versions, with only a warning.
    """
    for needed in map(Requirement, filter(CUDA_LIBRARY.match, wheels[name].requires)):
        found = wheels.get(canonicalize_name(needed.name))
        if found and not needed.specifier.contains(found.version, prereleases=True):
            yield f"{name} needs {needed.name}{needed.specifier}, and has {found.version}"


def has_system_tensorrt() -> bool:
    try:
        ctypes.CDLL(f"libnvinfer.so.{TENSORRT_MAJOR}")
    except OSError:
        return False
    return True


def tensorrt(wheels: Mapping[str, Wheel], on_system: bool) -> Finding:
    cuda = wheels.get("onnxruntime-gpu", Wheel("")).cuda or 13
    cure = f"Run `pip install 'tensorrt-cu{cuda}<{TENSORRT_MAJOR + 1}'`."
    names = sorted(name for name in wheels if re.fullmatch(r"tensorrt-cu\d+-libs", name))
    if not names and on_system:
        return Finding("TensorRT", f"the system has version {TENSORRT_MAJOR}.")
    if not names:
        return Finding("TensorRT", f"version {TENSORRT_MAJOR} is not installed.", cure)
    found = " and ".join(f"{name} {wheels[name].version}" for name in names)
    majors = {name: wheels[name].version.partition(".")[0] for name in names}
    if majors == {f"tensorrt-cu{cuda}-libs": str(TENSORRT_MAJOR)}:
        return Finding("TensorRT", f"{found}.")
    detail = f"{found} cannot be loaded: ONNX Runtime needs {TENSORRT_MAJOR}, for CUDA {cuda}."
    return Finding("TensorRT", detail, f"Uninstall it. {cure}")
