"""Keeping wrong passwords from locking us out of a recorder.

Hikvision and Dahua devices bar an address for half an hour after a handful of refused logins,
and one recorder serves many cameras. So all the workers of a host, and those that come after a
restart, take their turns at a device from one small file.
"""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from stream.address import Address

RETRY_REFUSED_S = (30, 300, 900)
"""Before a refused login is tried again, by the number of refusals at the device."""

TRY_ANOTHER_S = (2, 30, 300, 900)
"""Before an untried login gets its chance, by the number of logins that the device refuses."""

ANSWER_S = 1
"""How long others wait for the answer to an attempt. A refusal comes at once."""

TRUSTED_S = 10
"""After a success, cameras with the same login need not take turns for this long."""

FORGET_S = 3600


class LoginHistory(BaseModel):
    accepted_s: dict[str, float] = {}
    refusals: dict[str, int] = {}
    refused_s: float = 0
    attempted_s: float = 0

    def wait_s(self, login: str, now_s: float) -> float:
        if 0 <= now_s - self.accepted_s.get(login, 0) < TRUSTED_S:
            return 0
        pause_s = 0
        if login in self.refusals:
            pause_s = _step(RETRY_REFUSED_S, sum(self.refusals.values()))
        elif self.refusals and login not in self.accepted_s:
            pause_s = _step(TRY_ANOTHER_S, len(self.refusals))
        return max(_left(self.refused_s, pause_s, now_s), _left(self.attempted_s, ANSWER_S, now_s))


class LoginThrottle:
    """One camera's view of its device's record."""

    def __init__(
        self, folder: Path, address: Address, clock: Callable[[], float] = time.time
    ) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        device = hashlib.sha256(address.device.encode()).hexdigest()[:16]
        self._path = folder / f"{device}.json"
        # Two bytes tell one site's logins apart, and cannot give a password away.
        self._login = hashlib.sha256(f"{address.credentials}@{device}".encode()).hexdigest()[:4]
        self._clock = clock

    def claim_attempt(self) -> float:
        """0 if the caller may connect now; otherwise the seconds until it might."""
        with self._record() as record:
            now_s = self._clock()
            if now_s - record.refused_s > FORGET_S:
                record.refusals = {}
            wait_s = record.wait_s(self._login, now_s)
            if not wait_s:
                record.attempted_s = now_s
        return wait_s

    def record_accepted(self) -> None:
        with self._record() as record:
            record.accepted_s[self._login] = self._clock()
            record.refusals.pop(self._login, None)
            record.attempted_s = 0

    def record_refused(self) -> None:
        with self._record() as record:
            record.accepted_s.pop(self._login, None)
            record.refusals[self._login] = record.refusals.get(self._login, 0) + 1
            record.refused_s = self._clock()

    @contextmanager
    def _record(self) -> Iterator[LoginHistory]:
        with FileLock(self._path.with_suffix(".lock")):
            record = LoginHistory()
            with suppress(FileNotFoundError, ValidationError):
                record = LoginHistory.model_validate_json(self._path.read_bytes())
            before = record.model_dump_json()
            yield record
            # A full disk must not keep the cameras from connecting.
            if (after := record.model_dump_json()) != before:
                with suppress(OSError):
                    self._path.write_text(after)


def _step(steps: tuple[int, ...], count: int) -> int:
    return steps[min(count, len(steps)) - 1]


def _left(since_s: float, pause_s: float, now_s: float) -> float:
    """A clock that was set back ends the pause rather than stretch it."""
    return max(since_s + pause_s - now_s, 0) if since_s <= now_s else 0
