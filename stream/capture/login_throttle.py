"""Spaces out login attempts, so that a wrong password does not lock us out of a recorder.

Hikvision and Dahua devices bar an address for half an hour after a handful of refused logins, and
one recorder serves many cameras. So each device's attempts are kept in a small file, which all the
workers of a host share, and which outlasts a restart.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from common.files import private_folder
from stream.address import Address
from stream.capture.errors import LoginRefusedError, SourceError

RETRY_REFUSED_S = (30, 300, 900)
"""The pause before a refused login is tried again, after 1, 2, and more refusals at the device."""

TRY_ANOTHER_S = (2, 30, 300, 900)
"""The pause before an untried login is tried, while the device refuses 1, 2, 3, and more others."""

ANSWER_S = 1
"""How long other cameras wait for the answer to an attempt. A refusal comes at once."""

TRUSTED_S = 10
"""After a success, cameras with the same login may connect without waiting for this long."""

PATIENCE_S = 5
"""Someone who tries a login once is kept waiting for this long, and else told when to try again."""

FORGET_S = 3600
"""A device's refusals are forgotten this long after the last one."""


class TooSoonError(SourceError):
    """The login was not tried."""


class LoginHistory(BaseModel):
    """The stored attempts at one device. Keys are digests of logins, and times are Unix time."""

    accepted_s: dict[str, float] = {}
    refusals: dict[str, int] = {}
    refused_s: float = 0
    attempted_s: float = 0

    def wait_s(self, login: str, now_s: float) -> float:
        """How long this login must still wait before an attempt."""
        if 0 <= now_s - self.accepted_s.get(login, 0) < TRUSTED_S:
            return 0
        pause_s = 0
        if login in self.refusals:
            pause_s = _step(RETRY_REFUSED_S, sum(self.refusals.values()))
        elif self.refusals and login not in self.accepted_s:
            pause_s = _step(TRY_ANOTHER_S, len(self.refusals))
        return max(
            _remaining_s(self.refused_s, pause_s, now_s),
            _remaining_s(self.attempted_s, ANSWER_S, now_s),
        )


class LoginThrottle:
    """Says when one camera may try its login, and records the device's answer."""

    def __init__(
        self, folder: Path, address: Address, clock: Callable[[], float] = time.time
    ) -> None:
        private_folder(folder)
        device = hashlib.sha256(address.device.encode()).hexdigest()[:16]
        self._path = folder / f"{device}.json"
        # Two bytes tell one site's logins apart, and cannot give a password away.
        self._login = hashlib.sha256(f"{address.credentials}@{device}".encode()).hexdigest()[:4]
        self._clock = clock

    def claim_attempt(self) -> float:
        """Returns 0 and records an attempt if the caller may connect; else the seconds to wait."""
        with self._locked_history() as history:
            now_s = self._clock()
            if now_s - history.refused_s > FORGET_S:
                history.refusals = {}
            wait_s = history.wait_s(self._login, now_s)
            if not wait_s:
                history.attempted_s = now_s
        return wait_s

    def record_accepted(self) -> None:
        with self._locked_history() as history:
            history.accepted_s[self._login] = self._clock()
            history.refusals.pop(self._login, None)
            history.attempted_s = 0

    def record_refused(self) -> None:
        with self._locked_history() as history:
            history.accepted_s.pop(self._login, None)
            history.refusals[self._login] = history.refusals.get(self._login, 0) + 1
            history.refused_s = self._clock()

    @contextmanager
    def _locked_history(self) -> Iterator[LoginHistory]:
        with FileLock(self._path.with_suffix(".lock")):
            history = LoginHistory()
            with suppress(FileNotFoundError, ValidationError):
                history = LoginHistory.model_validate_json(self._path.read_bytes())
            before = history.model_dump_json()
            yield history
            # A full disk must not keep the cameras from connecting.
            if (after := history.model_dump_json()) != before:
                with suppress(OSError):
                    self._path.write_text(after)


@contextmanager
def one_attempt(folder: Path, address: Address) -> Iterator[None]:
    """For a block that tries the login once. Raises TooSoonError if it may not yet."""
    if not address.credentials:
        yield
        return
    throttle = LoginThrottle(folder, address)
    while wait_s := throttle.claim_attempt():
        if wait_s > PATIENCE_S:
            pause = f"{wait_s:.0f} seconds" if wait_s < 90 else f"{math.ceil(wait_s / 60)} minutes"
            raise TooSoonError(
                "not tried, because its device has recently refused a password",
                f"More wrong ones could lock Doorpost out. Check the login, and try in {pause}.",
            )
        time.sleep(wait_s)
    try:
        yield
    except LoginRefusedError:
        throttle.record_refused()
        raise
    throttle.record_accepted()


def _step(steps: tuple[int, ...], count: int) -> int:
    return steps[min(count, len(steps)) - 1]


def _remaining_s(since_s: float, pause_s: float, now_s: float) -> float:
    """What is left of a pause. A clock that was set back ends the pause rather than stretch it."""
    return max(since_s + pause_s - now_s, 0) if since_s <= now_s else 0
