"""Closing a month, which freezes its figures, and reopening it."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from common import months
from common.times import local_time
from gallery.people import Person
from records import changed_months
from records.errors import RecordsError
from records.payroll import closed_months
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
    ledger, (first, last) = Ledger(connection, rules, people, now_ms), months.days_of(month)
    if month in ledger.closed:
        raise RecordsError(f"{month} is closed already.")
    not_over = RecordsError(f"{month} is not over. Close it once its last shifts have ended.")
    if last >= local_time(now_ms, rules.usual.timezone).date():
        raise not_over
    # The marks are read first, so a change that comes during the sums keeps its own.
    earlier = ledger.adjusted_by(month)
    marks = changed_months.read(connection, [month, *earlier])
    days: dict[str, list[DayFigures]] = defaultdict(list)
    unreviewed = []
    for day, pay in ledger.worked_out(people, first, last):
        if day.under_way:
            raise not_over
        if item := item_of(day, pay):
            unreviewed.append(item)
        days[day.person.person_id].append(figures_of(day, pay, item))
    if unreviewed and not force:
        raise RecordsError(
            f"Days of {month} that are still to review: {len(unreviewed):,}. Accept or keep each. "
            "Or force the closing: what you accept later is then paid as an adjustment."
        )
    adjustments = ledger.adjustments(month)
    waiting = unreviewed + [
        item for each in earlier for item in ledger.to_review(*months.days_of(each))
    ]

    is_stored = closed_months.store(connection, month, author, days, adjustments)
    if not is_stored or closed_months.all_closed(connection).keys() != {month, *ledger.closed}:
        raise RecordsError("Someone has closed or reopened a month meanwhile. Look again.")
    changed_months.clear(connection, marks)
    # A closed month shows in the review only for those who are marked.
    left = [
        (months.month_of(item.day.schedule.date), item.day.person.person_id) for item in waiting
    ]
    changed_months.mark(connection, left)
    return len(unreviewed)


def reopen(connection: Connection, month: str) -> None:
    """Drops the frozen figures, so that the month follows the record again."""
    closed = closed_months.all_closed(connection)
    if month not in closed:
        raise RecordsError(f"{month} is not closed.")
    if closed[month].is_final:
        raise RecordsError(f"{month} cannot be reopened: its passages are past their retention.")
    paid = closed_months.adjustments_paid(connection)
    if later := {paid_in for paid_in, _, each in paid if each.month == month}:
        raise RecordsError(
            f"{max(later)} has paid adjustments for {month}. Reopen that month first."
        )
    closed_months.delete(connection, month)
    changed_months.mark(
        connection, [(each.month, who) for paid_in, who, each in paid if paid_in == month]
    )
