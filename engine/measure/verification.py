"""Pair lists in the manner of LFW, and a model's accuracy on them."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.errors import EngineError
from engine.photos.folders import listing

DEFAULT_FOLDS = 10
MAX_LIST_BYTES = 50_000_000
ANSWERS = {"1": True, "true": True, "yes": True, "same": True}
ANSWERS |= {"0": False, "false": False, "no": False, "different": False}
FORMS = "`name 1 2`, `name 1 other 2` or `photo photo 1|0`"


@dataclass(frozen=True)
class Pair:
    """Two photos, and whether they show the same person."""

    first: Path
    second: Path
    same: bool


@dataclass(frozen=True)
class Accuracy:
    """The share of pairs decided rightly (mean and deviation over folds), and the threshold."""

    mean: float
    deviation: float
    threshold: float


def read_pairs(path: Path, images: Path) -> tuple[list[Pair], int]:
    """The pairs, and the number of folds. Lines above the first pair may be a header."""
    if path.stat().st_size > MAX_LIST_BYTES:
        raise EngineError(f"{path} is larger than {MAX_LIST_BYTES // 10**6} MB.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise EngineError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

    parser = _PairParser(images)
    pairs: list[Pair] = []
    folds = DEFAULT_FOLDS
    for number, line in enumerate(lines, 1):
        fields = _fields(line)
        try:
            pair = parser.pair(fields)
        except FileNotFoundError as error:
            raise EngineError(f"{path}, line {number}: {images} has no photo {error}.") from None
        if pair:
            pairs.append(pair)
        elif pairs and fields:
            raise EngineError(f"{path}, line {number}: expected {FORMS}, not {line[:80]!r}.")
        elif len(fields) == 2 and all(field.isdecimal() for field in fields):
            folds = int(fields[0]) if int(fields[0]) > 1 else DEFAULT_FOLDS
    if len({pair.same for pair in pairs}) < 2:
        raise EngineError(f"{path} needs pairs of one person and of two, as lines of {FORMS}.")
    return pairs, min(folds, len(pairs))


def accuracy(scores: Floats, same: NDArray[np.bool_], folds: int) -> Accuracy:
    """Cross-validated accuracy: each fold is scored at the threshold that is best on the others."""
    fold_of = np.arange(len(scores)) * folds // len(scores)
    results, thresholds = [], []
    for fold in range(folds):
        held = fold_of == fold
        thresholds.append(_best_threshold(scores[~held], same[~held]))
        results.append(np.mean((scores[held] > thresholds[-1]) == same[held]))
    return Accuracy(float(np.mean(results)), float(np.std(results)), float(np.mean(thresholds)))


def _best_threshold(scores: Floats, same: NDArray[np.bool_]) -> float:
    order = np.argsort(scores)
    # Moving the threshold past a pair gains one if it shows two people, and loses one otherwise.
    best = int(np.cumsum(np.where(same[order], -1, 1)).argmax())
    return float(scores[order][best : best + 2].mean())


def _fields(line: str) -> list[str]:
    separator = next((mark for mark in "\t;," if mark in line), " ")
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [field.strip() for field in row if field.strip()]


class _PairParser:
    """Turns the fields of a line into a pair of photos.

    It finds `name 4` as `name/name_0004.jpg`, in any image format and with any number of zeros.
    """

    def __init__(self, images: Path) -> None:
        self._images = images
        self._numbered: dict[str, dict[int, Path]] = defaultdict(dict)

    def pair(self, fields: Sequence[str]) -> Pair | None:
        match fields:
            case [name, a, b] if a.isdecimal() and b.isdecimal():
                return Pair(self._by_number(name, a), self._by_number(name, b), True)
            case [name, a, other, b] if a.isdecimal() and b.isdecimal():
                return Pair(self._by_number(name, a), self._by_number(other, b), name == other)
            case [a, b, answer] if answer.lower() in ANSWERS and Path(a).suffix:
                return Pair(self._by_path(a), self._by_path(b), ANSWERS[answer.lower()])
        return None

    def _by_number(self, name: str, number: str) -> Path:
        folder = self._images / name
        if name not in self._numbered and folder.is_dir():
            for path in listing(folder):
                if digits := re.search(r"\d+$", path.stem):
                    self._numbered[name][int(digits[0])] = path
        if int(number) not in self._numbered[name]:
            raise FileNotFoundError(f"{name}/{name}_{int(number):04}")
        return self._numbered[name][int(number)]

    def _by_path(self, relative: str) -> Path:
        path = self._images / relative.replace("\\", "/")
        if not path.is_file():
            raise FileNotFoundError(relative)
        return path
