"""Folders of labelled photos: `<id>.jpg`, or `<id>/*.jpg`, among all that comes with them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from engine import names
from engine.names import folded

PLACEHOLDER = re.compile(r"\.(?!_)(.+)\.icloud")


@dataclass(frozen=True)
class Found:
    path: Path
    label: str
    """The person's id, as the path spells it."""
    original: str
    """The same, without what marks it as a copy."""
    fault: str | None = None
    """Why a folder stands here in place of its photos."""


def placeholder_of(path: Path) -> Path:
    """What macOS leaves in place of a file that it has moved to iCloud."""
    return path.with_name(f".{path.name}.icloud")


def listing(folder: Path) -> list[Path]:
    """Without what operating systems leave in folders. A file in iCloud has its own name."""
    entries = set(map(_meant, folder.iterdir()))
    return sorted(path for path in entries if not names.SYSTEM_FILES.fullmatch(path.name))


def without_litter(paths: Sequence[Path]) -> list[Path]:
    """A shell's `*` hands over litter too, but a hidden folder that is named is meant."""
    return [
        path
        for path in map(_meant, paths)
        if not names.SYSTEM_FILES.fullmatch(path.name) or (path.name[0] == "." and _is_folder(path))
    ]


def labelled_photos(path: Path) -> Iterator[tuple[Path, str]]:
    """Each photo with its person's id. A folder with a fault is passed on as it is."""
    return ((found.path, found.original) for found in survey(without_litter([path])))


def survey(paths: Sequence[Path]) -> list[Found]:
    """The photos that these files are and these folders hold, under the ids that they name."""
    found = []
    for entries in _batches(paths):
        entries = _without_companions(entries)
        labels = [path.name if _is_folder(path) else names.stem(path.name) for path in entries]
        known, batch = set(labels), []
        for path, label in zip(entries, labels, strict=True):
            # The Finder's `ana 2` is a copy beside `ana`. Alone, `Guest 2` is an id.
            unnumbered = re.sub(r" \d$", "", label)
            entry = Found(path, label, names.original(unnumbered if unnumbered in known else label))
            batch += _in_folder(entry, one_person=False) if _is_folder(path) else [entry]
        # Whichever comes first gets the face, so `ana` goes before `ana-2` and `ana (1)`.
        found += sorted(batch, key=lambda each: (each.original, each.label != each.original))
    return found


def photos_of(person_id: str, paths: Sequence[Path]) -> list[Found]:
    """For files and folders that are known to show one person."""
    found = []
    for path in _without_companions(list(paths)):
        entry = Found(path, person_id, person_id)
        found += _in_folder(entry, one_person=True) if _is_folder(path) else [entry]
    return found


def locator(folder: Path) -> Callable[[str], Path]:
    """Follows paths from a folder as they are typed on Windows or a Mac.

    There the case and the spelling of accents do not count, and extensions may be hidden.
    """

    @cache
    def spellings(parent: Path) -> dict[str, list[Path]]:
        entries: dict[str, list[Path]] = {}
        for entry in _without_companions(listing(parent)):
            for name in {entry.name, names.stem(entry.name)}:
                entries.setdefault(folded(name), []).append(entry)
        return entries

    def locate(typed: str) -> Path:
        relative = Path(typed.strip('"').replace("\\", "/"))
        path = folder
        try:
            for part in relative.parts:
                exact = path / part
                [path] = [exact] if exact.exists() else spellings(path).get(folded(part), [])
        except (OSError, ValueError):
            # None fits, or several do. Reading it as typed says that there is no such file.
            return folder / relative
        return path

    return locate


def _meant(path: Path) -> Path:
    placeholder = PLACEHOLDER.fullmatch(path.name)
    return path.parent / placeholder[1] if placeholder else path


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        # Reading it as a photo gives the reason, and the others go on.
        return False


def _batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Entries whose names are ids: the files that are given, and what each folder holds."""
    yield [path for path in paths if not _is_folder(path)]
    yield from (listing(path) for path in paths if _is_folder(path))


def _without_companions(entries: list[Path]) -> list[Path]:
    """A video, a note or a raw file stays only if it is all that there is under its name."""
    covered = set[tuple[Path, str]]()
    kept = set[Path]()
    for path in sorted(entries, key=_rank):
        # `IMG_O0412.AAE` belongs to `IMG_0412.HEIC`, and `a.jpg.supplemental-metadata.json` to `a`.
        name = re.sub(r"^img_[eo]", "img_", folded(path.name))
        stems = {(path.parent, name[: dot.start()]) for dot in re.finditer(r"\.", name)}
        if _rank(path) == 0 or not stems & covered:
            kept.add(path)
            covered.add((path.parent, names.stem(name)))
    return [path for path in entries if path in kept]


def _rank(path: Path) -> int:
    """0 for a photo, 1 for a raw file and 2 for a companion."""
    name = path.name.lower()
    if not name.endswith(names.RAW + names.COMPANION) or _is_folder(path):
        return 0
    return 1 if name.endswith(names.RAW) else 2


def _in_folder(folder: Found, one_person: bool) -> list[Found]:
    """One person's photos, at any depth."""
    try:
        photos = [path for path in _files(folder.path, set()) if _rank(path) < 2]
    except OSError as error:
        return [replace(folder, fault=f"{error.filename} cannot be read: {error.strerror}")]
    if not photos:
        return [replace(folder, fault="the folder holds no photo")]
    if not one_person and _holds_people(folder.path, photos):
        fault = (
            "it holds only folders, which may be of several people; "
            "enrol this folder by itself, with --person if they all show one person"
        )
        return [replace(folder, fault=fault)]
    return [replace(folder, path=path) for path in photos]


def _files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    # A link may lead back to a folder above it.
    visited.add(real := folder.resolve())
    for path in _without_companions(listing(folder)):
        if not _is_folder(path):
            yield path
        elif (target := path.resolve()) not in visited and target not in real.parents:
            yield from _files(path, visited)


def _holds_people(folder: Path, photos: list[Path]) -> bool:
    """As a department's folder does, or the one that unzipping puts around all the others."""
    if any(path.parent == folder and path.name.lower().endswith(names.PHOTO) for path in photos):
        return False
    inner = {name for path in photos for name in path.relative_to(folder).parts[:-1]}
    return sum(not names.ALBUM.fullmatch(name) for name in inner) > 1
