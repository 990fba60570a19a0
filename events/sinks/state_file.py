"""What a host remembers of its sinks. Redis may be away when one is added, or be emptied later."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, Field, FiniteFloat
from redis import Redis

from common.files import write_whole
from events.consumer_groups import Position
from events.sinks.claims import Subscription
from events.sinks.start_positions import BEGINNING, position_now, position_then

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    host: str = Field(default_factory=lambda: uuid4().hex, pattern=r"^\w+$")
    added_s: list[tuple[Subscription, FiniteFloat]] = []
    """In Unix time."""
    places: list[tuple[Subscription, Position]] = []
    missed: list[Subscription] = []


class SinkStateFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        stored = _read(path)
        self.host = stored.host
        """Its name among the claims. Containers may share a host name, or change it."""
        self.missed = set(stored.missed)
        """The sinks that the host has run without, until Redis knows of that."""
        self._added_s = dict(stored.added_s)
        self._places = dict(stored.places)
        # While we run, ages are kept on a clock that cannot jump.
        offset_s = time.monotonic() - time.time()
        self._ticks_s = {outlet: each + offset_s for outlet, each in stored.added_s}
        self._written: _Stored | None = None
        self._running = self._failing = False

    def keep(self, outlets: Collection[Subscription]) -> list[Subscription]:
        """Forgets all others. Returns those that are new."""
        new = [outlet for outlet in outlets if outlet not in self._added_s]
        self.missed |= self._added_s.keys() - outlets
        # One that is new at a start may come with an upgrade, a restore or a move.
        self.missed.update(new if self._running else ())
        self._running = True
        self._added_s = {each: self._added_s.get(each, time.time()) for each in outlets}
        self._ticks_s = {each: self._ticks_s.get(each, time.monotonic()) for each in outlets}
        self._places = {each: place for each, place in self._places.items() if each in outlets}
        return new

    def places(self, redis: Redis, new: Collection[Subscription]) -> dict[Subscription, Position]:
        """Where each sink begins. Those in `new` were added just now."""
        for outlet in self._added_s.keys() - self._places.keys():
            age_s = time.monotonic() - self._ticks_s[outlet]
            if outlet in new:
                self._places[outlet] = position_now(redis, outlet.stream)
            elif age_s >= 0:
                self._places[outlet] = position_then(redis, self._added_s[outlet], age_s)
            else:
                self._places[outlet] = BEGINNING  # the clock went back between two runs
        return self._places

    def save(self) -> None:
        """Only if the file is out of date. A disk that fails is no error."""
        stored = _Stored(
            host=self.host,
            added_s=sorted(self._added_s.items()),
            places=sorted(self._places.items()),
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
            # Without a ledger a sink goes on where it was. An old one could start it anew.
            with suppress(OSError):
                self._path.unlink()
        else:
            self._written, self._failing = stored, False


def _read(path: Path) -> _Stored:
    try:
        return _Stored.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return _Stored()
    except (OSError, ValueError):
        log.warning("%s cannot be read, and is begun anew.", path)
        return _Stored()
