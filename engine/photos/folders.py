"""Finding labelled photos, `<id>.jpg` or `<id>/*.jpg`, among the other files in a folder."""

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
    """A photo and whom its path says it shows, or a folder that gave no photo."""

    path: Path
    label: str
    """The person's id, as the path spells it."""
    inner: Path | None = None
    """The subfolder of the person's folder that holds the photo, if it is in one."""
    fault: str | None = None
    """Set if `path` is a folder that gave no photo, to say why."""


def placeholder_of(path: Path) -> Path:
    """What macOS leaves in place of a file that it has moved to iCloud."""
    return path.with_name(f".{path.name}.icloud")


def listing(folder: Path) -> list[Path]:
    """A folder's entries, sorted and without system files.

    A file that was moved to iCloud is listed under its real name, not its placeholder's.
    """
    entries = set(map(_resolve_placeholder, folder.iterdir()))
    return sorted(path for path in entries if not file_names.SYSTEM_FILES.fullmatch(path.name))


def without_system_files(paths: Sequence[Path]) -> list[Path]:
    """The paths without system files, which a shell's `*` includes.

    Hidden folders stay, because the user must have named them on purpose.
    """
    return [
        path
        for path in map(_resolve_placeholder, paths)
        if not file_names.SYSTEM_FILES.fullmatch(path.name)
        or (path.name[0] == "." and is_folder(path))
    ]


def labelled_photos(path: Path) -> Iterator[tuple[Path, str]]:
    """Each photo in a folder, with the id that its path spells.

    A subfolder of a person's folder is returned in place of its photos, which may show others.
    """
    found = find_photos(without_system_files([path]))
    return iter({each.inner or each.path: each.label for each in found}.items())


def find_photos(paths: Sequence[Path]) -> list[FoundPhoto]:
    """The photos among these files and in these folders, each with the id that its path spells."""
    files = [path for path in paths if not is_folder(path)]
    listings = [listing(path) for path in paths if is_folder(path)]
    found = []
    for entries in (files, *listings):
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
    """Returns a function that finds a path typed on Windows or a Mac, relative to the folder.

    On those systems the case and the encoding of accents do not count, and extensions may be
    hidden.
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
    """The file that an iCloud placeholder stands for. Any other path is returned as it is."""
    placeholder = PLACEHOLDER.fullmatch(path.name)
    return path.parent / placeholder[1] if placeholder else path


def is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        # Treated as a file, it is refused with the reason, and the rest of the batch goes on.
        return False


def _without_companions(entries: list[Path]) -> list[Path]:
    """Drops the files that only accompany another entry.

    Those are a raw file beside a photo of the same name, and a video or sidecar beside any other
    entry of the same name.
    """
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
    """Yields the folder's own photos first, and then those of its subfolders."""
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
