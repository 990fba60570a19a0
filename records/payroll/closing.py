"""Closing a month, which freezes its figures, and reopening it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from sqlalchemy import Connection

from common import months
from common.times import DAY_MS, midnight_ms
from gallery.people import Person
from records import changed_months
from records.attendance.days import Day
from records.attendance.queries import Reader
from records.attendance.work import SPELL_GAP_MS
from records.errors import RecordsError
from records.payroll import closed_months
from records.payroll.closed_months import Adjustment, Undated
from records.payroll.figures import DayFigures, figures_of
from records.payroll.ledger import Ledger
from records.payroll.review import item_of
from records.settings import Rules


def close(
    connection: Connection,
    rules: Rules,
    people: Sequence[Person],
    month: str,
    author: str,
    now_ms: int,
    *,
    force: bool,
) -> int:
    """Freezes everyone's figures. Returns the number of days left to review, if `force`d."""
    ledger = Ledger(Reader(connection, rules, now_ms), people)
    first, last = months.days_of(month)
    if month in ledger.closed:
        raise RecordsError(f"{month} is closed already.")
    # The marks are read first, so a change that comes during the sums keeps its own.
    earlier = ledger.adjusted_by(month)
    marks = changed_months.read(connection, [month, *earlier])
    not_over = RecordsError(f"{month} is not over. Close it once its last shifts have ended.")
    if now_ms < _end_ms(ledger, last):
        raise not_over
    days: dict[str, list[DayFigures]] = defaultdict(list)
    left, unsettled = [], []
    for day, pay in ledger.worked_out(first, last):
        if day.under_way:
            raise not_over
        if _may_still_change(day, now_ms):
            unsettled.append((month, day.person.person_id))
        if item := item_of(day, pay):
            left.append((month, day.person.person_id))
        days[day.person.person_id].append(figures_of(day, pay, item))
    adjustments: dict[str, list[Adjustment]] = defaultdict(list)
    for each in earlier:
        revision = ledger.revision(each, with_review=True)
        # A change to a closed month can open a gap, which this month's adjustment would deduct.
        left += [(each, item.day.person.person_id) for item in revision.to_review]
        for who, adjustment in revision.adjustments:
            adjustments[who].append(adjustment)
    if left and not force:
        counts = ", ".join(f"{n:,} in {each}" for each, n in Counter(m for m, _ in left).items())
        raise RecordsError(
            f"Days are still to review: {counts}. Accept or keep each. "
            "Or force the closing: what you accept later is then paid as an adjustment."
        )

    is_stored = closed_months.store(connection, month, author, _undated(ledger), days, adjustments)
    if not is_stored or closed_months.all_closed(connection).keys() != {month, *ledger.closed}:
        raise RecordsError("Someone has closed or reopened a month meanwhile. Look again.")
    changed_months.clear(connection, marks)
    # A closed month shows in the review only for those who are marked.
    changed_months.mark(connection, unsettled)
    changed_months.keep_in_review(connection, left)
    return len(left)


def _end_ms(ledger: Ledger, last: date) -> int:
    """When that day is over for everyone, whatever their site's clock."""
    calendar = ledger.reader.calendar(ledger.people, last, last)
    days = (calendar.days_of(person, [last])[0] for person in ledger.people)
    ends_ms = (day.closes_ms for day in days if day.parts or not day.has_shift)
    return max([midnight_ms(last + timedelta(1), ledger.reader.rules.usual.timezone), *ends_ms])


def _may_still_change(day: Day, now_ms: int) -> bool:
    """Whether a passage that is yet to happen could become part of the day."""
    last = day.stays[-1] if day.stays else None
    if last and not last.exit:
        return True
    wait_ms = 2 * DAY_MS if last and not last.passages[-1].direction else 2 * SPELL_GAP_MS
    return now_ms < max(day.schedule.end_ms, last.end_ms if last else 0) + wait_ms


def _undated(ledger: Ledger) -> Undated:
    rules, cameras = ledger.reader.rules, ledger.reader.cameras
    zones = {name: str(site.timezone) for name, site in {**rules.sites, "": rules.usual}.items()}
    return Undated(zones, [each.camera for each in cameras if not each.attendance])


def reopen(connection: Connection, month: str) -> None:
    """Drops the frozen figures, so that the month follows the record again."""
    closed = closed_months.all_closed(connection)
    if month not in closed:
        raise RecordsError(f"{month} is not closed.")
    if closed[month].is_final:
        raise RecordsError(f"{month} cannot be reopened: its passages are past their retention.")
    paid = closed_months.adjustments_paid(connection, month)
    if later := {paid_in for paid_in, _, each in paid if each.month == month}:
        raise RecordsError(
            f"{max(later)} has paid adjustments for {month}. Reopen that month first."
        )
    closed_months.delete(connection, month)
    changed_months.mark(
        connection, [(each.month, who) for paid_in, who, each in paid if paid_in == month]
    )
