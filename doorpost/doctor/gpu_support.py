"""Checks that the installed ONNX Runtime has kernels for each GPU."""

import ctypes
import platform
from collections.abc import Iterator, Mapping, Sequence

from doorpost.doctor.finding import Finding
from doorpost.doctor.wheels import Wheel

Capability = tuple[int, int]

# Code for 8.0 also runs on each later 8.x. That for 9.0a and 12.0a runs on no other card.
KERNELS: dict[tuple[str, str], Sequence[Capability]] = {
    ("1.32.0", "x86_64"): [(7, 5), (8, 0), (8, 6), (8, 7), (8, 9), (9, 0), (12, 0)]
}
"""The compute capabilities that onnxruntime-gpu supports, by its version and the CPU's
architecture. A build that is not listed is not checked."""

CAPABILITY_ATTRIBUTES = (75, 76)
"""CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR."""


def capabilities() -> dict[int, Capability]:
    """The compute capability of each GPU, by its number. This opens no CUDA context."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return {}
    count, device, major, minor = (ctypes.c_int() for _ in range(4))
    if cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
        return {}
    found = {}
    for number in range(count.value):
        cuda.cuDeviceGet(ctypes.byref(device), number)
        for part, attribute in zip((major, minor), CAPABILITY_ATTRIBUTES, strict=True):
            cuda.cuDeviceGetAttribute(ctypes.byref(part), attribute, device)
        found[number] = major.value, minor.value
    return found


def check(
    wheels: Mapping[str, Wheel],
    cards: Mapping[int, Capability],
    processor: str | None = None,
) -> Iterator[Finding]:
    runtime = wheels.get("onnxruntime-gpu")
    kernels = runtime and KERNELS.get((runtime.version, processor or platform.machine()))
    for number, (major, minor) in cards.items():
        subject, detail = f"GPU {number}", f"its compute capability is {major}.{minor}"
        if not kernels or (major, minor) in kernels:
            yield Finding(subject, f"{detail}.")
        else:
            known = ", ".join("{}.{}".format(*each) for each in kernels)
            cure = f'Name a card with one of {known} in engine.gpus, or set engine.device = "cpu".'
            yield Finding(subject, f"{detail}, for which ONNX Runtime has no kernels.", cure)
