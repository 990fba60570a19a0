"""Where a day becomes `late`, `present`, `absent`, `off`, `incomplete` or `no_coverage`.

`classify_day` decides this for one person and one day, and does no I/O. Nobody counts as absent,
late or gone early if the cameras could have missed them: such a day is `no_coverage`.

A punch, as at a time clock, is a passage that counts as an entry or an exit.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from common.times import MINUTE_MS
from records.attendance.pairing import NO_EXIT, Passage, Stays

Status = Literal["present", "late", "absent", "off", "incomplete", "no_coverage"]
FindGap = Callable[[str, int, int], str | None]
"""Given a direction, a start and an end, returns why a passage could have been missed, if so."""

MARGIN_MS = 120 * MINUTE_MS
"""People may arrive this long before a shift, and leave this long after it."""

SHORTEST_STAY_MS = 30 * MINUTE_MS
"""Closer sightings without a direction may be of someone who only lingered at the door."""

UNDER_WAY = "the day is not over"


class ScheduledDay(NamedTuple):
    """What is expected of one person on one day."""

    start_ms: int
    end_ms: int
    """The span of the shift, even on a day off. Without a shift, that of the calendar day."""
    has_shift: bool
    grace_ms: int = 0
    scheduled_ms: int = 0
    off: str | None = None
    """Why the person is not expected, such as the name of a holiday."""

    @property
    def opens_ms(self) -> int:
        """The earliest time at which we expect an arrival."""
        return self.start_ms - MARGIN_MS if self.has_shift else self.start_ms

    @property
    def closes_ms(self) -> int:
        """The latest time at which we expect a departure."""
        return self.end_ms + MARGIN_MS if self.has_shift else self.end_ms


class DayResult(NamedTuple):
    """A day's status and figures. A figure that is unknown, or does not apply, is None."""

    status: Status
    inside_ms: int | None = None
    late_min: int | None = None
    left_early_min: int | None = None
    note: str | None = None


def classify_day(
    schedule: ScheduledDay, stays: Stays, find_gap: FindGap, now_ms: int
) -> DayResult | None:
    """The day's status and figures, or None while it is too early to call the person absent."""
    under_way = schedule.opens_ms <= now_ms < schedule.closes_ms
    # Coverage is asked for only as far as the day has come.
    until_ms = now_ms if under_way else schedule.closes_ms
    if not stays.punches:
        return _day_without_passages(schedule, find_gap, until_ms, under_way)
    if stays.first_in is None or (stays.fault and not (under_way and _is_still_inside(stays))):
        return DayResult("incomplete", note=stays.fault)

    inside_ms = stays.inside_ms if stays.last_out else None
    note = UNDER_WAY if under_way else schedule.off
    if not schedule.has_shift:
        return DayResult("present", inside_ms, note=note)
    if schedule.off:
        return DayResult("present", inside_ms, late_min=0, left_early_min=0, note=note)

    late_min = _minutes_late(schedule, stays.first_in)
    early_min = _minutes_left_early(schedule, stays.last_out, until_ms)
    if early_min and _exit_is_doubtful(stays):
        return DayResult("incomplete", note=NO_EXIT)

    gap_before = _gap_before_entry(schedule, stays.first_in, find_gap) if late_min else None
    gap_after = _gap_after_exit(stays.punches[-1], until_ms, find_gap) if early_min else None
    if gap_before or gap_after:
        return DayResult(
            "no_coverage",
            inside_ms,
            late_min=None if gap_before else late_min,
            left_early_min=None if gap_after else early_min,
            note=gap_before or gap_after,
        )
    return DayResult("late" if late_min else "present", inside_ms, late_min, early_min, note)


def _minutes_late(schedule: ScheduledDay, first_in: Passage) -> int:
    """Whole minutes after the shift's start, or 0 if they are within the grace."""
    minutes = (first_in.time_ms - schedule.start_ms) // MINUTE_MS
    return minutes if minutes * MINUTE_MS > schedule.grace_ms else 0


def _minutes_left_early(
    schedule: ScheduledDay, last_out: Passage | None, until_ms: int
) -> int | None:
    """Whole minutes before the shift's end. None until it ends, since the person may return."""
    if last_out is None or until_ms < schedule.end_ms:
        return None
    return max(schedule.end_ms - last_out.time_ms, 0) // MINUTE_MS


def _day_without_passages(
    schedule: ScheduledDay, find_gap: FindGap, until_ms: int, under_way: bool
) -> DayResult | None:
    if schedule.off:
        return DayResult("off", note=schedule.off)
    if under_way and until_ms <= schedule.start_ms + schedule.grace_ms:
        return None
    if gap := find_gap("in", schedule.opens_ms, min(schedule.end_ms, until_ms)):
        return DayResult("no_coverage", note=gap)
    return DayResult("absent", inside_ms=0, note=UNDER_WAY if under_way else None)


def _is_still_inside(stays: Stays) -> bool:
    """Whether entries and exits alternate, and only the last entry lacks its exit."""
    directions = [punch.direction for punch in stays.punches]
    return directions == ["in", "out"] * (len(directions) // 2) + ["in"]


def _exit_is_doubtful(stays: Stays) -> bool:
    """Whether the last sighting, which has no direction, is too weak to show an early exit.

    It is strong enough only if the entry had no direction either, and the stay is not too short.
    """
    first_in, last_out = stays.punches[0], stays.punches[-1]
    if last_out.added or not last_out.guessed:
        return False
    return not first_in.guessed or stays.inside_ms < SHORTEST_STAY_MS


def _gap_before_entry(schedule: ScheduledDay, first_in: Passage, find_gap: FindGap) -> str | None:
    """Why an earlier arrival could have been missed. A time from a correction is trusted."""
    return None if first_in.added else find_gap("in", schedule.opens_ms, first_in.time_ms)


def _gap_after_exit(last_out: Passage, until_ms: int, find_gap: FindGap) -> str | None:
    """Why a return or a later exit could have been missed. A time from a correction is trusted."""
    if last_out.added:
        return None
    return find_gap("in", last_out.time_ms, until_ms) or find_gap("out", last_out.time_ms, until_ms)
