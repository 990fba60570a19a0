"""Reports, on the screen and as files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date

from common.errors import UsageError
from common.times import dates_from, now_ms, today_in
from doorpost.actions.rules import current_rules
from doorpost.actions.visibility import require_person
from doorpost.installation import Installation
from doorpost.settings import suggestion
from gallery.people import Person, clean_id
from records.reports import batches, day_rows
from records.reports.builder import Report, Reporter
from records.reports.one_day import OneDay, one_day
from records.reports.rows import DayRow, Kind, TotalRow
from records.reports.selection import Selection
from records.reports.today import Current, Group, Now
from records.roster import dated_facts

WORKBOOK: Sequence[Kind] = ("days", "totals", "review")
"""The sheets of a workbook of attendance."""


Finds = Callable[..., bool]
"""Whether a search finds any of an id, a name and a department."""


@dataclass(frozen=True)
class PersonDays:
    person_id: str
    name: str | None
    days: list[DayRow]
    total: TotalRow


@dataclass(frozen=True)
class Grid:
    total: int
    """How many people match."""
    people: list[PersonDays]
    departments: list[str]
    """Those of the period. Spellings that differ only in case are one."""


@contextmanager
def reporter_of(host: Installation, selection: Selection) -> Iterator[Reporter]:
    """Over the record as it is now, and within the caller's limit."""
    if selection.last < selection.first:
        raise UsageError(
            f"The last day, {selection.last}, lies before the first, {selection.first}."
        )
    host.require_site(selection.site)
    host.recorder().catch_up()
    rules, selection = current_rules(host), replace(selection, scope=host.scope)
    named = {person.person_id: person for person in map(host.gallery.require, selection.person_ids)}
    people = [*named.values()] or host.gallery.people()
    with host.database.connect() as connection:
        reporter = Reporter(connection, rules, people, selection, now_ms())
        for person in named.values() if host.scope.is_limited else ():
            days = dates_from(selection.first, selection.last)
            places = reporter.ledger.calendar.history.places(person, days)
            if not any(host.scope.allows(*each) for each in places):
                require_person(host, person.person_id)
        yield reporter


def require_department(host: Installation, name: str | None) -> None:
    """Refuses a mistyped name, which would seem to have nothing to pay."""
    # A limited account must not learn which other departments exist.
    if name and not host.scope.is_limited:
        with host.database.connect() as connection:
            known = dated_facts.departments(connection)
        if name.casefold() not in map(str.casefold, known):
            raise UsageError(f"There is no department {name!r}. {suggestion(name, known)}")


def build_reports(host: Installation, kinds: Sequence[Kind], selection: Selection) -> list[Report]:
    """For the screen. The console asks all day long, so this leaves no audit entry."""
    if "payroll" in kinds:
        require_department(host, selection.department)
    with reporter_of(host, selection) as reporter:
        return batches.build(reporter, kinds)


def export_reports(
    host: Installation, actor: str, kinds: Sequence[Kind], selection: Selection
) -> list[Report]:
    """For a file or another program."""
    reports = build_reports(host, kinds, selection)
    audit_export(host, actor, kinds[0], selection)
    return reports


def audit_export(host: Installation, actor: str, kind: Kind, selection: Selection) -> None:
    """The audit log gets an entry for each person asked for."""
    period = f"{selection.first} to {selection.last}"
    detail = ", ".join(filter(None, (kind, period, selection.department, selection.site)))
    named = sorted(set(map(clean_id, selection.person_ids)))
    with host.database.begin() as connection:
        for person_id in named or (None,):
            host.audit(actor, "exported a report", person_id, detail, connection)


def attendance_today(
    host: Installation, group: Group, finds: Finds, page: slice
) -> tuple[dict[Group, int], int, list[tuple[Current, DayRow]]]:
    """The size of each group, how many of this one the search finds, and a page of those."""
    today = today_in(host.settings.site(None).timezone)
    with reporter_of(host, Selection(today, today)) as reporter:
        now = Now(reporter.ledger, reporter.selection)
        groups = now.groups()
        found = [c for c in groups[group] if finds(c.person.person_id, c.person.name, c.department)]
        rows = [(each, now.row_of(each)) for each in found[page]]
    return {name: len(members) for name, members in groups.items()}, len(found), rows


def attendance_grid(
    host: Installation, selection: Selection, finds: Finds, order: Callable[[str], str], page: slice
) -> Grid:
    """A page of people, each with the same days that an export of the selection has."""
    with reporter_of(host, selection) as reporter:
        ledger, period = reporter.ledger, (selection.first, selection.last)
        days, matches = dates_from(*period), reporter.selection.matches
        found: list[Person] = []
        departments: dict[str, str] = {}
        for person in ledger.people:
            places = ledger.calendar.history.places(person, days)
            for name, sites in places:
                if name and host.scope.allows(name, sites):
                    departments.setdefault(name.casefold(), name)
            names = [name for name, sites in places if matches(name, sites)]
            if names and finds(person.person_id, person.name, *names):
                found.append(person)
        shown = sorted(found, key=lambda each: order(each.name or each.person_id))[page]
        figures = replace(ledger, people=shown).figures(*period)
    people = [
        PersonDays(
            person.person_id,
            person.name,
            [day_rows.day_row(person, day) for day in figures[person.person_id]],
            day_rows.total_row(person, figures[person.person_id]),
        )
        for person in shown
    ]
    return Grid(len(found), people, sorted(departments.values(), key=order))


def describe_day(host: Installation, person_id: str, day: date) -> OneDay:
    person = require_person(host, person_id, day)
    with reporter_of(host, Selection(day, day, [person.person_id])) as reporter:
        return one_day(reporter.ledger, reporter.selection, person, day)
