"""Deciding whose photo a file is, from its path, the roster and the people already known.

`find_owners` goes by names alone. Where they leave a doubt, `confirm_owner` decides by the face, or
refuses the photo.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.errors import PhotoError
from engine.photos import file_names
from engine.photos.file_names import folded
from engine.photos.folders import FoundPhoto, find_photos, is_folder, locator, photos_of
from gallery.enrolment.enroller import Likeness

NAMELESS = (
    "its file name is not a person's id. For one person's photos, add --person ID. "
    "If each person has a folder, enrol the folder that holds those folders"
)
IN_A_GROUP = (
    "its file name is an id on the roster, but its folder's name is not; "
    "enrol that folder by itself"
)
NOT_THEIR_FOLDER = (
    "the roster gives a folder that is not named after the person's id, and may hold other "
    "people; name their file in the roster, or rename the folder"
)
LISTED_TWICE = "the roster lists it for several people; leave it in one person's row"


@dataclass(frozen=True)
class RosterPhotos:
    """The photos that a roster file lists. Their paths are relative to the file's folder."""

    path: Path
    photos: Mapping[str, Sequence[str]]
    """Every id on the roster, with its cells in the column `photo`."""


@dataclass(frozen=True)
class KnownPeople:
    """The ids that exist already, which take precedence over guesses from a file's name."""

    enrolled: Set[str] = field(default_factory=set)
    roster: RosterPhotos | None = None
    erased: Callable[[list[str]], set[str]] = lambda _: set()
    """Returns those of some ids that were erased. Erased ids can be tested, but not listed."""


@dataclass(frozen=True)
class OwnedPhoto:
    """A photo and the id to enrol it under."""

    path: Path
    person_id: str
    fault: str | None = None
    """Why the photo is refused, if it is."""
    nested: bool = False
    """Whether it lies in a subfolder, so that `person_id` may really name a department."""
    copy_of: str | None = None
    """The person whose photo it may really be: `ana`, if `person_id` is `ana (1)`."""


def find_owners(
    paths: Sequence[Path], known: KnownPeople, person_id: str | None = None
) -> list[OwnedPhoto]:
    """Gives each photo an id: from the roster, or else `person_id`, or else its path.

    The result is in the order to enrol in. Photos that `confirm_owner` must check come last,
    because it compares them with those already enrolled.
    """
    listed, taken = list[OwnedPhoto](), set[str]()
    if known.roster:
        listed = _from_roster(known.roster)
        taken = set(map(os.path.realpath, [known.roster.path, *(each.path for each in listed)]))
    if person_id is None:
        given = list(_from_names(find_photos(paths), known))
    else:
        given = [
            OwnedPhoto(each.path, person_id, each.fault) for each in photos_of(person_id, paths)
        ]
    listed += [photo for photo in given if os.path.realpath(photo.path) not in taken]
    return sorted(listed, key=lambda photo: (photo.nested, photo.copy_of is not None))


def confirm_owner(photo: OwnedPhoto, likeness: Callable[[Path, str], Likeness]) -> OwnedPhoto:
    """Returns the photo with its final id, or with a fault.

    `likeness` compares a photo with a person's stored ones.
    """
    path, person_id = photo.path, photo.person_id
    if photo.fault:
        return photo
    try:
        if photo.nested and likeness(path, person_id) is not Likeness.SAME:
            raise PhotoError(
                f"it is in a folder within {person_id}, and matches no enrolled photo of "
                f"{person_id}; for several people, enrol the folder just above theirs, or for one, "
                "give their folder with --person ID"
            )
        if photo.copy_of is None:
            return photo
        result = likeness(path, photo.copy_of)
        if result is Likeness.UNSURE:
            raise PhotoError(
                f"its name suggests a second photo of {photo.copy_of}, but the face neither "
                "confirms that nor rules it out; enrol it with --person ID"
            )
    except PhotoError as error:
        return replace(photo, fault=str(error))
    return OwnedPhoto(path, photo.copy_of if result is Likeness.SAME else person_id)


def _from_roster(roster: RosterPhotos) -> list[OwnedPhoto]:
    locate, listed = locator(roster.path.parent), list[OwnedPhoto]()
    for person_id, cells in roster.photos.items():
        for path in dict.fromkeys(map(locate, cells)):
            if is_folder(path) and folded(file_names.label(path.name, True)) != folded(person_id):
                listed.append(OwnedPhoto(path, person_id, NOT_THEIR_FOLDER))
            else:
                listed += map(_owned_as_labelled, photos_of(person_id, [path]))
    owners = {(photo.path, photo.person_id) for photo in listed if not photo.fault}
    counts = Counter(path for path, _ in owners)
    return [replace(each, fault=LISTED_TWICE) if counts[each.path] > 1 else each for each in listed]


def _from_names(photos: list[FoundPhoto], known: KnownPeople) -> Iterator[OwnedPhoto]:
    rostered = known.roster.photos.keys() if known.roster else set[str]()
    ids = {*known.enrolled, *rostered}
    spellings: dict[str, list[str]] = {}
    for person_id in rostered:
        spellings.setdefault(folded(person_id), []).append(person_id)

    def roster_spelling(label: str) -> str:
        """`E1` is the roster's `e1`, unless someone has that id."""
        alike = spellings.get(folded(label), [])
        return alike[0] if len(alike) == 1 and label not in ids else label

    labels = {each.label for each in photos}
    marked = {bare for label in labels for bare in file_names.originals(label)}
    people = ids | labels | known.erased(sorted(marked))
    for found in photos:
        photo = replace(_owned_as_labelled(found), person_id=roster_spelling(found.label))
        originals = file_names.originals(found.label)
        own_name = file_names.label(found.path.name, False)
        is_generic = any(map(file_names.GENERIC_NAME.fullmatch, [own_name, *originals]))
        if photo.fault or photo.person_id in ids:
            yield photo
        elif own_name == found.label and is_generic:
            yield replace(photo, fault=NAMELESS)
        elif roster_spelling(own_name) in rostered:
            yield replace(photo, fault=IN_A_GROUP)
        else:
            # Try the shortest original first, since `ana (1)` may itself turn out to be `ana`.
            owners = (bare for bare in map(roster_spelling, reversed(originals)) if bare in people)
            yield replace(photo, copy_of=next(owners, None))


def _owned_as_labelled(found: FoundPhoto) -> OwnedPhoto:
    return OwnedPhoto(found.path, found.label, found.fault, nested=found.inner is not None)
