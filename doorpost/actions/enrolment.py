"""Adding and deleting a person's enrolment photos."""

from collections.abc import Generator, Iterable, Sequence
from functools import partial
from pathlib import Path

from common.errors import NotFoundError
from doorpost.actions import reinstating, rosters
from doorpost.actions.person_words import differences
from doorpost.installation import Installation
from doorpost.stores import erased_ids
from doorpost.stores.scrubbing import scrubbing
from engine.photos.folders import without_system_files
from engine.photos.pool import photo_pool
from gallery.enrolment.enroller import Enroller, EnrolOptions, EnrolOutcome, PhotoSource
from gallery.enrolment.photo_owners import (
    KnownPeople,
    OwnedPhoto,
    RosterPhotos,
    confirm_owner,
    find_owners,
)
from gallery.enrolment.portraits import Portrait
from gallery.errors import GalleryError
from gallery.people import Person, clean_id
from gallery.photos import StoredPhoto
from records.roster.person_fields import cells_of

NO_SUCH_PHOTO = "They have no such photo."


def make_enroller(host: Installation, options: EnrolOptions) -> Enroller:
    """It loads the networks and a copy of the gallery, so keep it for a run of photos."""
    enroller = Enroller(
        host.gallery,
        host.engine_of,
        host.lowest_threshold,
        options,
        partial(erased_ids.erased_among, host),
        partial(erased_ids.allow_again, host),
        host.needs_consent,
    )
    if not options.dry_run:
        host.mark_gallery()
    return enroller


def find_photos(
    host: Installation, paths: Sequence[Path], roster: RosterPhotos | None, person_id: str | None
) -> list[OwnedPhoto]:
    """The photos in these files and folders, and in the roster, each with whose it seems to be."""
    known = KnownPeople(host.gallery.person_ids(), roster, partial(erased_ids.erased_among, host))
    return find_owners(without_system_files(paths), known, person_id)


def add_photo(
    host: Installation, actor: str, enroller: Enroller, person_id: str, photo: PhotoSource
) -> EnrolOutcome:
    """A new id makes a new person. A photo that is refused is an outcome, and raises nothing."""
    dry_run = enroller.options.dry_run
    if not dry_run:
        host.require_database()
    before = _stored(host, person_id)
    outcome = enroller.enrol(photo, person_id)
    if outcome.added_photo and not dry_run:
        host.audit(actor, "added a photo", outcome.person_id)
        if before:
            reinstating.record_return(host, actor, before)
    if before and outcome.changed_fields and not dry_run:
        cells = cells_of(host.gallery.require(outcome.person_id))
        detail = differences(before, {key: cells[key] for key in outcome.changed_fields})
        host.audit(actor, "changed a person", outcome.person_id, detail)
        rosters.record_changed_fields(host, actor, outcome.person_id, outcome.changed_fields)
    return outcome


def add_found_photos(
    host: Installation,
    actor: str,
    found: Sequence[OwnedPhoto],
    options: EnrolOptions,
    assumed: Iterable[Person] = (),
) -> Generator[EnrolOutcome]:
    """Adds those of `find_photos` one by one, while all cores work ahead on their faces.

    `assumed` are the people whom the dry run of a roster would have stored.
    """
    readable = [(each.path, each.copy_of or each.person_id) for each in found if not each.fault]
    with photo_pool(len(readable)) as pool:
        enroller = make_enroller(host, options)
        enroller.assume(assumed)
        portraits = enroller.portraits(readable, pool)
        for each in found:
            portrait = Portrait(each.path) if each.fault else next(portraits)
            yield _add_found_photo(host, actor, enroller, each, portrait)


def _add_found_photo(
    host: Installation, actor: str, enroller: Enroller, found: OwnedPhoto, portrait: Portrait
) -> EnrolOutcome:
    """Where the file's name leaves the owner open, the face decides."""
    photo = confirm_owner(found, lambda _, person_id: enroller.likeness(portrait, person_id))
    if photo.fault:
        return EnrolOutcome(str(photo.path), photo.person_id, "refused", photo.fault)
    return add_photo(host, actor, enroller, photo.person_id, portrait)


def get_photo(host: Installation, person_id: str, photo_id: str) -> StoredPhoto:
    for photo in host.gallery.photos(host.gallery.require(person_id)):
        if photo.photo_id == photo_id:
            return photo
    raise NotFoundError(NO_SUCH_PHOTO)


def delete_photo(host: Installation, actor: str, person_id: str, photo_id: str) -> None:
    person = host.gallery.require(person_id)
    if photo_id not in person.photo_ids:
        raise NotFoundError(NO_SUCH_PHOTO)
    with scrubbing(host), host.audited(actor, "deleted a photo", person.person_id):
        host.gallery.update(
            person.person_id,
            lambda now: now.with_photos(tuple(each for each in now.photo_ids if each != photo_id)),
        )


def _stored(host: Installation, person_id: str) -> Person | None:
    try:
        return host.gallery.person(clean_id(person_id))
    except GalleryError:
        return None  # the enroller says what is wrong
