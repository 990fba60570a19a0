"""`doorpost run`, `worker`, `serve` and `demo`."""

import logging
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import UsageError
from doorpost.cli.terminal import Json, read_settings

if TYPE_CHECKING:
    from doorpost.installation import Installation
    from doorpost.service import ChooseCameras
    from doorpost.settings import Settings
    from stream.cameras import Camera, CameraSettings


Workers = Annotated[int | None, typer.Option(min=1, max=256, help="Worker processes.")]

log = logging.getLogger(__name__)


def run(
    urls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[URL | NAME=URL]...",
            help="Watch these in place of the file's. A configured NAME keeps its other settings.",
        ),
    ] = None,
    scene: Annotated[str | None, typer.Option(help="The scene of every camera.")] = None,
    workers: Workers = None,
) -> None:
    """Watch the cameras and publish events, until SIGTERM or Ctrl-C. SIGHUP rereads settings."""
    _run_service(workers, lambda settings: _cameras(settings, urls or [], scene))


def worker(
    site: Annotated[
        list[str] | None, typer.Option(help="Only this site's cameras. May be repeated.")
    ] = None,
    workers: Workers = None,
) -> None:
    """Watch this host's share of the cameras, among all hosts that use the same Redis."""

    def choose(settings: "Settings") -> list["Camera"]:
        # Another site's password files need not be on this host.
        tables = {n: t for n, t in settings.cameras.items() if not site or t.site in site}
        return _cameras(settings.model_copy(update={"cameras": tables}), [], None)

    _run_service(workers, choose, with_jobs=False, sites=site or ())


def serve() -> None:
    """Run the recorder, the sinks and HTTP, without any camera."""
    _run_service(None, None)


def _run_service(
    workers: int | None,
    choose: "ChooseCameras | None",
    *,
    with_jobs: bool = True,
    sites: Sequence[str] = (),
) -> None:
    from doorpost.runtime.signals import STOP, deferring, ending_quietly

    with ending_quietly(), deferring(signal.SIGHUP) as hung_up:
        from doorpost import service
        from doorpost.installation import Installation
        from engine.errors import EngineError

        def read() -> "Settings":
            settings = read_settings()
            _try_files(choose(settings) if choose else [])
            return settings.model_copy(update={"workers": workers or settings.workers})

        with (
            Installation(read()).opened(wait=False) as host,
            service.running(host, choose, with_jobs=with_jobs) as running,
        ):
            running.log_console_link()
            _require_sites(host, sites)
            running.await_gallery()
            with deferring(*STOP) as stopped:
                while not stopped():
                    running.tick()
                    try:
                        if hung_up():
                            running.reload(read())
                    except (EngineError, UsageError) as error:
                        log.error("The settings stay as they were. %s", error)


def demo(as_json: Json = False) -> None:
    """Run the whole service on a simulated camera, in a throwaway data folder."""
    from doorpost.runtime.signals import ending_quietly

    with ending_quietly():
        from doorpost.demo.show import show

        if not show(read_settings(), loop=sys.stdout.isatty(), as_json=as_json):
            raise typer.Exit(1)


def _cameras(settings: "Settings", urls: list[str], scene: str | None) -> list["Camera"]:
    tables = {}
    for number, text in enumerate(urls, 1):
        named = re.fullmatch(r"([^=:/]+)=(.+)", text)
        name, url = named.groups() if named else (f"camera{number}", text)
        if name in tables:
            raise UsageError(f"Two cameras are named {name}.")
        tables[name] = _table_for(settings, name, url) if named else _plain_table(url)
    tables = settings.console_cameras() | tables if urls else settings.usable_cameras()
    cameras = [settings.camera(name, table) for name, table in tables.items()]
    return [replace(each, scene=settings.scene(scene)) for each in cameras] if scene else cameras


def _require_sites(host: "Installation", names: Sequence[str]) -> None:
    """Refuses a mistyped site. While Redis is away, the console's sites are not known."""
    from redis import RedisError

    from doorpost.settings import suggestion
    from doorpost.stores.shared_settings import follow_copy

    with suppress(RedisError):
        follow_copy(host)
        sites = {*host.settings.sites, *(table.site for table in host.settings.cameras.values())}
        for name in set(names) - sites:
            raise UsageError(f"No camera is at the site {name!r}. {suggestion(name, sites)}")


def _try_files(cameras: list["Camera"]) -> None:
    from stream.capture.errors import SourceError
    from stream.capture.source import Source

    for camera in [camera for camera in cameras if camera.address.kind == "file"]:
        if not Path(camera.address.label).is_file():
            raise UsageError(f"Camera {camera.name}: not a file, and not a URL such as rtsp://...")
        try:
            with Source(camera):
                pass
        except SourceError as error:
            raise UsageError(f"Camera {camera.name}: {error}.") from None


def _table_for(settings: "Settings", name: str, url: str) -> "CameraSettings":
    """The camera of that name in the settings, if there is one, with only its address replaced."""
    from doorpost.settings import suggestion

    if name in settings.cameras:
        try:
            return settings.cameras[name].with_url(url)
        except ValueError as error:
            raise UsageError(f"Camera {name}: {error}") from None
    if settings.cameras:
        log.warning(
            "The settings have no camera %s, so it has no direction and the default site. %s",
            name,
            suggestion(name, settings.cameras),
        )
    return _plain_table(url)


def _plain_table(url: str) -> "CameraSettings":
    from pydantic import SecretStr

    from stream.cameras import CameraSettings

    return CameraSettings(url=SecretStr(url))
