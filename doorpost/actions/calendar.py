"""The calendar: leave, holidays, and a changed shift. Both the first and the last day count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Literal

from common.errors import UsageError
from common.times import YEARS, dates_from, now_ms, today_in, unix_ms
from doorpost.actions.people import history_of
from doorpost.actions.rules import current_rules
from doorpost.actions.visibility import require_person, require_unlimited
from doorpost.installation import Installation
from doorpost.settings import suggestion
from gallery.people import Person
from records.attendance import corrections
from records.attendance.queries import Reader
from records.database.backend import Transaction
from records.payroll.ledger import Ledger
from records.roster import dated_facts
from records.roster.dated_facts import ALL_SITES, BOOKED, DatedFact
from records.roster.leave import Half, Leave, leave_of, type_in
from records.roster.public_holidays import public_holidays
from records.work_rules import shift_names

MAX_NAME_CHARS = 200
MAX_DAYS = 3660
YEARS_AHEAD = 4


@dataclass(frozen=True)
class Entry:
    id: str
    kind: Literal["leave", "holiday", "shift"]
    first: date
    last: date
    person_id: str | None
    name: str | None
    """The person's."""
    site: str | None
    """A holiday's, if it is not for all sites."""
    what: str
    leave: Leave | None


@dataclass(frozen=True)
class LeaveWanted:
    """Whole days, unless it has a half, hours, or a time on the first or the last day."""

    first: date
    last: date
    type: str | None = None
    """By default the type that the name holds, or else `leave`."""
    name: str | None = None
    half: Half | None = None
    hours: float | None = None
    start: time | None = None
    end: time | None = None


def list_entries(
    host: Installation, first: date = date.min, last: date = date.max, person_id: str | None = None
) -> list[Entry]:
    """Those that touch the period and the caller's limit. With a person, theirs and holidays."""
    if last < first:
        raise UsageError("The last day lies before the first. Check both dates.")
    with host.database.connect() as connection:
        facts = dated_facts.booked(connection, first, last, [person_id] if person_id else None)
    return _entries_in_sight(host, facts)


def _entries_in_sight(
    host: Installation, facts: Sequence[DatedFact], *, wholly: bool = False
) -> list[Entry]:
    """Of the facts that touch the caller's limit, or that lie `wholly` within it."""
    named = host.gallery.people({fact.person_id for fact in facts if fact.person_id})
    people = {person.person_id: person for person in named}
    history = history_of(host, named if host.scope.is_limited else [], dated_facts.PLACE)

    def is_visible(fact: DatedFact) -> bool:
        if not host.scope.is_limited:
            return True
        if person := people.get(fact.person_id or ""):
            last_day = fact.first_day + min(fact.last_day - fact.first_day, timedelta(MAX_DAYS))
            places = history.places(person, dates_from(fact.first_day, last_day))
            return (all if wholly else any)(host.scope.allows(*each) for each in places)
        site = fact.value.partition(" ")[0]
        return not fact.person_id and (
            not host.scope.sites or site in (ALL_SITES, *host.scope.sites)
        )

    return [_entry(fact, people.get(fact.person_id or "")) for fact in facts if is_visible(fact)]


def give_leave(host: Installation, actor: str, person_id: str, wanted: LeaveWanted) -> Entry:
    person = require_person(host, person_id, *_dates(wanted.first, wanted.last))
    rules = current_rules(host)
    kind = (wanted.type or type_in(wanted.name or "", rules.leave_types)).strip().casefold()
    if kind not in rules.leave_types:
        raise UsageError(
            f"There is no type of leave {kind!r}. {suggestion(kind, rules.leave_types)}"
        )
    leave = _leave(wanted, kind, is_paid=rules.leave_types[kind] == "paid")
    detail = leave.model_dump_json(exclude_none=True)
    name = (wanted.name or "").strip() or kind
    fact = DatedFact(person.person_id, "leave", name, wanted.first, wanted.last, detail=detail)
    _check_name(fact.value)
    with host.database.begin() as connection:
        if leave.start or leave.end:
            calendar = Reader(connection, rules, now_ms()).calendar(
                [person], wanted.first, wanted.last
            )
            days = calendar.days_of(person, dates_from(wanted.first - timedelta(1), wanted.last))
            # The small hours of a date belong to the night shift of the day before.
            start_ms = unix_ms(leave.start, days[0].zone) if leave.start else days[1].start_ms
            if days[0].parts and start_ms < days[0].end_ms:
                is_one_night = wanted.first == wanted.last and not leave.end
                last = days[0].date if is_one_night else wanted.last
                fact = replace(fact, first_day=days[0].date, last_day=last)
        stored = _add(host, actor, "gave leave", fact, connection)
        if not leave.is_whole:
            calendar = Reader(connection, rules, now_ms()).calendar(
                [person], wanted.first, wanted.last
            )
            days = calendar.days_of(person, dates_from(fact.first_day, fact.last_day))
            if not any(taken.leave == leave for day in days for taken in day.leave):
                raise UsageError(
                    "They are not due at work then, so that leave would be for nothing."
                )
    return _entry(stored, person)


def change_shift(
    host: Installation, actor: str, person_id: str, shift: str, first: date, last: date
) -> Entry:
    """Gives another shift, other hours or `off` for these days. It beats any roster."""
    person = require_person(host, person_id, *_dates(first, last))
    rules, shift = current_rules(host), shift.strip()
    if shift.casefold() != "off" and not rules.knows_shift(shift):
        if shift.casefold() == "leave":
            raise UsageError("Book leave as leave, and not as a shift.")
        if shift_names(shift, rules.shifts):
            raise UsageError(f"The hours of {shift!r} overlap each other.")
        choices = suggestion(shift, [*rules.shifts, *rules.rotas, "off"])
        raise UsageError(
            f"There is no shift {shift!r}. {choices} Or give hours, as in 10:00-14:00."
        )
    fact = DatedFact(person.person_id, "shift", shift, first, last, detail=BOOKED)
    with host.database.begin() as connection:
        return _entry(_add(host, actor, "changed a shift", fact, connection), person)


def add_holiday(
    host: Installation, actor: str, site: str | None, name: str, first: date, last: date
) -> Entry:
    """Without a site, the holiday holds at all of them."""
    require_unlimited(host, "change holidays")
    host.require_site(site)
    holiday = DatedFact(None, "holiday", f"{site or ALL_SITES} {name.strip()}", first, last)
    _dates(first, last)
    _check_name(name)
    with host.database.begin() as connection:
        return _entry(_add(host, actor, "added a holiday", holiday, connection), None)


def add_public_holidays(
    host: Installation,
    actor: str,
    site: str | None,
    country: str,
    region: str | None,
    years: Sequence[int] = (),
) -> list[Entry]:
    """Adds those that the calendar lacks, by default for this year and the next four."""
    require_unlimited(host, "change holidays")
    host.require_site(site)
    this_year, where = today_in(host.settings.site(site).timezone).year, site or ALL_SITES
    years = years or range(this_year, this_year + YEARS_AHEAD + 1)
    found = public_holidays(country, region, years)
    with host.database.begin() as connection:
        known = dated_facts.History(dated_facts.load(connection, []))
        facts = [
            DatedFact(None, "holiday", f"{where} {name}", day, day)
            for day, name in found
            if not known.holiday(where, day)
        ]
        dated_facts.add(connection, facts)
        place = "-".join(filter(None, (country, region))).upper()
        detail = f"{place}, {min(years)} to {max(years)}, {len(facts)} days"
        host.audit(actor, "added public holidays", None, detail, connection)
    return [_entry(fact, None) for fact in facts]


def remove_entry(host: Installation, actor: str, fact_id: str) -> None:
    with host.database.connect() as connection:
        fact = dated_facts.require_booked(connection, fact_id)
    if not _entries_in_sight(host, [fact], wholly=True):
        raise dated_facts.no_such_entry(fact_id)
    with host.database.begin() as connection:
        fact = dated_facts.remove_booked(connection, fact_id)
        if fact.subject == "holiday":
            require_unlimited(host, "change holidays")
        action = (
            "removed a changed shift" if fact.subject == "shift" else "removed a leave or holiday"
        )
        host.audit(actor, action, fact.person_id, _in_words(fact), connection)


def _leave(wanted: LeaveWanted, kind: str, *, is_paid: bool) -> Leave:
    start = datetime.combine(wanted.first, wanted.start) if wanted.start is not None else None
    end = datetime.combine(wanted.last, wanted.end) if wanted.end is not None else None
    minutes = None
    if wanted.hours is not None:
        if not 1 / 60 <= wanted.hours <= 24:
            raise UsageError("The hours of a day's leave must be over 0, and 24 at most.")
        minutes = round(wanted.hours * 60)
    if start and minutes and not end and wanted.first == wanted.last:
        end, minutes = start + timedelta(minutes=minutes), None
    if sum(map(bool, (wanted.half, minutes, start or end))) > 1:
        raise UsageError("Give only one of a half, a number of hours, or the times of the leave.")
    if start and end and end <= start:
        raise UsageError("The leave ends before it begins. Check both times.")
    return Leave(type=kind, paid=is_paid, half=wanted.half, minutes=minutes, start=start, end=end)


def _check_name(name: str) -> None:
    if len(name) > MAX_NAME_CHARS or not name.isprintable():
        raise UsageError(f"Give a name of up to {MAX_NAME_CHARS} printable characters.")


def _dates(first: date, last: date) -> list[date]:
    """The days of an entry. Raises UsageError if they can be none."""
    if last < first:
        raise UsageError("The last day lies before the first. Check both dates.")
    if first.year not in YEARS or last.year not in YEARS or (last - first).days > MAX_DAYS:
        raise UsageError("Check the years. An entry in the calendar lasts ten years at most.")
    return dates_from(first, last)


def _add(
    host: Installation, actor: str, action: str, fact: DatedFact, connection: Transaction
) -> DatedFact:
    """A repeat of the entry that holds, as from a second click, gives that entry."""
    history = dated_facts.History(dated_facts.load(connection, filter(None, [fact.person_id])))
    holding = history.fact_on(fact.person_id, fact.subject, fact.first_day)
    if holding and holding == fact:
        return holding
    if fact.person_id:
        _void_estimates(host, actor, fact, connection)
    dated_facts.add(connection, [fact])
    replaced = holding.value if holding and fact.subject == "shift" else ""
    host.audit(actor, action, fact.person_id, _in_words(fact, replaced), connection)
    return fact


def _void_estimates(
    host: Installation, actor: str, fact: DatedFact, connection: Transaction
) -> None:
    """They were made for the old schedule. Their days return to the review if they need to."""
    person, rules = host.gallery.require(str(fact.person_id)), host.settings.rules()
    last = min(fact.last_day, today_in(host.timezone_of(person)))
    if fact.first_day > last:
        return
    days = Ledger(Reader(connection, rules, now_ms()), [person]).worked_out(fact.first_day, last)
    for each in [each for day, _ in days for stay in day.stays for each in stay.passages]:
        if each.source == "estimate":
            corrections.void(connection, each.id, actor, f"the day's {fact.subject} changed")


def _entry(fact: DatedFact, person: Person | None) -> Entry:
    if person:
        kind: Literal["leave", "shift"] = "leave" if fact.subject == "leave" else "shift"
        leave = leave_of(fact) if kind == "leave" else None
        return Entry(
            fact.id,
            kind,
            fact.first_day,
            fact.last_day,
            person.person_id,
            person.name,
            None,
            fact.value,
            leave,
        )
    where, _, name = fact.value.partition(" ")
    site = None if where == ALL_SITES else where
    return Entry(fact.id, "holiday", fact.first_day, fact.last_day, None, None, site, name, None)


def _in_words(fact: DatedFact, replaced: str = "") -> str:
    """For the audit log. `replaced` is the shift that they had on the first day."""
    first, last = fact.first_day, fact.last_day
    days = f"on {first}" if first == last else f"from {first} to {last}"
    if fact.subject == "holiday":
        holiday = _entry(fact, None)
        where = f"the site {holiday.site}" if holiday.site else "all sites"
        return f"Holiday “{holiday.what}” {days}, at {where}"
    if fact.subject == "shift":
        return f"Shift “{fact.value}” {days}" + (f", instead of “{replaced}”" if replaced else "")
    leave = leave_of(fact)
    parts = (
        f"Leave “{fact.value}” {days}",
        leave.half and f"the {leave.half} half",
        leave.minutes and f"{leave.minutes / 60:.3g} hours a day",
        leave.start and f"starting {leave.start:%H:%M}",
        leave.end and f"ending {leave.end:%H:%M}",
        "paid" if leave.paid else "unpaid",
    )
    return ", ".join(str(part) for part in parts if part)
