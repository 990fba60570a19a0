"""`doorpost run`, `worker`, `serve` and `demo`."""

import logging
import re
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import UsageError
from doorpost.cli.terminal import Json, read_settings

if TYPE_CHECKING:
    from doorpost.settings import Settings
    from stream.cameras import Camera, CameraSettings


Workers = Annotated[int | None, typer.Option(min=1, max=256, help="Worker processes.")]

log = logging.getLogger(__name__)


def run(
    urls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[URL | NAME=URL]...",
            help="Watch only these. A configured NAME keeps its other settings.",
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
        from doorpost.settings import suggestion

        sites = {table.site for table in settings.cameras.values()}
        for name in set(site or ()) - sites:
            raise UsageError(f"No camera is at the site {name!r}. {suggestion(name, sites)}")
        # Another site's password files need not be on this host.
        tables = {n: t for n, t in settings.cameras.items() if not site or t.site in site}
        return _cameras(settings.model_copy(update={"cameras": tables}), [], None)

    _run_service(workers, choose, with_jobs=False)


def serve() -> None:
    """Run the recorder, the sinks and HTTP, without any camera."""
    _run_service(None, lambda settings: [])


def _run_service(
    workers: int | None, choose: Callable[["Settings"], list["Camera"]], *, with_jobs: bool = True
) -> None:
    from doorpost.runtime.signals import STOP, deferring, ending_quietly

    with ending_quietly(), deferring(signal.SIGHUP) as hung_up:
        from doorpost import service
        from doorpost.installation import Installation
        from engine.errors import EngineError

        def read() -> tuple["Settings", list["Camera"]]:
            settings = read_settings()
            settings = settings.model_copy(update={"workers": workers or settings.workers})
            return settings, choose(settings)

        settings, cameras = read()
        with (
            Installation(settings).opened(wait=False) as host,
            service.running(host, cameras, with_jobs=with_jobs) as running,
        ):
            running.log_console_link()
            running.await_gallery()
            with deferring(*STOP) as stopped:
                while not stopped():
                    running.tick()
                    try:
                        if hung_up():
                            running.apply(*read())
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
    from stream.capture.source import Source, SourceError

    tables = {}
    for number, text in enumerate(urls, 1):
        named = re.fullmatch(r"([^=:/]+)=(.+)", text)
        name, url = named.groups() if named else (f"camera{number}", text)
        if name in tables:
            raise UsageError(f"Two cameras are named {name}.")
        tables[name] = _table_for(settings, name, url) if named else _plain_table(url)
    cameras = [settings.camera(name, table) for name, table in (tables or settings.cameras).items()]
    if not cameras:
        raise UsageError(
            "There is no camera. Give its URL, as in `doorpost run rtsp://camera.example/stream1`, "
            "or add a [cameras.NAME] table to doorpost.toml."
        )
    for camera in [camera for camera in cameras if camera.address.kind == "file"]:
        if not Path(camera.address.label).is_file():
            raise UsageError(f"Camera {camera.name}: not a file, and not a URL such as rtsp://...")
        try:
            with Source(camera):
                pass
        except SourceError as error:
            raise UsageError(f"Camera {camera.name}: {error}.") from None
    return [replace(each, scene=settings.scene(scene)) for each in cameras] if scene else cameras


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
