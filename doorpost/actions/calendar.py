"""Days off: a person's leave, and everyone's holidays. Both the first and the last day count."""

from datetime import date

from doorpost.installation import Installation
from records.roster import dated_facts
from records.roster.dated_facts import ALL_SITES, DatedFact


def list_days_off(host: Installation) -> list[DatedFact]:
    with host.database.connect() as connection:
        return dated_facts.days_off(connection)


def give_leave(
    host: Installation, actor: str, person_id: str, name: str, first: date, last: date
) -> DatedFact:
    person = host.gallery.require(person_id)
    leave = DatedFact(person.person_id, "leave", name or "leave", first, last)
    return _add(host, actor, "gave leave", leave)


def add_holiday(
    host: Installation, actor: str, site: str | None, name: str, first: date, last: date
) -> DatedFact:
    """Without a site, the holiday holds at all of them."""
    host.require_site(site)
    holiday = DatedFact(None, "holiday", f"{site or ALL_SITES} {name}", first, last)
    return _add(host, actor, "added a holiday", holiday)


def remove_days_off(host: Installation, actor: str, fact_id: str) -> None:
    with host.database.begin() as connection:
        fact = dated_facts.remove_days_off(connection, fact_id)
        host.audit(actor, "removed a leave or holiday", fact.person_id, _days(fact), connection)


def _add(host: Installation, actor: str, action: str, fact: DatedFact) -> DatedFact:
    with host.database.begin() as connection:
        dated_facts.add(connection, [fact])
        host.audit(actor, action, fact.person_id, _days(fact), connection)
    return fact


def _days(fact: DatedFact) -> str:
    return f"{fact.first_day} to {fact.last_day}"
