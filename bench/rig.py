"""A throwaway installation for the benchmarks to enrol into and scan with."""

import argparse
import platform
from collections.abc import Iterator
from contextlib import contextmanager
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
from stream.pipeline import Pipeline
from stream.scenes import BUILT_IN, DEFAULT_SCENE


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds door/ and lobby/")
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
        self._gallery = self.host.replica(engine, sites=None)

    def enrol(self, *folders: Path) -> set[str]:
        """Makes these folders the gallery. Returns all ids, even where a photo was refused."""
        photos = dict(photo for folder in folders for photo in labelled_photos(folder))
        for person in self.host.gallery.people():
            if person.person_id not in photos.values():
                self.host.gallery.erase(person.person_id)
        enroller = make_enroller(self.host, EnrolOptions())
        for path, person_id in photos.items():
            enroller.enrol(path, person_id)
        self._gallery.sync()
        return set(photos.values())

    def scan(self, video: Path) -> list[dict[str, Any]]:
        """What `doorpost scan` does after its start-up."""
        camera = Camera(video.stem, Address.parse(str(video)), BUILT_IN[DEFAULT_SCENE])
        with Source(camera) as source:
            pipeline = Pipeline(self.engine, self._gallery, Metrics())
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
