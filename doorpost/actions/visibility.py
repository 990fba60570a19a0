"""Whom the caller may see. To a limited account, everyone else does not exist."""

from datetime import date

from common.errors import ForbiddenError
from common.times import today_in
from doorpost.installation import Installation
from gallery.errors import NoSuchPersonError
from gallery.people import Person
from records.roster import dated_facts


def require_person(host: Installation, person_id: str, *days: date) -> Person:
    """The person, if they are within the caller's limit on each of the days, or else today."""
    person = host.gallery.require(person_id)
    if host.scope.is_limited:
        with host.database.connect() as connection:
            history = dated_facts.History(dated_facts.load(connection, [person.person_id]))
        for day in days or [today_in(host.timezone_of(person))]:
            department = history.on(person.person_id, "department", day)
            if not host.scope.allows(department, history.sites_on(person, day)):
                raise NoSuchPersonError(f"Nobody with the id {person.person_id!r} is enrolled.")
    return person


def require_unlimited(host: Installation, what: str) -> None:
    """Refuses what would reach beyond the caller's limit. `what` is such as "close a month"."""
    if host.scope.is_limited:
        raise ForbiddenError(
            f"An account that is limited to departments or sites cannot {what}. Ask an admin."
        )
