"""What is wrong with this host, and the cure."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from doorpost.doctor import wheels
from doorpost.doctor.finding import Finding

if TYPE_CHECKING:
    from doorpost.settings import Settings


def examine(settings: "Settings") -> Iterator[Finding]:
    wants_gpu = settings.engine.device == "cuda" or settings.engine.tensorrt
    yield from wheels.check(wheels.installed(), wheels.driver_cuda(), wants_gpu)
    try:
        from doorpost.doctor import service
    except (ImportError, AttributeError, OSError) as error:
        yield Finding("Libraries", f"{error}.", "Install Doorpost again, in a new environment.")
    else:
        yield from service.check(settings)
