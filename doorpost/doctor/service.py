"""Checks each part that `doorpost run` needs, by using it."""

import ssl
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from common.errors import ServiceError, UsageError
from common.secret_files import read_secret
from doorpost.actions.people import faces_without_consent
from doorpost.doctor import cameras, stores
from doorpost.doctor.finding import Finding
from doorpost.installation import Installation
from doorpost.settings import HttpSettings, Settings
from doorpost.stores.shared_settings import follow_copy
from engine.errors import EngineError
from engine.faces.detection import Detector
from engine.loading import Engine
from gallery.errors import GalleryError
from gallery.search import gpu
from stream.capture.source import nvdec_fault

CAMERAS_AT_ONCE = 4


def check(settings: Settings) -> Iterator[Finding]:
    yield from _http(settings.http)
    host = Installation(settings)
    try:
        with host.opened():
            is_whole = yield from stores.redis(host)
            if is_whole:
                follow_copy(host)
                yield from _sites(host)
                yield from _consent(host)
            yield from stores.other_alarms(host)
            engine = yield from _models(host.engine if is_whole else partial(host.engine_of, None))
    except (GalleryError, ServiceError, UsageError) as error:
        yield Finding("Redis", "it cannot be used.", str(error))
        engine = yield from _models(partial(host.engine_of, None))
    yield from _liveness(host)
    # NVDEC opens after the engine, as in the service, to show that they can share the GPU.
    nvdec_gpu = (yield from _nvdec(settings.engine.gpus[0])) if settings.engine.nvdec else None
    yield stores.disk(settings.data_dir)
    yield stores.database(host)
    for name, fault in host.settings_faults.items():
        yield Finding(f"Setting {name}", "it cannot be used.", fault)
    if not host.settings.cameras:
        yield Finding("Cameras", "the settings have none, so none is checked.")
    elif engine:
        check_camera = partial(_camera, host, engine.detector, nvdec_gpu)
        with ThreadPoolExecutor(CAMERAS_AT_ONCE) as pool:
            for found in pool.map(check_camera, host.settings.usable_cameras()):
                yield from found


def _http(settings: HttpSettings) -> Iterator[Finding]:
    try:
        read_secret(settings.metrics_token, settings.metrics_token_file)
    except ValueError as error:
        yield Finding("HTTP", f"{error}.", "Correct http.metrics_token_file.")
    if settings.certificate_file:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(settings.certificate_file, settings.key_file, password="")
        except OSError as error:
            cure = "Correct http.certificate_file and http.key_file."
            yield Finding("HTTP", f"its certificate cannot be used: {error}.", cure)


def _sites(host: Installation) -> Iterator[Finding]:
    templates = host.gallery.count_templates()
    for site in sorted({camera.site for camera in host.settings.cameras.values()}):
        if not templates.get(site):
            cure = "Enrol people there, or correct the camera's site."
            yield Finding(f"Site {site}", "it has a camera, and nobody is enrolled.", cure)


def _consent(host: Installation) -> Iterator[Finding]:
    if people := faces_without_consent(host):
        cure = (
            "List them with `doorpost people list --without-consent`. For each, run "
            "`doorpost people consent ID DATE` or `doorpost people withdraw ID`."
        )
        yield Finding("Consent", f"people with photos, but without it: {len(people)}.", cure)


def _models(load: Callable[[], Engine]) -> Generator[Finding, None, Engine | None]:
    """Yields findings, and returns the engine if it loads."""
    try:
        engine = load()
        engine.pack.require_calibration()
    except (EngineError, ServiceError) as error:
        yield Finding("Models", "they cannot be used.", " ".join(str(error).split()))
        return None
    fell_back = engine.fell_back
    cure = "For the cause, run this again with DOORPOST_ENGINE__DEVICE=cuda." if fell_back else None
    yield Finding("Models", f"{engine.model_id} on {engine.provider} in {engine.precision}.", cure)
    if engine.on_gpu:
        yield Finding("Gallery", f"large shards go to the {'GPU' if gpu.usable() else 'CPU'}.")
    return engine


def _liveness(host: Installation) -> Iterator[Finding]:
    if any(scene.liveness for scene in host.settings.scenes_in_use()):
        try:
            host.liveness_models  # noqa: B018
        except EngineError as error:
            yield Finding("Liveness", "its models cannot be used.", " ".join(str(error).split()))
        else:
            yield Finding("Liveness", "its models load.")


def _nvdec(number: int) -> Generator[Finding, None, int | None]:
    """Yields a finding, and returns the GPU's number if it can decode video."""
    fault = nvdec_fault(number)
    cure = "In a container, add `video` to NVIDIA_DRIVER_CAPABILITIES." if fault else None
    yield Finding("NVDEC", f"{fault or 'it opens'}.", cure)
    return None if fault else number


def _camera(
    host: Installation, detector: Detector, nvdec_gpu: int | None, name: str
) -> list[Finding]:
    try:
        camera = host.settings.camera(name, host.settings.cameras[name])
    except UsageError as error:
        return [Finding(f"Camera {name}", "its settings cannot be used.", f"{error}.")]
    return cameras.check(camera, detector, host.logins_dir, nvdec_gpu)
