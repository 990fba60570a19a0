"""A throwaway installation for the benchmarks to enrol into and scan with."""

import argparse
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from doorpost.actions.enrolment import make_enroller
from doorpost.installation import Installation
from doorpost.settings import load_settings
from engine.loading import Engine
from engine.photos.folders import labelled_photos
from gallery.enrolment.enroller import EnrolOptions
from stream.address import Address
from stream.cameras import Camera
from stream.capture.source import Source
from stream.metrics import Metrics
from stream.offline.scan import scan
from stream.scenes import BUILT_IN, DEFAULT_SCENE


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "data", type=Path, help="the folder of evaluation data; see docs/figures.md"
    )
    return arguments


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{len(models)} cores of {models[0]}" if models else platform.machine()


class Rig:
    """An installation with one engine, and a copy of its gallery to scan against."""

    def __init__(self, host: Installation) -> None:
        self.host = host
        self.folder = host.settings.data_dir
        self.use(host.engine())

    def use(self, engine: Engine) -> None:
        self.engine = engine
        self._pipeline = self.host.pipeline(engine, None, Metrics())

    def enrol(self, *folders: Path) -> set[str]:
        """Makes these folders the gallery. Returns all ids, even where a photo was refused."""
        photos = dict(photo for folder in folders for photo in labelled_photos(folder))
        for person in self.host.gallery.people():
            if person.person_id not in photos.values():
                self.host.gallery.erase(person.person_id)
        enroller = make_enroller(self.host, EnrolOptions())
        for path, person_id in photos.items():
            enroller.enrol(path, person_id)
        self._pipeline.gallery.sync()
        return set(photos.values())

    def command(self, *arguments: str | Path) -> list[dict[str, Any]]:
        """Runs `doorpost` on this installation, and returns the JSON Lines that it prints."""
        done = subprocess.run(
            [sys.executable, "-m", "doorpost", *arguments],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"`doorpost {arguments[0]}` failed: {done.stderr}")
        return [json.loads(line) for line in done.stdout.splitlines()]

    @property
    def env(self) -> dict[str, str]:
        """The environment in which a command uses this installation's stores, and no others."""
        others = ("DOORPOST_REDIS_URL", "DOORPOST_DATABASE_URL", "DOORPOST_CONFIG")
        kept = {name: value for name, value in os.environ.items() if name not in others}
        return kept | {"DOORPOST_DATA_DIR": str(self.folder)}

    def scan(
        self, video: Path, *, liveness: bool = True, rest: bool = True
    ) -> list[dict[str, Any]]:
        """What `doorpost scan` does after its start-up. Composed clips need `liveness` off."""
        scene = replace(BUILT_IN[DEFAULT_SCENE], liveness=liveness, rest=rest)
        camera, pipeline = Camera(video.stem, Address.parse(str(video)), scene), self._pipeline
        with Source(camera) as source:
            steps = scan(pipeline, pipeline.new_analysis(camera), source, start_s=0)
            return [event.model_dump(mode="json") for step in steps for event in step.events]


@contextmanager
def rig() -> Iterator[Rig]:
    with TemporaryDirectory(prefix="doorpost-bench-") as folder:
        settings = load_settings(None).model_copy(
            update={"data_dir": Path(folder), "redis_url": None, "database_url": None}
        )
        with Installation(settings).opened() as host:
            yield Rig(host)
