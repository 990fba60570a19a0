"""Whose photo a file is: the one place where paths, a roster and known people decide an id.

`claims` reads the names. What names leave open, `settled` decides by the face, or refuses.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.errors import PhotoError
from engine.photos import file_names
from engine.photos.file_names import folded
from engine.photos.folders import Found, is_folder, locator, photos_of, survey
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
    path: Path
    photos: Mapping[str, Sequence[str]]
    """Every id, with the cells of its column `photo`."""


@dataclass(frozen=True)
class KnownPeople:
    enrolled: Set[str] = field(default_factory=set)
    roster: RosterPhotos | None = None
    erased: Callable[[list[str]], set[str]] = lambda _: set()
    """Picks the erased among some ids, which cannot be listed."""


@dataclass(frozen=True)
class OwnedPhoto:
    path: Path
    person_id: str
    fault: str | None = None
    """Why it is refused."""
    nested: bool = False
    """It lies in a folder within that of `person_id`, who may be a department."""
    copy_of: str | None = None
    """Someone else of whom `person_id` may only name a second file."""


def find_owners(
    paths: Sequence[Path], known: KnownPeople, person_id: str | None = None
) -> list[OwnedPhoto]:
    """In the order to enrol them in: those last that are compared with the others' faces.

    The roster's word on a file stands above `person_id`, and that above the file's name.
    """
    listed, taken = list[OwnedPhoto](), set[str]()
    if known.roster:
        listed = _listed(known.roster)
        taken = set(map(os.path.realpath, [known.roster.path, *(each.path for each in listed)]))
    if person_id is None:
        given = list(_named(survey(paths), known))
    else:
        given = [
            OwnedPhoto(each.path, person_id, each.fault) for each in photos_of(person_id, paths)
        ]
    listed += [claim for claim in given if os.path.realpath(claim.path) not in taken]
    return sorted(listed, key=lambda claim: (claim.nested, claim.copy_of is not None))


def confirm_owner(claim: OwnedPhoto, likeness: Callable[[Path, str], Likeness]) -> OwnedPhoto:
    """With its final id, or a fault. `likeness` compares a photo with a person's stored ones."""
    path, person_id = claim.path, claim.person_id
    if claim.fault:
        return claim
    try:
        if claim.nested and likeness(path, person_id) is not Likeness.SAME:
            raise PhotoError(
                f"it is in a folder within {person_id}, and matches no enrolled photo of "
                f"{person_id}; for several people, enrol the folder just above theirs, or for one, "
                "give their folder with --person ID"
            )
        if claim.copy_of is None:
            return claim
        verdict = likeness(path, claim.copy_of)
        if verdict is Likeness.UNSURE:
            raise PhotoError(
                f"its name suggests a second photo of {claim.copy_of}, but the face neither "
                "confirms that nor rules it out; enrol it with --person ID"
            )
    except PhotoError as error:
        return replace(claim, fault=str(error))
    return OwnedPhoto(path, claim.copy_of if verdict is Likeness.SAME else person_id)


def _listed(roster: RosterPhotos) -> list[OwnedPhoto]:
    locate, listed = locator(roster.path.parent), list[OwnedPhoto]()
    for person_id, cells in roster.photos.items():
        for path in dict.fromkeys(map(locate, cells)):
            if is_folder(path) and folded(file_names.label(path.name, True)) != folded(person_id):
                listed.append(OwnedPhoto(path, person_id, NOT_THEIR_FOLDER))
            else:
                listed += map(_as_spelt, photos_of(person_id, [path]))
    owners = {(claim.path, claim.person_id) for claim in listed if not claim.fault}
    counts = Counter(path for path, _ in owners)
    return [replace(each, fault=LISTED_TWICE) if counts[each.path] > 1 else each for each in listed]


def _named(photos: list[Found], known: KnownPeople) -> Iterator[OwnedPhoto]:
    rostered = known.roster.photos.keys() if known.roster else set[str]()
    ids = {*known.enrolled, *rostered}
    spellings: dict[str, list[str]] = {}
    for person_id in rostered:
        spellings.setdefault(folded(person_id), []).append(person_id)

    def spelt(label: str) -> str:
        """`E1` is the roster's `e1`, unless someone has that id."""
        alike = spellings.get(folded(label), [])
        return alike[0] if len(alike) == 1 and label not in ids else label

    labels = {each.label for each in photos}
    marked = {bare for label in labels for bare in file_names.originals(label)}
    people = ids | labels | known.erased(sorted(marked))
    for found in photos:
        claim = replace(_as_spelt(found), person_id=spelt(found.label))
        originals = file_names.originals(found.label)
        own_name = file_names.label(found.path.name, False)
        is_generic = any(map(file_names.NO_ID.fullmatch, [own_name, *originals]))
        if claim.fault or claim.person_id in ids:
            yield claim
        elif own_name == found.label and is_generic:
            yield replace(claim, fault=NAMELESS)
        elif spelt(own_name) in rostered:
            yield replace(claim, fault=IN_A_GROUP)
        else:
            # Try the shortest original first, since `ana (1)` may itself turn out to be `ana`.
            owners = (bare for bare in map(spelt, reversed(originals)) if bare in people)
            yield replace(claim, copy_of=next(owners, None))


def _as_spelt(found: Found) -> OwnedPhoto:
    return OwnedPhoto(found.path, found.label, found.fault, nested=found.inner is not None)
