"""Withdrawing consent, and finding faces that lack it. `rosters` records its date."""

from doorpost.actions import rosters
from doorpost.installation import Installation
from gallery.people import Person


def withdraw(host: Installation, actor: str, person_id: str) -> Person:
    """Deletes the face, even if no consent was on record. Returns the person as they were."""
    person = host.gallery.require(person_id)
    rosters.save_person(host, actor, person.person_id, {"consent_date": None}, deletes_face=True)
    return person


def faces_without_consent(host: Installation) -> list[Person]:
    """Those whose photos were stored before their site required consent, and who gave none."""
    settings = host.settings
    if not any(settings.site(name).require_consent for name in (None, *settings.sites)):
        return []
    people = host.gallery.people()
    return [each for each in people if each.photo_ids and each.lacks_consent(host.needs_consent)]
