"""Withdrawing consent. `rosters` records its date."""

from doorpost.actions import rosters
from doorpost.installation import Installation
from gallery.people import Person


def withdraw(host: Installation, actor: str, person_id: str) -> Person:
    """Deletes the face, even if no consent was on record. Returns the person as they were."""
    person = host.gallery.require(person_id)
    rosters.save_person(host, actor, person.person_id, {"consent_date": None}, deletes_face=True)
    return person
