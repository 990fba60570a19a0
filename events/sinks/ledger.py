"""What a host remembers of its sinks. Redis may be away when one is added, or be emptied later."""

import logging
import time
from collections.abc import Collection
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, Field, FiniteFloat

from events.sinks.claims import Outlet

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    host: str = Field(default_factory=lambda: uuid4().hex, pattern=r"^\w+$")
    added_s: list[tuple[Outlet, FiniteFloat]] = []
    """In Unix time."""


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        stored = _read(path)
        self.host = stored.host
        """Its name among the claims. Containers may share a host name, or change it."""
        # While we run, ages are kept on a clock that cannot jump.
        offset_s = time.monotonic() - time.time()
        self._added_s = {
            outlet: min(added_s + offset_s, time.monotonic()) for outlet, added_s in stored.added_s
        }
        self.served = dict.fromkeys(self._added_s, True)
        """False for those that were dropped in this run. It is replaced, never changed."""

    def keep(self, outlets: Collection[Outlet]) -> dict[Outlet, float]:
        """Forgets all others. Returns when each was added, by the monotonic clock."""
        before = self._added_s
        self._added_s = {outlet: before.get(outlet, time.monotonic()) for outlet in outlets}
        self.served = {outlet: outlet in outlets for outlet in (*self.served, *outlets)}
        if self._added_s != before:
            try:
                self._write()
            except OSError as error:
                log.warning("Cannot write %s: %s.", self._path, error.strerror)
        return self._added_s

    def _write(self) -> None:
        offset_s = time.time() - time.monotonic()
        added_s = [(outlet, each + offset_s) for outlet, each in self._added_s.items()]
        draft = self._path.with_suffix(".draft")
        draft.touch(mode=0o600)
        draft.write_text(_Stored(host=self.host, added_s=added_s).model_dump_json())
        draft.replace(self._path)


def _read(path: Path) -> _Stored:
    try:
        return _Stored.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return _Stored()
    except (OSError, ValueError):
        log.warning("%s cannot be read, and is begun anew.", path)
        return _Stored()
