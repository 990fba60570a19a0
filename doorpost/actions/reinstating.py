"""Bringing back someone who was retired."""

from dataclasses import replace
from datetime import date, timedelta

from common.times import local_time, today_in
from doorpost.actions import rosters
from doorpost.installation import Installation
from gallery.people import Person
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact

NOT_EMPLOYED = f"{date.max}/"


def reinstate(host: Installation, actor: str, person_id: str) -> Person:
    """Puts them on the staff from today. Someone who is not retired is left as they are.

    A validity that has ended is lifted, or they would not be recognised, and be retired again.
    """
    person = host.gallery.require(person_id)
    if person.retired_s is None:
        return person
    last_day = person.permit.valid_until
    if last_day and last_day < today_in(host.timezone_of(person)).isoformat():
        rosters.save_person(host, actor, person.person_id, {"valid_until": None})
    # The gallery comes last: until then they are retired, so an interrupted call can be repeated.
    record_return(host, actor, person)
    return host.gallery.update(person.person_id, lambda now: replace(now, retired_s=None))


def record_return(host: Installation, actor: str, before: Person) -> None:
    """If they were retired, keeps the days since then from turning into absences."""
    if before.retired_s is None:
        return
    zone, who = host.timezone_of(before), before.person_id
    retired_on = local_time(round(1000 * before.retired_s), zone).date()
    first, last = retired_on + timedelta(1), today_in(zone) - timedelta(1)
    with host.database.begin() as connection:
        if first <= last:
            dated_facts.add(connection, [DatedFact(who, "employment", NOT_EMPLOYED, first, last)])
        host.audit(actor, "brought a person back", who, f"Retired since {retired_on}", connection)
