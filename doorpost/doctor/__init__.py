"""`doorpost doctor`: finds what is wrong with this host, and gives the cure."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from doorpost.doctor import gpu_support, wheels
from doorpost.doctor.finding import Finding

if TYPE_CHECKING:
    from doorpost.settings import Settings


def examine(settings: "Settings") -> Iterator[Finding]:
    """Runs every check. The wheels come first, because the other checks must import them."""
    engine, installed = settings.engine, wheels.installed()
    wants_gpu = engine.device == "cuda" or engine.tensorrt
    yield from wheels.check(installed, wheels.driver_cuda(), wants_gpu)
    if engine.tensorrt:
        yield wheels.tensorrt(installed, wheels.has_system_tensorrt())
    if engine.device != "cpu":
        chosen = {n: each for n, each in gpu_support.capabilities().items() if n in engine.gpus}
        yield from gpu_support.check(installed, chosen)
    try:
        from doorpost.doctor import service
    except (ImportError, AttributeError, OSError) as error:
        yield Finding("Libraries", f"{error}.", "Install Doorpost again, in a new environment.")
    else:
        yield from service.check(settings)
