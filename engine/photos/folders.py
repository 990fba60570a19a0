"""Folders of labelled photos: `<id>.jpg`, or `<id>/*.jpg`, among all that comes with them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from engine.photos import file_names
from engine.photos.file_names import folded

PLACEHOLDER = re.compile(r"\.(?!_)(.+)\.icloud")


@dataclass(frozen=True)
class FoundPhoto:
    path: Path
    label: str
    """The person's id, as the path spells it."""
    inner: Path | None = None
    """The folder within the person's that holds it, if it does not lie directly in theirs."""
    fault: str | None = None
    """Why a folder stands here in place of its photos."""


def placeholder_of(path: Path) -> Path:
    """What macOS leaves in place of a file that it has moved to iCloud."""
    return path.with_name(f".{path.name}.icloud")


def listing(folder: Path) -> list[Path]:
    """Without what operating systems leave in folders. A file in iCloud has its own name."""
    entries = set(map(_resolve_placeholder, folder.iterdir()))
    return sorted(path for path in entries if not file_names.SYSTEM_FILES.fullmatch(path.name))


def without_litter(paths: Sequence[Path]) -> list[Path]:
    """A shell's `*` hands over litter too, but a hidden folder that is named is meant."""
    return [
        path
        for path in map(_resolve_placeholder, paths)
        if not file_names.SYSTEM_FILES.fullmatch(path.name)
        or (path.name[0] == "." and is_folder(path))
    ]


def labelled_photos(path: Path) -> Iterator[tuple[Path, str]]:
    """Each photo with its id as spelt. A folder within a person's is passed on as it is."""
    found = find_photos(without_litter([path]))
    return iter({each.inner or each.path: each.label for each in found}.items())


def find_photos(paths: Sequence[Path]) -> list[FoundPhoto]:
    """The photos that these files are and these folders hold, under the ids that they spell."""
    found = []
    for entries in _batches(paths):
        batch = [
            photo
            for path in _without_companions(entries)
            for photo in photos_of(file_names.label(path.name, is_folder(path)), [path])
        ]
        # A face is enrolled under the first id that shows it, so `ana` must precede `ana-2`.
        found += sorted(batch, key=lambda each: each.label)
    return found


def photos_of(label: str, paths: Sequence[Path]) -> list[FoundPhoto]:
    """These files, and the photos at any depth of these folders, under one label."""
    found = []
    for path in _without_companions(list(paths)):
        entry = FoundPhoto(path, label)
        photos = list(_walk(entry, set())) if is_folder(path) else [entry]
        found += photos or [replace(entry, fault="the folder holds no photo")]
    return found


def locator(folder: Path) -> Callable[[str], Path]:
    """Follows paths from a folder as they are typed on Windows or a Mac.

    There the case and the spelling of accents do not count, and extensions may be hidden.
    """

    @cache
    def spellings(parent: Path) -> dict[str, list[Path]]:
        entries: dict[str, list[Path]] = {}
        for entry in _without_companions(listing(parent)):
            for name in {entry.name, file_names.stem(entry.name)}:
                entries.setdefault(folded(name), []).append(entry)
        return entries

    def locate(typed: str) -> Path:
        relative = Path(typed.strip('"').replace("\\", "/"))
        path = folder
        try:
            for part in relative.parts:
                exact = path / part
                matches = [exact] if exact.exists() else spellings(path).get(folded(part), [])
                [path] = matches  # raises ValueError unless exactly one entry matches
        except (OSError, ValueError):
            # The caller then reads the path as typed, and reports that there is no such file.
            return folder / relative
        return path

    return locate


def _resolve_placeholder(path: Path) -> Path:
    placeholder = PLACEHOLDER.fullmatch(path.name)
    return path.parent / placeholder[1] if placeholder else path


def is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        # Treated as a file, it is refused with the reason, and the rest of the batch goes on.
        return False


def _batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Entries whose names are ids: the files that are given, and what each folder holds."""
    yield [path for path in paths if not is_folder(path)]
    yield from (listing(path) for path in paths if is_folder(path))


def _without_companions(entries: list[Path]) -> list[Path]:
    """A raw file yields to a photo of its name, and a video or a note to anything of its name."""
    # `IMG_O0412.AAE` belongs to `IMG_0412.HEIC`.
    keys = {path: re.sub(r"^img_[eo]", "img_", folded(path.name)) for path in entries}
    main_files = [(path.parent, name) for path, name in keys.items() if not _is_companion(path)]
    stems = {(parent, file_names.stem(name)) for parent, name in main_files}
    image_names = {
        (parent, name)
        for parent, name in main_files
        if name.endswith(file_names.PHOTO + file_names.RAW)
    }
    photos = {
        (parent, file_names.stem(name))
        for parent, name in main_files
        if name.endswith(file_names.PHOTO)
    }

    def is_redundant(path: Path) -> bool:
        name = keys[path]
        stem = path.parent, file_names.stem(name)
        if not _is_companion(path):
            return name.endswith(file_names.RAW) and stem in photos and not is_folder(path)
        # A sidecar may extend its photo's whole name: `a.jpg.supplemental-metadata.json`.
        prefixes = {(path.parent, name[: dot.start()]) for dot in re.finditer(r"\.", name)}
        return stem in stems or bool(prefixes & image_names)

    return [path for path in entries if not is_redundant(path)]


def _is_companion(path: Path) -> bool:
    return path.name.lower().endswith(file_names.COMPANION) and not is_folder(path)


def _walk(folder: FoundPhoto, visited: set[Path]) -> Iterator[FoundPhoto]:
    """Its own photos first, and then those of the folders within it."""
    try:
        entries = _without_companions(listing(folder.path))
    except OSError as error:
        yield replace(folder, fault=f"it cannot be read: {error.strerror}")
        return
    # A link may lead back to a folder above it.
    visited.add(real := folder.path.resolve())
    for path in sorted(entries, key=is_folder):
        if not is_folder(path):
            if not _is_companion(path):
                yield replace(folder, path=path)
        elif (target := path.resolve()) not in visited and target not in real.parents:
            inner = None if path.name.lower().endswith(file_names.PACKAGE) else path
            yield from _walk(FoundPhoto(path, folder.label, folder.inner or inner), visited)
