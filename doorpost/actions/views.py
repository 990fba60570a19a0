"""Door views: pictures of a face at the door, kept only of people who have agreed to it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from common.errors import ServiceError
from common.files import write_whole
from doorpost.actions.enrolment import add_photo, make_enroller
from doorpost.installation import Installation
from doorpost.stores.scrubbing import scrubbing
from gallery.collected_views import CollectedView
from gallery.enrolment.enroller import EnrolOptions, EnrolOutcome
from gallery.people import Person
from gallery.photos import StoredPhoto
from gallery.store import Outdated

Face = tuple[StoredPhoto, str]
"""A photo or a view, and the id of the person whom it shows."""


def allow(host: Installation, actor: str, person_ids: Sequence[str]) -> None:
    for person in [host.gallery.require(each) for each in person_ids]:
        with host.audited(actor, "recorded an agreement to collection", person.person_id):
            host.collected_views.allow(person.person_id)


def withdraw(host: Installation, actor: str, person_ids: Sequence[str]) -> int:
    """Ends their agreement and deletes their views. Returns the number of views."""
    people, count = [host.gallery.require(each) for each in person_ids], 0
    with scrubbing(host):
        for person in people:
            with host.audited(actor, "withdrew an agreement to collection", person.person_id):
                count += host.collected_views.withdraw(person.person_id)
    return count


def count_views(host: Installation) -> dict[str, int]:
    """For everyone who has agreed."""
    collected = host.collected_views
    return {person_id: len(collected.views(person_id)) for person_id in collected.agreed()}


def list_views(host: Installation, person_id: str) -> list[CollectedView]:
    return host.collected_views.views(host.gallery.require(person_id).person_id)


def export_views(
    host: Installation, actor: str, person_id: str, folder: Path
) -> list[CollectedView]:
    """Writes a person's views into the folder as JPEG files, and returns them."""
    person = host.gallery.require(person_id)
    if views := host.collected_views.views(person.person_id):
        host.audit(actor, "exported views", person.person_id)
    for view in views:
        write_whole(folder / f"{view.photo.photo_id}.jpg", [view.photo.cutout_jpeg])
    return views


def promote(host: Installation, actor: str, person_id: str, view_id: str) -> EnrolOutcome:
    """Makes a view one of the person's enrolment photos."""
    photos = {view.photo.photo_id: view.photo for view in list_views(host, person_id)}
    if view_id not in photos:
        raise ServiceError(f"{person_id} has no such view. See `doorpost views list ID`.")
    enroller = make_enroller(host, EnrolOptions())
    outcome = add_photo(host, actor, enroller, person_id, photos[view_id])
    if outcome.reason:
        raise ServiceError(f"The view is refused: {outcome.reason}.")
    return outcome


def export_for_training(host: Installation, actor: str) -> list[Face]:
    """The faces of everyone who has agreed. A trained pack outlasts their erasure."""
    people = host.gallery.people(host.collected_views.agreed())
    faces = list(stored_faces(host, people))
    with host.database.begin() as connection:
        for person_id in sorted({person_id for _, person_id in faces}):
            host.audit(actor, "exported faces for training", person_id, "", connection)
    return faces


def stored_faces(host: Installation, people: Iterable[Person]) -> Iterator[Face]:
    """These people's enrolment photos and collected views."""
    for person in people:
        with suppress(Outdated):
            views = [view.photo for view in host.collected_views.views(person.person_id)]
            photos = {each.photo_id: each for each in host.gallery.photos(person) + views}
            yield from ((photo, person.person_id) for photo in photos.values())
