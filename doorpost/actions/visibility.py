"""Whom and what the caller may see. To a limited account, everyone else does not exist."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from common.errors import ForbiddenError
from common.times import local_time, today_in
from doorpost.actions.people import history_of
from doorpost.installation import Installation
from events.hints import hinted_id
from events.history import time_ms
from gallery.errors import NoSuchPersonError
from gallery.people import Person
from records.roster import dated_facts

Event = dict[str, Any]


def require_person(host: Installation, person_id: str, *days: date) -> Person:
    """The person, if they are within the caller's limit on each of the days, or else today."""
    person = host.gallery.require(person_id)
    if host.scope.is_limited:
        within = _Within(host, [person])
        if not all(within.on(person.person_id, day) for day in days or [_today(host)]):
            raise NoSuchPersonError.of(person_id)
    return person


def require_unlimited(host: Installation, what: str) -> None:
    """Refuses what would reach beyond the caller's limit. `what` is such as "close a month"."""
    if host.scope.is_limited:
        raise ForbiddenError(
            f"An account that is limited to departments or sites cannot {what}. Ask an admin."
        )


def people_in_sight(host: Installation) -> list[Person]:
    """Everyone who is within the caller's limit today."""
    people = host.gallery.people()
    if not host.scope.is_limited:
        return people
    within, today = _Within(host, people), _today(host)
    return [person for person in people if within.on(person.person_id, today)]


def ids_in_sight(host: Installation, person_ids: Iterable[str]) -> set[str]:
    """Those of the ids whose people are within the caller's limit today."""
    ids = set(person_ids)
    if not host.scope.is_limited:
        return ids
    within, today = _Within(host, host.gallery.people(ids)), _today(host)
    return {person_id for person_id in ids if within.on(person_id, today)}


def events_in_sight(host: Installation, events: Sequence[Event]) -> list[Event | None]:
    """Each event as the caller may see it, or None in the place of one that they may not see.

    A person's event must be at one of the caller's sites, and the person within the limit on its
    day. An event that names nobody could be about anyone, so it needs the whole of its site.
    """
    if not (host.scope.is_limited and events):
        return list(events)
    ids = {who for event in events for who in (event.get("person_id"), hinted_id(event)) if who}
    within = _Within(host, host.gallery.people(ids))
    zones = {site: host.settings.site(site).timezone for site in {e.get("site") for e in events}}

    def shown(event: Event) -> Event | None:
        site, person_id, hinted = event.get("site"), event.get("person_id"), hinted_id(event)
        day = local_time(time_ms(event), zones[site]).date()
        is_within = within.on(person_id, day) if person_id else host.scope.has_all_of(site)
        if not (is_within and host.scope.reaches(site)):
            return None
        if hinted and not within.on(hinted, day):
            return {key: value for key, value in event.items() if key != "nearest"}
        return event

    return [shown(event) for event in events]


class _Within:
    """Tells on which days some people are within the caller's limit, from one reading of SQL."""

    def __init__(self, host: Installation, people: Sequence[Person]) -> None:
        self._scope = host.scope
        self._people = {person.person_id: person for person in people}
        self._history = history_of(host, people, dated_facts.PLACE)

    def on(self, person_id: str, day: date) -> bool:
        if (person := self._people.get(person_id)) is None:
            return False
        department = self._history.on(person_id, "department", day)
        return self._scope.allows(department, self._history.sites_on(person, day))


def _today(host: Installation) -> date:
    """On the clock by which a change to a person is dated, so that it counts at once."""
    return today_in(host.settings.site(None).timezone)
