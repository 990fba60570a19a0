"""Aligned faces on disk, split by person into those to train on and those held out."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from common.files import private_file
from engine.arrays import SIDE_PX, Ints, Pixels
from engine.errors import EngineError, PhotoError
from engine.measure.calibration import MIN_PEOPLE
from train.dataset.sources import Source

MIN_TRAINING_PEOPLE = 10
MAX_VALIDATION_PEOPLE = 1500
UNUSABLE = -1

Progress = Callable[[str, int, int], None]
"""Takes the name of a stage, how many items are done, and how many there are."""


@dataclass(frozen=True)
class FaceSet:
    """Some of the aligned faces in a `.npy` file, and whom they show."""

    path: Path
    rows: Ints
    """Each face's row in the file."""
    labels: Ints
    """Each face's person, numbered from 0 without gaps."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def by_person(self) -> list[Ints]:
        """For each person, the indexes of their faces in this set."""
        order = np.argsort(self.labels, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)

    def images_bgr(self, indexes: Sequence[int] | Ints) -> list[Pixels]:
        return list(np.load(self.path, mmap_mode="r")[self.rows[indexes]])


def require_enough(person_ids: Sequence[str], what: str = "photos") -> None:
    """Raises EngineError if there are too few people to train on some and hold out others."""
    needed, found = MIN_PEOPLE + MIN_TRAINING_PEOPLE, len(set(person_ids))
    if found < needed:
        raise EngineError(
            f"There are {what} of {found} people. Training needs at least {needed}: {MIN_PEOPLE} "
            "are held out to test and calibrate the result. For a real gain, bring a few hundred "
            "people, with three photos or more of each."
        )


def align_all(
    sources: Sequence[Source], folder: Path, progress: Progress, note: Callable[[str], None]
) -> None:
    """Writes the aligned faces to faces.npy. labels.npy comes last, and marks the work as done."""
    shape = (len(sources), SIDE_PX, SIDE_PX, 3)
    faces = np.lib.format.open_memmap(folder / "faces.npy", "w+", np.uint8, shape)
    _, labels = np.unique([source.person_id for source in sources], return_inverse=True)
    for row, source in enumerate(sources):
        try:
            faces[row] = source.aligned_bgr()
        except PhotoError as error:
            note(f"Cannot use {source.label}: {error}.")
            labels[row] = UNUSABLE
        progress("Aligning", row + 1, len(sources))
    faces.flush()
    with private_file(folder / "labels.npy") as file:
        np.save(file, labels)


def split(folder: Path, sources: Sequence[Source], share: float) -> tuple[FaceSet, FaceSet]:
    """The training and the held-out set.

    A hash of the id decides, so the order of files does not.
    """
    labels = np.load(folder / "labels.npy")
    usable = Counter(s.person_id for s, label in zip(sources, labels, strict=True) if label >= 0)
    require_enough(list(usable), "usable photos")
    people = sorted(usable, key=lambda person_id: hashlib.sha256(person_id.encode()).digest())
    most = min(MAX_VALIDATION_PEOPLE, len(people) - MIN_TRAINING_PEOPLE)
    held_out = set(people[: min(max(round(share * len(people)), MIN_PEOPLE), most)])
    is_held_out = np.array([source.person_id in held_out for source in sources])

    def part(chosen: NDArray[np.bool_]) -> FaceSet:
        rows = np.flatnonzero(chosen & (labels != UNUSABLE))
        return FaceSet(folder / "faces.npy", rows, np.unique(labels[rows], return_inverse=True)[1])

    return part(~is_held_out), part(is_held_out)
