"""Whether this host's clock can be trusted.

A wrong clock misdates events, and would make retention delete too much. So each reading is compared
with the last trusted one, which a file keeps. Within one boot, the uptime shows how far the clock
should have moved. Across boots nothing does, so a pause counts as real up to `MAX_PAUSE_S`. An
operator must confirm a longer one.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Self
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from common.files import write_whole
from common.times import DAY_S

EARLIEST_S = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
"""No Doorpost ran before this, so a clock that shows less has not been set."""

TOLERANCE_S = DAY_S
"""A smaller step is a correction, such as of a hardware clock that ran on local time."""

MAX_PAUSE_S = 60 * DAY_S
SETTLE_S = DAY_S
"""If a running process sees the clock jump forward, the new time is trusted only after this."""

SAVE_S = 600
BOOTS_KEPT = 50
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class ClockFault(StrEnum):
    """Why a clock is not trusted."""

    UNSET = "unset"
    BEHIND = "behind"
    AHEAD = "ahead"


@dataclass(frozen=True)
class ClockReading:
    """What the clock showed, with the host's uptime and the id of its boot at that moment."""

    unix_s: float
    uptime_s: float
    boot: str

    @classmethod
    def take(cls) -> Self:
        # Both clocks count while the host sleeps: BOOTTIME on Linux, and MONOTONIC on macOS.
        uptime_s = time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
        return cls(time.time(), uptime_s, _boot())

    @property
    def boot_s(self) -> float:
        """When the host started, by this clock. It changes only when the clock is stepped."""
        return self.unix_s - self.uptime_s


@dataclass(frozen=True)
class CheckedTime:
    """A reading of the clock, and whether to trust it."""

    reading: ClockReading
    doubt: ClockFault | None
    """What seems to be wrong with the clock, or None if it is trusted."""
    likely_s: float
    """The clock's time or, if that is in doubt, our own count from the last trusted reading."""

    @property
    def likely_ms(self) -> int:
        return round(1000 * self.likely_s)

    @property
    def alarm(self) -> str | None:
        """What to tell the operator, or None if the clock is trusted."""
        shown = f"The clock shows {day_of(self.reading.unix_s)}"
        if self.doubt is ClockFault.UNSET:
            return (
                f"{shown}, so it is not set. Set this computer's date and time. Until then, "
                "passages are held back, and they get their true time afterwards."
            )
        return self.doubt and (
            f"{shown}, where {day_of(self.likely_s)} was expected. Set the clock or, if it is "
            "right, run `doorpost clock confirm`. Until then, no old records are deleted."
        )


class ClockHistory(BaseModel):
    """The content of `clock.json`: what this host knows about its clock."""

    believed: ClockReading | None = None
    """The last reading that was trusted."""
    since_s: float | None = None
    """The first time that was trusted, when there was nothing to compare it with."""
    stepped_s: float | None = None
    """What the clock showed when a running process saw it step forward."""
    boots_s: dict[str, float] = {}
    """The true start of each recent boot, from which the messages of that boot are dated."""
    doubted: dict[str, ClockReading] = {}
    """For each boot whose clock is in doubt, one reading, in case that clock proves right."""

    def expected_s(self, reading: ClockReading) -> float:
        """What the clock should show now. After a reboot, this is only the earliest time."""
        if self.believed is None:
            return reading.unix_s
        same_boot = self.believed.boot == reading.boot
        return self.believed.boot_s + reading.uptime_s if same_boot else self.believed.unix_s

    def fault_of(self, reading: ClockReading) -> ClockFault | None:
        ahead_s = reading.unix_s - self.expected_s(reading)
        if reading.unix_s < EARLIEST_S:
            return ClockFault.UNSET
        if ahead_s < -TOLERANCE_S:
            return ClockFault.BEHIND
        settles_s = (self.stepped_s or 0) + SETTLE_S
        unsettled = self._step_persists(reading) and reading.unix_s < settles_s
        return ClockFault.AHEAD if ahead_s > MAX_PAUSE_S or unsettled else None

    def believe(self, reading: ClockReading, *, confirmed: bool = False) -> None:
        """Trusts this reading, and settles the start of each boot that was in doubt."""
        for boot, doubted in self.doubted.items():
            if confirmed or self._step_persists(reading):
                self.boots_s[boot] = doubted.boot_s
            elif -TOLERANCE_S < reading.unix_s - doubted.unix_s < MAX_PAUSE_S:
                # That clock may have been set, or may only have caught up. We cannot tell.
                self.boots_s.pop(boot, None)
        boots = [*(self.boots_s | {reading.boot: reading.boot_s}).items()]
        self.boots_s, self.doubted = dict(boots[-BOOTS_KEPT:]), {}
        self.believed, self.stepped_s = reading, None
        self.since_s = EARLIEST_S if confirmed else self.since_s or reading.unix_s

    def note_doubt(self, reading: ClockReading) -> None:
        known = self.doubted.get(reading.boot)
        if known is None or abs(reading.boot_s - known.boot_s) > 1:
            self.doubted[reading.boot] = reading

    def needs_update(self, reading: ClockReading) -> bool:
        """Whether a trusted reading is worth a write to the file."""
        last = self.believed
        if last is None or last.boot != reading.boot or self.doubted:
            return True
        return reading.uptime_s - last.uptime_s > SAVE_S or abs(reading.boot_s - last.boot_s) > 1

    def _step_persists(self, reading: ClockReading) -> bool:
        return self.stepped_s is not None and reading.unix_s > self.stepped_s - TOLERANCE_S / 2


class Clock:
    """Reads and checks the clock. A host's processes share the file, and any thread may call."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._unsaved: ClockHistory | None = None
        self._last: CheckedTime | None = None

    def now(self) -> CheckedTime:
        with self._lock:
            reading, history, last = ClockReading.take(), self._load(), self._last
            before = history.model_dump()
            if last and not last.doubt and reading.boot_s - last.reading.boot_s > TOLERANCE_S:
                # Another process may have accepted this jump already.
                explained = reading.unix_s - history.expected_s(reading) <= TOLERANCE_S
                history.stepped_s = None if explained else reading.unix_s
            doubt = history.fault_of(reading)
            likely_s = max(history.expected_s(reading), EARLIEST_S) if doubt else reading.unix_s
            if doubt is None and history.needs_update(reading):
                history.believe(reading)
            elif doubt in (ClockFault.AHEAD, ClockFault.BEHIND):
                history.note_doubt(reading)
            if self._unsaved or history.model_dump() != before:
                with suppress(OSError):  # a full disk must not stop the cameras
                    self._save(history)
            self._last = CheckedTime(reading, doubt, likely_s)
            return self._last

    def compare(self, known_s: float) -> CheckedTime:
        """Like `now`, but also checks the clock against the latest time in the database.

        A new host has no history of its own, so only this can show that its clock is far ahead.
        """
        with self._lock:
            history = self._load()
            since_s = history.since_s or time.time()
            is_unconfirmed = history.believed is None or history.since_s is not None
            if is_unconfirmed and EARLIEST_S <= known_s < since_s - MAX_PAUSE_S:
                with suppress(OSError):
                    self._save(ClockHistory(believed=ClockReading(known_s, 0, boot="")))
        return self.now()

    def boots_s(self) -> dict[str, float]:
        with self._lock:
            return self._load().boots_s

    def confirm(self) -> None:
        """Trusts the clock as it is now, on the operator's word."""
        with self._lock:
            history = self._load()
            history.believe(ClockReading.take(), confirmed=True)
            self._save(history)

    def date_boot(self, boot: str, boot_s: float) -> None:
        """Notes the true start of a boot that ended before its clock was set."""
        with self._lock:
            history = self._load()
            history.boots_s[boot] = boot_s
            self._save(history)

    def _load(self) -> ClockHistory:
        try:
            return self._unsaved or ClockHistory.model_validate_json(self._path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return ClockHistory()

    def _save(self, history: ClockHistory) -> None:
        self._unsaved = history
        write_whole(self._path, [history.model_dump_json().encode()])
        self._unsaved = None


def day_of(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).date().isoformat()


@cache
def _boot() -> str:
    """The id of this boot. Where the system has none, each process counts as its own boot."""
    return BOOT_ID.read_text().strip() if BOOT_ID.exists() else uuid4().hex
