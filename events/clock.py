"""Whether this host's clock can be believed.

Each reading is compared with the last one that was believed, which a file keeps. Within one boot
the time since the boot tells how far the clock should have moved. Across boots nothing does, so a
pause counts as real up to a limit. An operator confirms a longer one.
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
"""A step that we saw happen counts as a pause once the clock has kept to it for this long."""

SAVE_S = 600
BOOTS_KEPT = 50
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class ClockFault(StrEnum):
    UNSET = "unset"
    BEHIND = "behind"
    AHEAD = "ahead"


@dataclass(frozen=True)
class ClockReading:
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
    reading: ClockReading
    doubt: ClockFault | None
    likely_s: float
    """The clock's time or, if that is in doubt, our own count from the last one believed."""

    @property
    def likely_ms(self) -> int:
        return round(1000 * self.likely_s)

    @property
    def alarm(self) -> str | None:
        shown = f"The clock shows {day_of(self.reading.unix_s)}"
        if self.doubt is ClockFault.UNSET:
            return f"{shown}, so it is not set. Passages are kept, and dated once it is. Set it."
        return self.doubt and (
            f"{shown}, where {day_of(self.likely_s)} was expected. Nothing old is deleted "
            "meanwhile. Set the clock or, if it is right, run `doorpost clock confirm`."
        )


class ClockHistory(BaseModel):
    believed: ClockReading | None = None
    since_s: float | None = None
    """The first time that was believed, which had nothing to be compared with."""
    stepped_s: float | None = None
    """What the clock showed when a running process saw it step forward."""
    boots_s: dict[str, float] = {}
    """When each recent boot truly was. It dates what was seen in that boot."""
    doubted: dict[str, ClockReading] = {}
    """A reading of each boot's clock that is in doubt, in case it proves right."""

    def expected_s(self, reading: ClockReading) -> float:
        if self.believed is None:
            return reading.unix_s
        same_boot = self.believed.boot == reading.boot
        return self.believed.boot_s + reading.uptime_s if same_boot else self.believed.unix_s

    def doubt(self, reading: ClockReading) -> ClockFault | None:
        ahead_s = reading.unix_s - self.expected_s(reading)
        if reading.unix_s < EARLIEST_S:
            return ClockFault.UNSET
        if ahead_s < -TOLERANCE_S:
            return ClockFault.BEHIND
        unsettled = self._keeps_to_step(reading) and reading.unix_s < self._settled_s
        return ClockFault.AHEAD if ahead_s > MAX_PAUSE_S or unsettled else None

    def believe(self, reading: ClockReading, *, confirmed: bool = False) -> None:
        for boot, doubted in self.doubted.items():
            if confirmed or self._keeps_to_step(reading):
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

    def is_outdated_by(self, reading: ClockReading) -> bool:
        last = self.believed
        if last is None or last.boot != reading.boot or self.doubted:
            return True
        return reading.uptime_s - last.uptime_s > SAVE_S or abs(reading.boot_s - last.boot_s) > 1

    def _keeps_to_step(self, reading: ClockReading) -> bool:
        return self.stepped_s is not None and reading.unix_s > self.stepped_s - TOLERANCE_S / 2

    @property
    def _settled_s(self) -> float:
        return (self.stepped_s or 0) + SETTLE_S


class Clock:
    """All processes of a host share the file. Any thread may call."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = threading.Lock()
        self._unsaved: ClockHistory | None = None
        self._last: CheckedTime | None = None

    def now(self) -> CheckedTime:
        with self._turn:
            reading, memory, last = ClockReading.take(), self._load(), self._last
            before = memory.model_dump()
            if last and not last.doubt and reading.boot_s - last.reading.boot_s > TOLERANCE_S:
                explained = reading.unix_s - memory.expected_s(reading) <= TOLERANCE_S
                memory.stepped_s = None if explained else reading.unix_s
            doubt = memory.doubt(reading)
            likely_s = max(memory.expected_s(reading), EARLIEST_S) if doubt else reading.unix_s
            if doubt is None and memory.is_outdated_by(reading):
                memory.believe(reading)
            elif doubt in (ClockFault.AHEAD, ClockFault.BEHIND):
                memory.note_doubt(reading)
            if self._unsaved or memory.model_dump() != before:
                with suppress(OSError):  # a full disk must not stop the cameras
                    self._save(memory)
            self._last = CheckedTime(reading, doubt, likely_s)
            return self._last

    def compare(self, known_s: float) -> CheckedTime:
        """With a time that the record has reached. A host that is new has no other evidence."""
        with self._turn:
            memory = self._load()
            since_s = memory.since_s or time.time()
            is_news = memory.believed is None or memory.since_s is not None
            if is_news and EARLIEST_S <= known_s < since_s - MAX_PAUSE_S:
                with suppress(OSError):
                    self._save(ClockHistory(believed=ClockReading(known_s, 0, boot="")))
        return self.now()

    def boots_s(self) -> dict[str, float]:
        with self._turn:
            return self._load().boots_s

    def confirm(self) -> None:
        """Takes the operator's word that the clock is right."""
        with self._turn:
            memory = self._load()
            memory.believe(ClockReading.take(), confirmed=True)
            self._save(memory)

    def date_boot(self, boot: str, boot_s: float) -> None:
        """Takes the operator's word for a boot that ended before its clock was set."""
        with self._turn:
            memory = self._load()
            memory.boots_s[boot] = boot_s
            self._save(memory)

    def _load(self) -> ClockHistory:
        try:
            return self._unsaved or ClockHistory.model_validate_json(self._path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return ClockHistory()

    def _save(self, memory: ClockHistory) -> None:
        self._unsaved = memory
        write_whole(self._path, [memory.model_dump_json().encode()])
        self._unsaved = None


def day_of(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).date().isoformat()


@cache
def _boot() -> str:
    """Where the system does not tell, each process counts as a boot of its own."""
    return BOOT_ID.read_text().strip() if BOOT_ID.exists() else uuid4().hex
