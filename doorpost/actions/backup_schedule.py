"""When the daily backup is due, how the last one went, and the alarm if it is missing.

Its progress is in Redis, where all hosts see it and a restart keeps it. Like every alarm's key, it
is in no backup, so a restore brings back no old result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

from pydantic import BaseModel

from common.alarm import Alarm
from common.times import HOUR_MS, MINUTE_MS, local_time, unix_ms
from doorpost.installation import Installation

KEY = "doorpost:alarm:backup"
PAGE = "settings/backups"
GRACE_MS = 2 * HOUR_MS
RETRY_MS = 15 * MINUTE_MS


class Progress(BaseModel, frozen=True):
    """The fields of the hash at KEY."""

    first_begun_ms: int | None = None
    begun_ms: int | None = None
    """Set while one is being made. It stays if that process is killed."""
    asked: bool = False
    """An admin wants one now."""
    made_ms: int | None = None
    made_on: str | None = None
    """The host whose folder has the last one."""
    failed_ms: int | None = None
    failure: str | None = None
    """Why the last attempt failed. A success clears it."""
    undeleted: str | None = None
    """An old one that the last success could not delete."""


@dataclass(frozen=True)
class Schedule:
    """Once on each date of the zone's clock.

    When the clocks change, a time that occurs twice counts the first time, and a time that is
    skipped counts as if they had not changed yet.
    """

    daily_at: time
    zone: tzinfo

    def first_after(self, time_ms: int) -> int:
        return next(each for each in self._from_the_day_before(time_ms) if each > time_ms)

    def next_ms(self, progress: Progress, now_ms: int) -> int:
        """When the next attempt is due. After a downtime, that lies in the past."""
        last_ms = progress.failed_ms or progress.made_ms
        # A last attempt in the future was dated by a wrong clock, and must not hold up the next.
        if progress.asked or last_ms is None or last_ms > now_ms + GRACE_MS:
            return now_ms
        return last_ms + RETRY_MS if progress.failed_ms else self.first_after(last_ms)

    def overdue_since_ms(self, progress: Progress, now_ms: int) -> int | None:
        """When the missing backup was due, if that is longer ago than one may take."""
        due_ms = self.first_after(progress.made_ms) if progress.made_ms else progress.first_begun_ms
        return due_ms if due_ms and now_ms > due_ms + GRACE_MS else None

    def _from_the_day_before(self, time_ms: int) -> Iterator[int]:
        today = local_time(time_ms, self.zone).date()
        for days in range(-1, 3):
            yield unix_ms(datetime.combine(today + timedelta(days), self.daily_at), self.zone)


def schedule_of(host: Installation) -> Schedule | None:
    daily_at = host.settings.backups.daily_at
    return None if daily_at is None else Schedule(daily_at, host.settings.site(None).timezone)


def read_progress(host: Installation) -> Progress:
    fields: Any = host.redis.hgetall(KEY)
    return Progress(**{name.decode(): value for name, value in fields.items()})


def note(host: Installation, **fields: int | str | None) -> None:
    """Changes these fields of the progress, all at once. None clears one."""
    with host.redis.pipeline() as pipe:
        for name, value in fields.items():
            if value is None:
                pipe.hdel(KEY, name)
            else:
                pipe.hset(KEY, name, str(value))
        pipe.execute()


def alarm(host: Installation) -> Alarm | None:
    if (schedule := schedule_of(host)) is None:
        return None

    def shown(time_ms: int) -> str:
        moment = local_time(time_ms, schedule.zone)
        return f"{moment.day} {moment:%b %Y at %H:%M}"

    progress = read_progress(host)
    last = (
        f"The last one was made on {shown(progress.made_ms)}."
        if progress.made_ms
        else "None has been made yet."
    )
    if progress.failed_ms:
        return Alarm(
            "backup",
            f"The daily backup failed on {shown(progress.failed_ms)}. {last}",
            f"{progress.failure} Doorpost tries again every {RETRY_MS // MINUTE_MS} minutes, or "
            "when an admin presses Back up now.",
            PAGE,
        )
    if due_ms := schedule.overdue_since_ms(progress, host.clock.now().likely_ms):
        return Alarm(
            "backup",
            f"The daily backup is overdue: it was due on {shown(due_ms)}. {last}",
            "Doorpost is making it now."
            if progress.begun_ms
            else "Doorpost makes it as soon as it can. If this lasts, cure the other alarms, and "
            "check that `doorpost run` or `doorpost serve` runs.",
            PAGE,
        )
    if progress.undeleted:
        return Alarm(
            "backup",
            f"The old backup {progress.undeleted} cannot be deleted. {last}",
            "Delete it by hand, and check that Doorpost may write to that folder. This alarm ends "
            "with the next backup.",
            PAGE,
        )
    return None
