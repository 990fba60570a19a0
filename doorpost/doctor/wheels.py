"""Wheels that clash with each other, or with the NVIDIA driver. None of them is imported here."""

import ctypes
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import distributions

from doorpost.doctor.finding import Finding

FAMILIES = {
    "ONNX Runtime": r"onnxruntime(-gpu|-openvino|-directml|-training)?",
    "Faiss": r"faiss(-cpu|-gpu.*)?",
    "OpenCV": r"opencv(-contrib)?-python(-headless)?",
}
"""The wheels of a family overwrite each other's files."""

CUDA_RUNTIME = re.compile(r"nvidia-cuda-runtime(?:-cu(\d+)|[^;]*?(?:~=|>=|==) ?(\d+))")


@dataclass(frozen=True)
class Wheel:
    version: str
    requires: tuple[str, ...] = ()

    @property
    def cuda(self) -> int | None:
        """The major version that it was built for."""
        found = CUDA_RUNTIME.search("\n".join(self.requires))
        return int(found[1] or found[2]) if found else None


def installed() -> dict[str, Wheel]:
    return {
        each.name.lower().replace("_", "-"): Wheel(each.version, tuple(each.requires or ()))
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
