"""The demo from start to end: enrol, play the camera, run the service, read the events back."""

import json
import shutil
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common.errors import ServiceError
from doorpost import service
from doorpost.actions.enrolment import add_photo, make_enroller
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.demo.footage import FPS, hallway, orl_photo, procession
from doorpost.demo.rtsp import SimulatedCamera
from doorpost.installation import Installation
from doorpost.runtime.signals import STOP, deferring
from doorpost.settings import NO_SINKS, HttpSettings, Settings
from engine.arrays import Pixels
from engine.packs.store import DEFAULT_PACK
from events.history import EventReader
from gallery.enrolment.enroller import EnrolOptions
from records.accounts import Account, Accounts
from stream.address import Address
from stream.cameras import Camera
from stream.scenes import BUILT_IN, DEFAULT_SCENE

ACTOR = "demo"
PASSERS = (1, 2, 31, 3, 4, 32, 5, 6, 33, 7, 34, 10)
STRANGERS = (31, 32, 33, 34)
ENROLLED = tuple(subject for subject in PASSERS if subject not in STRANGERS)
ENROLMENT_PHOTOS = (1, 2, 3)
PASSING_PHOTO = 5
EMPTY_ENDING_S = 4
"""The empty hallway is shown for this long, so that the last stranger is reported."""


def show(settings: Settings, *, loop: bool, as_json: bool) -> bool:
    """Runs the demo. Returns False only if it played to its end, and the counts were wrong."""
    photos = [orl_photo(subject, PASSING_PHOTO) for subject in PASSERS]
    played = threading.Event()

    def film() -> Iterator[Pixels]:
        while True:
            yield from procession(photos) if loop or not played.is_set() else ()
            yield from [hallway()] * (EMPTY_ENDING_S * FPS)
            played.set()

    seen: Counter[str | None] = Counter()
    with (
        TemporaryDirectory(prefix="doorpost-demo-") as folder,
        Installation(_temporary_settings(settings, Path(folder))).opened() as host,
        closing(SimulatedCamera(film, FPS)) as simulated,
    ):
        _enrol(host)
        _note(
            f"Enrolled {len(ENROLLED)} people from the ORL photos (Olivetti Research Laboratory)."
        )
        _note(f"They and {len(STRANGERS)} strangers now pass {simulated.url}, in other photos.")
        _note(f"These events are read back from Redis.{' Ctrl-C ends the demo.' if loop else ''}")
        _note("A stranger is reported a moment after leaving, with the time when they were seen.")
        _note("The passers are moving photos, so the demo runs with `liveness = false`.")
        scene = replace(BUILT_IN[DEFAULT_SCENE], liveness=False)
        camera = Camera("hallway", Address.parse(simulated.url), scene, preview=True)
        reader = EventReader(host.redis)

        def cameras(settings: Settings) -> list[Camera]:
            return [
                camera,
                *(settings.camera(*each) for each in settings.console_cameras().items()),
            ]

        with deferring(*STOP) as stopped, service.running(host, cameras) as running:
            with host.database.begin() as connection:
                Accounts(connection).add(Account(ACTOR, "user", "admin"))
                ticket = Accounts(connection).issue(ACTOR, "entry")
            _note(f"Open the console: {running.link(f'enter/{ticket}')}")
            while not stopped() and (loop or not played.is_set()):
                running.tick()
                if any(worker.restarts for worker in running.supervisor.workers):
                    raise ServiceError("The demo's worker failed.")
                for _, event in reader:
                    print(json.dumps(event) if as_json else _line(event), flush=True)
                    if "person_id" in event:
                        seen[event["person_id"]] += 1
    return loop or not played.is_set() or _summarise(seen, as_json)


def _temporary_settings(settings: Settings, folder: Path) -> Settings:
    """Settings that keep all data in `folder`, and send no event anywhere.

    The models are copied from the real data folder, so that they are downloaded only once.
    """
    pack = Installation(settings).pack_store.open(DEFAULT_PACK)
    for path in (pack.detector_path, pack.embedder_path):
        shutil.copy(path, folder)
    http = settings.http if "http" in settings.model_fields_set else HttpSettings(port=0)
    changes: dict[str, object] = {
        "data_dir": folder,
        "models_dir": folder,
        "redis_url": None,
        "database_url": None,
        "http": http,
        **NO_SINKS,
        "require_consent": False,
    }
    return settings.model_copy(update=changes)


def _enrol(host: Installation) -> None:
    enroller = make_enroller(host, EnrolOptions())
    for subject in ENROLLED:
        for number in ENROLMENT_PHOTOS:
            outcome = add_photo(
                host, ACTOR, enroller, _person_id(subject), orl_photo(subject, number)
            )
            if outcome.reason:
                _note(f"Refused {outcome.photo}: {outcome.reason}.")
    roster = "".join(f"{_person_id(subject)},ORL subject {subject}\n" for subject in ENROLLED)
    import_file(host, ACTOR, f"id,name\n{roster}".encode(), "The demo's roster", ImportOptions())


def _person_id(subject: int) -> str:
    return f"orl-{subject:02}"


def _line(event: dict[str, Any]) -> str:
    start = f"{event['time']}  {event['camera']}  {event['type']:11}"
    if "reason" in event:
        return f"{start} {event['reason']}"
    who = event["person_id"] or "-"
    return f"{start} {who:7} score {event['score']:.2f}, threshold {event['threshold']:.2f}"


def _summarise(seen: Counter[str | None], as_json: bool) -> bool:
    """Prints the totals, and returns whether each passer had one event of the right type."""
    named = [person_id for person_id in seen if person_id]
    repeats = sum(seen[person_id] - 1 for person_id in named)
    print(
        f"Recognised {len(named)} of {len(ENROLLED)} enrolled people, with {repeats} repeats. "
        f"{seen[None]} unknown, of {len(STRANGERS)} strangers.",
        file=sys.stderr if as_json else sys.stdout,
    )
    return (len(named), repeats, seen[None]) == (len(ENROLLED), 0, len(STRANGERS))


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
