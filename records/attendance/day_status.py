"""One person's day, judged. Pure. Nobody is blamed for what we could not have seen."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from common.times import MINUTE_MS
from records.attendance.pairing import NO_EXIT, Stays

Status = Literal["present", "late", "absent", "off", "incomplete", "no_coverage"]
CoverageGap = Callable[[str, int, int], str | None]
"""Tells why a passage in that direction, between those times, might have been missed."""

MARGIN_MS = 120 * MINUTE_MS
"""People come this long before a shift, and stay this long after it."""

LINGERING_MS = 30 * MINUTE_MS
UNDER_WAY = "the day is not over"


class ScheduledDay(NamedTuple):
    start_ms: int
    end_ms: int
    """Of the shift, on a day off too; without a shift, of the calendar day."""
    timed: bool
    """Whether it has a shift."""
    grace_ms: int = 0
    scheduled_ms: int = 0
    off: str | None = None
    """Why nobody is expected."""


class DayResult(NamedTuple):
    status: Status
    inside_ms: int | None = None
    late_min: int | None = None
    left_early_min: int | None = None
    note: str | None = None


def day_status(
    duty: ScheduledDay, stays: Stays, lapse: CoverageGap, now_ms: int
) -> DayResult | None:
    """None for a day on which it is too early to miss the person."""
    margin_ms = MARGIN_MS if duty.timed else 0
    opens_ms, closes_ms = duty.start_ms - margin_ms, duty.end_ms + margin_ms
    under_way = opens_ms <= now_ms < closes_ms
    if not stays.punches:
        if duty.off:
            return DayResult("off", note=duty.off)
        if under_way and now_ms <= duty.start_ms + duty.grace_ms:
            return None
        if why := lapse("in", opens_ms, min(duty.end_ms, now_ms) if under_way else duty.end_ms):
            return DayResult("no_coverage", note=why)
        return DayResult("absent", inside_ms=0, note=UNDER_WAY if under_way else None)

    first_in, last_out = stays.first_in, stays.last_out
    paired_so_far = under_way and stays.fault == NO_EXIT and _alternate(stays)
    if first_in is None or (stays.fault and not paired_so_far):
        return DayResult("incomplete", note=stays.fault)
    inside_ms = stays.inside_ms if last_out else None
    note = UNDER_WAY if under_way else duty.off
    if duty.off or not duty.timed:
        minutes = 0 if duty.timed else None
        return DayResult("present", inside_ms, minutes, minutes, note)

    late_min = (first_in.time_ms - duty.start_ms) // MINUTE_MS
    late_min = late_min if late_min * MINUTE_MS > duty.grace_ms else 0
    came_unseen = late_min and not first_in.added and lapse("in", opens_ms, first_in.time_ms)
    early_min, stayed_unseen = None, None
    if last_out and not (under_way and now_ms < duty.end_ms):
        early_min = max(duty.end_ms - last_out.time_ms, 0) // MINUTE_MS
        # A sighting without a direction is taken for the exit only at the end of a plausible stay.
        doubtful = last_out.guessed and (not first_in.guessed or stays.inside_ms < LINGERING_MS)
        if early_min and doubtful and not last_out.added:
            return DayResult("incomplete", note=NO_EXIT)
        if early_min and not last_out.added:
            span_ms = last_out.time_ms, min(closes_ms, now_ms) if under_way else closes_ms
            stayed_unseen = lapse("in", *span_ms) or lapse("out", *span_ms)
    if why := came_unseen or stayed_unseen:
        known_min = None if came_unseen else late_min, None if stayed_unseen else early_min
        return DayResult("no_coverage", inside_ms, *known_min, why)
    return DayResult("late" if late_min else "present", inside_ms, late_min, early_min, note)


def _alternate(stays: Stays) -> bool:
    return all(each.direction == ("in", "out")[n % 2] for n, each in enumerate(stays.punches))
