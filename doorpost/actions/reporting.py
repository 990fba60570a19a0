"""Reports, on the screen and as files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import date
from zlib import crc32

from common.errors import UsageError
from common.garbage import collector_paused
from common.times import dates_from, now_ms, today_in
from doorpost.actions.rules import current_rules
from doorpost.actions.shared_work import SharedWork
from doorpost.actions.visibility import require_person
from doorpost.installation import Installation
from doorpost.settings import suggestion
from gallery.people import Person, clean_id
from records.errors import RecordsError
from records.reports import day_rows, exports, today, workbooks
from records.reports.builder import Report, Reporter, of_now
from records.reports.exports import Form
from records.reports.one_day import OneDay, one_day
from records.reports.rows import DayRow, Kind, MusterRow, TotalRow
from records.reports.selection import Selection
from records.reports.today import Current, Group
from records.reports.workbooks import Write
from records.roster import dated_facts

WORKBOOK: Sequence[Kind] = ("days", "totals", "review")
"""The sheets of a workbook of attendance."""

ROUND_S = 15
"""Today works everyone out again in this time, for what only the clock changes. Any other change
shows at once."""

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
def reporter_of(
    host: Installation, selection: Selection, shared: SharedWork | None = None
) -> Iterator[Reporter]:
    """Over the record as it is now, and within the caller's limit."""
    if selection.last < selection.first:
        raise UsageError(
            f"The last day, {selection.last}, lies before the first, {selection.first}."
        )
    host.require_site(selection.site)
    shared = shared or SharedWork(host)
    shared.catch_up()
    rules, selection = current_rules(host), replace(selection, scope=host.scope)
    named = {person.person_id: person for person in map(host.gallery.require, selection.person_ids)}
    people = [*named.values()] or shared.people()
    # A transaction would hold its locks for as long as a download takes.
    with host.database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        reporter = Reporter(connection, rules, people, selection, now_ms())
        for person in named.values() if host.scope.is_limited else ():
            history = reporter.ledger.reader.places([person], *selection.period)
            places = history.places(person, dates_from(*selection.period))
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


@contextmanager
def report_pieces(
    host: Installation,
    kinds: Sequence[Kind],
    selection: Selection,
    shared: SharedWork | None = None,
    *,
    for_sheets: bool = False,
) -> Iterator[Iterator[Report]]:
    """Checks the selection at once. The rows are made as they are taken."""
    if "payroll" in kinds:
        require_department(host, selection.department)
    if shared and today.OF_NOW.issuperset(kinds) and not selection.person_ids:
        with reporter_of(host, selection, shared) as reporter:
            selection = reporter.selection
        muster = shared.muster.result(lambda: _muster(host, shared))
        yield (of_now(kind, muster, selection) for kind in kinds)
        return
    with reporter_of(host, selection, shared) as reporter:
        if for_sheets and any(reporter.has_more_rows(k, workbooks.MAX_SHEET_ROWS) for k in kinds):
            raise RecordsError(workbooks.TOO_MANY_ROWS)
        with closing(reporter.pieces(kinds)) as pieces:
            yield pieces


def write_report(
    host: Installation,
    actor: str | None,
    kinds: Sequence[Kind],
    selection: Selection,
    form: Form,
    write: Write,
    shared: SharedWork | None = None,
) -> None:
    """The console's screen asks all day long, so it gives no actor and leaves no audit entry."""
    with report_pieces(host, kinds, selection, shared, for_sheets=form == "xlsx") as pieces:
        if actor:
            audit_export(host, actor, kinds[0], selection)
        exports.write_file(kinds, pieces, form, write)


def audit_export(host: Installation, actor: str, kind: Kind, selection: Selection) -> None:
    """The audit log gets an entry for each person asked for."""
    period = f"{selection.first} to {selection.last}"
    detail = ", ".join(filter(None, (kind, period, selection.department, selection.site)))
    named = sorted(set(map(clean_id, selection.person_ids)))
    with host.database.begin() as connection:
        for person_id in named or (None,):
            host.audit(actor, "exported a report", person_id, detail, connection)


def attendance_today(
    host: Installation, shared: SharedWork, group: Group, finds: Finds, page: slice
) -> tuple[dict[Group, int], int, list[tuple[Current, DayRow]]]:
    """The size of each group, how many of this one the search finds, and a page of those."""
    everyone = shared.today.result(lambda: _currents(host, shared))
    groups = today.grouped(everyone, replace(_of_today(host), scope=host.scope))
    found = [c for c in groups[group] if finds(c.person.person_id, c.person.name, c.department)]
    rows = [(each, each.row()) for each in found[page]]
    return {name: len(members) for name, members in groups.items()}, len(found), rows


def _currents(host: Installation, shared: SharedWork) -> list[Current]:
    """Everyone's, whatever the caller's limit."""
    with collector_paused(), reporter_of(host, _of_today(host), shared) as reporter:
        now_s = reporter.now_ms // 1000

        def turn_ms(person_id: str) -> int:
            """Each has their own second in the round, so that no request has to work out all."""
            return 1000 * (now_s - (now_s + crc32(person_id.encode())) % ROUND_S)

        def work(people: Sequence[Person]) -> Iterator[tuple[str, Current]]:
            currents = today.currents(replace(reporter.ledger, people=people))
            return ((each.person.person_id, each) for each in currents)

        return today.by_arrival(shared.currents.rows(reporter, turn_ms, work))


def _muster(host: Installation, shared: SharedWork) -> list[MusterRow]:
    """Everyone's, whatever the caller's limit. Nothing of it is kept from before."""
    with collector_paused(), reporter_of(host, _of_today(host), shared) as reporter:
        return reporter.muster()


def _of_today(host: Installation) -> Selection:
    day = today_in(host.settings.site(None).timezone)
    return Selection(day, day)


def attendance_grid(
    host: Installation,
    selection: Selection,
    finds: Finds,
    order: Callable[[str], str],
    page: slice,
    shared: SharedWork | None = None,
) -> Grid:
    """A page of people, each with the same days that an export of the selection has."""
    with reporter_of(host, selection, shared) as reporter:
        ledger, period = reporter.ledger, selection.period
        history = ledger.reader.places(ledger.people, *period)
        days, matches = dates_from(*period), reporter.selection.matches
        found: list[Person] = []
        departments: dict[str, str] = {}
        for person in ledger.people:
            places = history.places(person, days)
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
