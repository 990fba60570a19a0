"""Where a day becomes `late`, `present`, `absent`, `off`, `incomplete` or `no_coverage`.

`classify_day` decides this for one person and one day, and does no I/O. Nobody counts as absent,
late or gone early if the cameras could have missed them: such a day is `no_coverage`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from common.times import HOUR_MS, MINUTE_MS
from records.attendance.statuses import Status
from records.attendance.stays import Stay
from records.roster.schedule import ScheduledDay

FindGap = Callable[[str, int, int], str | None]
"""Given a direction, a start and an end, returns why a passage could have been missed, if so."""

CALL_OUT_GAP_MS = HOUR_MS
"""Work outside the shift that is this far from it is a call-out."""

UNSCHEDULED_WAIT_MS = 16 * HOUR_MS
"""Work outside any shift is taken to go on for this long, before its exit is called missing."""

UNDER_WAY = "the day is not over"
NO_EXIT = "no exit was seen"
NO_ENTRY = "no entry was seen"


class DayResult(NamedTuple):
    """A day's status and figures. A figure that is unknown, or does not apply, is None."""

    status: Status
    inside_ms: int | None = None
    """The time that the person is known to have been inside."""
    late_min: int | None = None
    left_early_min: int | None = None
    note: str | None = None


def on_shift(stays: Sequence[Stay], schedule: ScheduledDay) -> Sequence[Stay]:
    """The stays from the first that overlaps the scheduled work to the last. There may be none."""
    if not schedule.parts:
        return ()
    first, last = 0, len(stays)
    while first < last and stays[first].reach[1] <= schedule.start_ms:
        first += 1
    while first < last and stays[last - 1].reach[0] >= schedule.end_ms:
        last -= 1
    return stays[first:last]


def without_call_outs(stays: Sequence[Stay], attended: Sequence[Stay]) -> Sequence[Stay]:
    """The stays on the shift, and those that adjoin them. If none is on the shift, all of them."""
    if len(attended) in (0, len(stays)):
        return stays
    first, last = stays.index(attended[0]), stays.index(attended[-1])
    while first and stays[first].start_ms - stays[first - 1].end_ms < CALL_OUT_GAP_MS:
        first -= 1
    while last + 1 < len(stays) and stays[last + 1].start_ms - stays[last].end_ms < CALL_OUT_GAP_MS:
        last += 1
    return stays[first : last + 1]


def is_under_way(
    schedule: ScheduledDay, stays: Sequence[Stay], all_stays: Sequence[Stay], now_ms: int
) -> bool:
    """Whether more of the day may come. `all_stays` are the person's on all days."""
    if now_ms < schedule.closes_ms:
        return bool(stays) or schedule.opens_ms <= now_ms
    if not stays or stays[-1] is not all_stays[-1] or stays[-1].exit:
        return False
    return now_ms < stays[-1].start_ms + UNSCHEDULED_WAIT_MS and not on_shift(stays[-1:], schedule)


def classify_day(
    schedule: ScheduledDay,
    stays: Sequence[Stay],
    attended: Sequence[Stay],
    find_gap: FindGap,
    until_ms: int,
    under_way: bool,
) -> DayResult | None:
    """The day's status and figures, or None while it is too early to call the person absent.

    `attended` are the stays on the shift. `until_ms` is how far the day has come.
    """
    if not stays:
        return _day_without_passages(schedule, find_gap, until_ms, under_way)
    known_ms = 0
    for stay in stays:
        known_ms += stay.known_ms
    for stay in stays:
        if not stay.entry:
            return DayResult("incomplete", known_ms or None, note=NO_ENTRY)
        if not stay.exit and not (under_way and stay is stays[-1]):
            return DayResult("incomplete", known_ms or None, note=NO_EXIT)

    inside_ms = known_ms if stays[-1].exit else known_ms or None
    note = UNDER_WAY if under_way else schedule.off
    if not schedule.has_shift:
        return DayResult("present", inside_ms, note=note)
    if schedule.off:
        return DayResult("present", inside_ms, late_min=0, left_early_min=0, note=note)

    first, last = (attended or stays)[0], (attended or stays)[-1]
    late_min, early_min = _minutes_missed(schedule, attended or stays, until_ms)
    gap_before = _gap_before_entry(schedule, first, find_gap) if late_min else None
    gap_after = _gap_after_exit(last, until_ms, find_gap) if early_min else None
    if gap_before or gap_after:
        return DayResult(
            "no_coverage",
            inside_ms,
            late_min=None if gap_before else late_min,
            left_early_min=None if gap_after else early_min,
            note=gap_before or gap_after,
        )
    return DayResult("late" if late_min else "present", inside_ms, late_min, early_min, note)


def _minutes_missed(
    schedule: ScheduledDay, stays: Sequence[Stay], until_ms: int
) -> tuple[int, int | None]:
    """Whole minutes late and left early, over all parts of the shift.

    The second is None until the shift ends, since the person may return.
    """
    late_ms = early_ms = 0
    for start_ms, end_ms in schedule.parts:
        there = stays
        if len(schedule.parts) > 1:
            there = [stay for stay in stays if stay.start_ms < end_ms and start_ms < stay.reach[1]]
        if there:
            behind_ms = (there[0].start_ms - start_ms) // MINUTE_MS * MINUTE_MS
            late_ms += min(behind_ms, end_ms - start_ms) if behind_ms > schedule.grace_ms else 0
            early_ms += min(max(end_ms - there[-1].end_ms, 0), end_ms - start_ms)
        elif end_ms <= stays[-1].start_ms:
            late_ms += end_ms - start_ms
        else:
            early_ms += end_ms - start_ms
    if spare_ms := schedule.spare_ms:
        late_ms, early_ms = (
            max(late_ms - spare_ms, 0),
            max(early_ms - max(spare_ms - late_ms, 0), 0),
        )
    is_over = stays[-1].exit and until_ms >= schedule.end_ms
    return late_ms // MINUTE_MS, early_ms // MINUTE_MS if is_over else None


def _day_without_passages(
    schedule: ScheduledDay, find_gap: FindGap, until_ms: int, under_way: bool
) -> DayResult | None:
    if schedule.off:
        return DayResult("off", note=schedule.off)
    if under_way and until_ms <= schedule.start_ms + schedule.grace_ms + schedule.spare_ms:
        return None
    if gap := find_gap("in", schedule.opens_ms, min(schedule.end_ms, until_ms)):
        return DayResult("no_coverage", note=gap)
    return DayResult("absent", inside_ms=0, note=UNDER_WAY if under_way else None)


def _gap_before_entry(schedule: ScheduledDay, first: Stay, find_gap: FindGap) -> str | None:
    """Why an earlier arrival could have been missed. A time from a correction is trusted."""
    if first.passages[0].source != "camera":
        return None
    return find_gap("in", schedule.opens_ms, max(first.start_ms, schedule.start_ms))


def _gap_after_exit(last: Stay, until_ms: int, find_gap: FindGap) -> str | None:
    """Why a return or a later exit could have been missed. A time from a correction is trusted."""
    if last.passages[-1].source != "camera":
        return None
    return find_gap("in", last.end_ms, until_ms) or find_gap("out", last.end_ms, until_ms)
