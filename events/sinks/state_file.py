"""`sinks.json`: a host's id, and where each of its sinks starts. `claims` explains the scheme."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, Field, FiniteFloat
from redis import Redis

from common.files import write_whole
from events.consumer_groups import Position
from events.sinks.claims import Subscription
from events.sinks.start_positions import position_now, position_then

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    """The content of the file."""

    host: str = Field(default_factory=lambda: uuid4().hex, pattern=r"^\w+$")
    added_s: list[tuple[Subscription, FiniteFloat]] = []
    """When each sink was added, in Unix time."""
    places: list[tuple[Subscription, Position]] = []
    """Where each sink starts. It is missing until the host has reached Redis."""
    missed: list[Subscription] = []


@dataclass
class _Start:
    """When a sink was added, and the position in its stream that this corresponds to."""

    unix_s: float
    monotonic_s: float
    """The same moment, on a clock that cannot jump while we run."""
    position: Position | None = None


class SinkStateFile:
    """What a host must remember of its sinks while Redis is down, or after Redis was emptied."""

    def __init__(self, path: Path) -> None:
        self._path = path
        stored = _read(path)
        self.host = stored.host
        """The host's id in its claims. A host name would not do: containers share or change it."""
        self.missed = set(stored.missed)
        """The sinks that the host has run without. They stay here until Redis has been told."""
        offset_s, positions = time.monotonic() - time.time(), dict(stored.places)
        self._starts = {
            each: _Start(unix_s, unix_s + offset_s, positions.get(each))
            for each, unix_s in stored.added_s
        }
        self._written: _Stored | None = None
        self._failing = False

    def update(self, subscriptions: set[Subscription], *, at_start: bool) -> set[Subscription]:
        """Keeps these subscriptions, forgets all others, and returns those that are new."""
        added, removed = subscriptions - self._starts.keys(), self._starts.keys() - subscriptions
        # A sink that is new to the file at a start may have run all along: an upgrade, a restore
        # or a move also begins with an empty file.
        self.missed |= removed if at_start else removed | added
        for each in removed:
            del self._starts[each]
        for each in added:
            self._starts[each] = _Start(time.time(), time.monotonic())
        return added

    def start_positions(
        self, redis: Redis, just_added: Collection[Subscription]
    ) -> dict[Subscription, Position]:
        """Where each sink starts. A position is worked out once, when Redis is first reached."""
        for each, start in self._starts.items():
            if start.position is None and each in just_added:
                start.position = position_now(redis, each.stream)
            elif start.position is None:
                age_s = time.monotonic() - start.monotonic_s
                start.position = position_then(redis, start.unix_s, age_s)
        return self._positions()

    def save(self) -> None:
        """Writes the file if it is out of date. A failure is logged, and not raised."""
        stored = _Stored(
            host=self.host,
            added_s=sorted((each, start.unix_s) for each, start in self._starts.items()),
            places=sorted(self._positions().items()),
            missed=sorted(self.missed),
        )
        if stored == self._written:
            return
        try:
            write_whole(self._path, [stored.model_dump_json().encode()])
        except OSError as error:
            if not self._failing:
                log.warning("Cannot write %s: %s.", self._path, error.strerror)
            self._written, self._failing = None, True
            # Without a file, a sink goes on where it was. An outdated file could restart it.
            with suppress(OSError):
                self._path.unlink()
        else:
            self._written, self._failing = stored, False

    def _positions(self) -> dict[Subscription, Position]:
        return {each: start.position for each, start in self._starts.items() if start.position}


def _read(path: Path) -> _Stored:
    try:
        return _Stored.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return _Stored()
    except (OSError, ValueError):
        log.warning("%s cannot be read, so a new one is written.", path)
        return _Stored()
