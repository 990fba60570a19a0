"""The shifts that one person's rows give, and the days on which each holds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from itertools import combinations
from typing import NamedTuple

from records.errors import RecordsError
from records.roster.dated_facts import DatedFact
from records.roster.person_fields import Row
from records.settings import Rules
from records.work_rules import SHIFTS_OFF

JOINER = "+"
ANY_DAY = date(2001, 1, 1)


class Shifts(NamedTuple):
    facts: list[DatedFact]
    before_start: list[int]
    """The rows that are left out, wholly or in part, as their days lie before the roster's."""
    without_shift: list[int]
    """The rows that are left out, as they give days but no shift."""


def shifts_of(rows: Mapping[int, Row], rules: Rules, start: date, earliest: date) -> Shifts:
    """`rows` are by their number. A shift holds from its `shift_from`, or else from `start`.

    None holds before `earliest`. Rows with the same days make one split shift.
    """
    found = Shifts([], [], [])
    first_number = min(rows)
    by_days: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for number, row in rows.items():
        days = row.get("shift_from", ""), row.get("shift_until", "")
        if row.get("shift") or ("shift" in row and number == first_number):
            by_days[days][number] = row["shift"]
        elif any(days):
            found.without_shift.append(number)

    who = rows[first_number]["id"]
    by_span: dict[tuple[date, date], DatedFact] = {}
    # Where two come to the same span, the later `shift_from` wins.
    for (since, until), cells in sorted(by_days.items()):
        own_first = date.fromisoformat(since) if since else start
        first, last = max(own_first, earliest), date.fromisoformat(until) if until else date.max
        value = _joined(who, cells, rules, has_days=bool(since or until), is_one_day=first == last)
        if last < first or own_first < first:
            found.before_start.extend(cells)
        if since and not until and first <= start:
            # This regular shift has taken over from that of a row without days.
            by_span.pop((start, last), None)
        if first <= last:
            by_span[first, last] = DatedFact(who, "shift", value, first, last)
    found.facts.extend(by_span.values())
    return found


def parts_of(value: str, rules: Rules) -> list[str]:
    """The shifts that a split shift consists of, or else just the one."""
    if value.casefold() in rules.shifts:
        return [value]
    return [part.strip() for part in value.split(JOINER) if part.strip()]


def is_known(value: str, rules: Rules) -> bool:
    return value.casefold() in SHIFTS_OFF or rules.knows_shift(value)


def _joined(
    who: str, cells: Mapping[int, str], rules: Rules, *, has_days: bool, is_one_day: bool
) -> str:
    """The one value for a person's cells with the same days. Raises RecordsError if they clash."""
    values = list({cell.casefold(): cell for cell in cells.values() if cell}.values())
    *others, last = map(str, cells)
    rows = f"rows {', '.join(others)} and {last} have" if others else f"row {last} has"
    if len(values) > 1 and not has_days:
        raise RecordsError(
            f"{rows} the id {who}, and differ in shift; give each its shift_from, "
            f"or write a split shift as {JOINER.join(values)}"
        )
    parts = list({p.casefold(): p for value in values for p in parts_of(value, rules)}.values())
    for pair in combinations(parts, 2):
        if clash := _clash(pair, rules, is_one_day):
            raise RecordsError(
                f"{rows} both {pair[0]} and {pair[1]} for {who} on the same days, {clash}; "
                "keep one, or change its days"
            )
    if len(values) < 2:
        return "".join(values)
    parts.sort(key=lambda part: shift.start if (shift := rules.shift(part)) else time.max)
    return JOINER.join(parts)


def _clash(pair: Sequence[str], rules: Rules, is_one_day: bool) -> str | None:
    names = [name.casefold() for name in pair]
    if any(name in SHIFTS_OFF for name in names):
        return "but a day off or of leave cannot be part of a split shift"
    one, other = map(rules.shift, names)
    if one and other:
        # A night may run into the next day's morning.
        days = [ANY_DAY + timedelta(n) for n in ((0,) if is_one_day else (-1, 0, 1))]
        theirs = [span for day in days for span in other.spans(day)]
        if any(a < d and c < b for a, b in one.spans(ANY_DAY) for c, d in theirs):
            return "and their hours overlap"
    return None
