"""The parts that `doorpost run` needs, each tried for real."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from doorpost.doctor import cameras, stores
from doorpost.doctor.finding import Finding
from doorpost.errors import ServiceError
from doorpost.installation import Installation
from doorpost.settings import Settings
from engine.errors import EngineError
from gallery import gpu
from stream.source import nvdec_fault

CAMERAS_AT_ONCE = 4


def check(settings: Settings) -> Iterator[Finding]:
    if settings.engine.nvdec:
        fault = nvdec_fault(settings.engine.gpus[0])
        cure = "In a container, add `video` to NVIDIA_DRIVER_CAPABILITIES." if fault else None
        yield Finding("NVDEC", f"{fault or 'it opens'}.", cure)
    try:
        with Installation(settings).opened() as host:
            yield from stores.check(host)
            yield from _models(host)
    except ServiceError as error:
        yield Finding("Redis", "it cannot be used.", str(error))


def _models(host: Installation) -> Iterator[Finding]:
    try:
        engine = host.engine()
        engine.pack.require_calibration()
    except (EngineError, ServiceError) as error:
        yield Finding("Models", "they cannot be used.", " ".join(str(error).split()))
        return
    fell_back = engine.fell_back
    cure = "For the cause, run this again with DOORPOST_ENGINE__DEVICE=cuda." if fell_back else None
    yield Finding("Models", f"{engine.model_id} on {engine.provider} in {engine.precision}.", cure)
    if engine.on_gpu:
        yield Finding("Gallery", f"large shards go to the {'GPU' if gpu.usable() else 'CPU'}.")
    with ThreadPoolExecutor(CAMERAS_AT_ONCE) as pool:
        checks = [
            pool.submit(cameras.check, each, engine.detector, host.logins_dir)
            for each in host.settings.all_cameras()
        ]
        for check in checks:
            yield from check.result()
