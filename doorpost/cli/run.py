"""`doorpost run` and `doorpost demo`."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from doorpost.cli.terminal import Config, Json
from doorpost.errors import UsageError

if TYPE_CHECKING:
    from doorpost.settings import Settings
    from stream.cameras import Camera


def run(
    urls: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL | NAME=URL]...", help="In place of the configured cameras."),
    ] = None,
    scene: Annotated[str | None, typer.Option(help="The scene of every camera.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Worker processes.")] = None,
    config: Config = None,
) -> None:
    """Watch the cameras and publish events, until SIGTERM or Ctrl-C."""
    from doorpost.signals import ending_quietly, stop_signals

    with ending_quietly():
        from doorpost import service
        from doorpost.installation import Installation
        from doorpost.settings import load_settings

        settings = load_settings(config)
        cameras = _cameras(settings, urls or [], scene)
        with Installation(settings).opened() as host:
            service.prepare(host)
            count = workers or settings.workers
            with stop_signals() as stopped, service.running(host, cameras, count) as running:
                while not stopped():
                    running.tick()


def demo(as_json: Json = False, config: Config = None) -> None:
    """Run the whole service on a simulated camera, in a throwaway data folder."""
    from doorpost.signals import ending_quietly

    with ending_quietly():
        from doorpost.demo.show import show
        from doorpost.settings import load_settings

        if not show(load_settings(config), loop=sys.stdout.isatty(), as_json=as_json):
            raise typer.Exit(1)


def _cameras(settings: "Settings", urls: list[str], scene: str | None) -> list["Camera"]:
    from pydantic import SecretStr

    from stream.cameras import CameraSettings

    tables = {}
    for number, text in enumerate(urls, 1):
        named = re.fullmatch(r"([^=:/]+)=(.+)", text)
        name, url = named.groups() if named else (f"camera{number}", text)
        if name in tables:
            raise UsageError(f"Two cameras are named {name}.")
        tables[name] = CameraSettings(url=SecretStr(url))
    cameras = [settings.camera(name, table) for name, table in (tables or settings.cameras).items()]
    if not cameras:
        raise UsageError(
            "There is no camera. Give its URL, as in `doorpost run rtsp://camera.example/stream1`, "
            "or add a [cameras.NAME] table to doorpost.toml."
        )
    for camera in cameras:
        if camera.address.kind == "file" and not Path(camera.address.label).exists():
            raise UsageError(f"Camera {camera.name}: not a file, and not a URL such as rtsp://...")
    return [replace(each, scene=settings.scene(scene)) for each in cameras] if scene else cameras
