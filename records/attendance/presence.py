"""Whether someone may be inside now. It errs toward yes, for a fire alarm's sake. No I/O."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from common.times import DAY_MS
from records.attendance.day_status import UNSCHEDULED_WAIT_MS, on_shift
from records.attendance.passages import SAME_PASSAGE_MS, Hint, Passage
from records.attendance.stays import Stay
from records.attendance.timeline import Timeline
from records.roster.schedule import MARGIN_MS, ScheduledDay

UNSEEN_EXIT_MS = 7 * DAY_MS
"""Someone whose exit was never seen stays listed for this long after they were due to leave."""

Certainty = Literal["inside", "maybe", "expected"]
"""`expected` is someone whose entry may have been missed, as when they are due at work now."""


class Presence(NamedTuple):
    certainty: Certainty
    why: str
    last: Passage | None
    """Their latest passage."""
    day: int
    """The index of the day that this is part of."""
    is_overdue: bool = False
    """Whether that day is over, so that they have probably left."""


def presence_of(
    timeline: Timeline, hints: Sequence[Hint], now_ms: int, *, is_on_staff: bool
) -> Presence | None:
    """None for someone who was seen to leave, or is not due."""
    stays = [(stay, n) for n, own in timeline.by_day.items() for stay in own]
    last, today = None, timeline.work.date_index(now_ms)
    if stays:
        stay, n = max(stays, key=lambda each: each[0].end_ms)
        last = stay.passages[-1]
        if presence := _after(stay, n, timeline.schedules[n], now_ms):
            return presence
    since_ms = max(now_ms - UNSCHEDULED_WAIT_MS, last.time_ms + SAME_PASSAGE_MS if last else 0)
    recent = [each for each in hints if since_ms < each.time_ms <= now_ms]
    for n, day in enumerate(timeline.schedules if is_on_staff else ()):
        if not day.off and any(start_ms <= now_ms < end_ms for start_ms, end_ms in day.parts):
            why = "left during their shift" if n in timeline.by_day else "due at work, and not seen"
            return Presence("expected", why, last, n)
    if recent and recent[-1].direction != "out":
        return Presence("expected", "a face like theirs was seen", last, today)
    schedule = timeline.schedules[today]
    is_usual = any((now_ms - s.start_ms) % DAY_MS < s.end_ms - s.start_ms for s in timeline.stays)
    if is_usual and is_on_staff and not (schedule.has_shift or schedule.off):
        return Presence("expected", "usually here at this time", last, today)
    return None


def _after(stay: Stay, n: int, schedule: ScheduledDay, now_ms: int) -> Presence | None:
    """What the person's latest stay says."""
    last = stay.passages[-1]
    if last.direction == "out":
        return None
    due_ms = (
        schedule.closes_ms if on_shift([stay], schedule) else stay.start_ms + UNSCHEDULED_WAIT_MS
    )
    if now_ms < max(due_ms, last.time_ms + MARGIN_MS):
        if last.direction:
            return Presence("inside", "came in", last, n)
        return Presence("maybe", "seen at a door that is used both ways", last, n)
    if not stay.exit and now_ms < due_ms + (UNSEEN_EXIT_MS if last.direction else DAY_MS):
        return Presence("maybe", "not seen to leave", last, n, is_overdue=True)
    return None
