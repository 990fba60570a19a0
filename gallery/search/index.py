"""One site's templates, in shards that are searched together and change without a pause."""

import logging
import math
import threading
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from common.retry import Backoff
from engine.arrays import Floats
from gallery.search.segment import Segment

SHARD_ROWS = 300_000
"""A shard that outgrows this is split. It bounds the time and the memory of one rebuild."""

STALE_SHARE = 1 / 64
"""A shard is rebuilt when this share of its people have changed."""

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 60
ATTEMPTS = 3
"""After this many failures, rebuilding waits for the next change. Otherwise the thread could retry
for ever on an index that nobody uses any more."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Match:
    """The two most similar *people*, however low they score, as (person id, score)."""

    hits: tuple[tuple[str, float], ...]

    @classmethod
    def best_of(cls, candidates: Iterable[tuple[str, float]]) -> Self:
        ranked = sorted(candidates, key=lambda candidate: -candidate[1])
        others = [hit for hit in ranked if hit[0] != ranked[0][0]]
        return cls((*ranked[:1], *others[:1]))

    @property
    def person_id(self) -> str | None:
        return self.hits[0][0] if self.hits else None

    @property
    def score(self) -> float:
        return self.hits[0][1] if self.hits else 0.0

    @property
    def lead(self) -> float:
        """How far the best person is ahead of the runner-up."""
        return self.score - (self.hits[1][1] if len(self.hits) > 1 else 0.0)


def _hash(person_id: str) -> int:
    return zlib.crc32(person_id.encode())


class Shard:
    """The people whose id hashes to one remainder: a built segment, and the changes since.

    A change makes a new shard, so searches need no lock and no index has to delete a row.
    """

    def __init__(
        self, modulus: int, remainder: int, built: Segment, changed: Mapping[str, Floats]
    ) -> None:
        self.modulus, self.remainder = modulus, remainder
        self.built = built
        self.changed = {key: rows for key, rows in changed.items() if self.holds(key)}
        self._recent = Segment.of(self.changed, built.vectors.shape[1])
        self._replaced_rows = sum(built.rows_of[person_id] for person_id in self.changed)
        self.rows = len(built.owners) - self._replaced_rows + len(self._recent.owners)

    def holds(self, person_id: str) -> bool:
        return _hash(person_id) % self.modulus == self.remainder

    @property
    def stale(self) -> bool:
        return len(self.changed) > STALE_SHARE * len(self.built.rows_of)

    def updated(self, changes: Mapping[str, Floats]) -> "Shard":
        if not any(map(self.holds, changes)):
            return self
        return Shard(self.modulus, self.remainder, self.built, {**self.changed, **changes})

    def search(self, vector: Floats) -> list[tuple[str, float]]:
        old = self.built.search(vector, self.changed, self._replaced_rows)
        return old + self._recent.search(vector)

    def rebuilt(self, gpus: Sequence[int]) -> list["Shard"]:
        """The same people with the changes built in: one shard, or two if it is too large."""
        modulus = self.modulus * (2 if self.rows > SHARD_ROWS else 1)
        shards = []
        for remainder in range(self.remainder, modulus, self.modulus):
            old = [
                owner not in self.changed and _hash(owner) % modulus == remainder
                for owner in self.built.owners
            ]
            new = [_hash(owner) % modulus == remainder for owner in self._recent.owners]
            owners = [*compress(self.built.owners, old), *compress(self._recent.owners, new)]
            vectors = np.empty((len(owners), self.built.vectors.shape[1]), np.float32)
            kept = np.flatnonzero(old)
            # Without "clip", numpy would fill a buffer of the same size first.
            self.built.vectors.take(kept, axis=0, out=vectors[: len(kept)], mode="clip")
            vectors[len(kept) :] = self._recent.vectors[np.flatnonzero(new)]
            shards.append(_fresh_shard(modulus, remainder, vectors, owners, gpus))
        return shards


def _fresh_shard(
    modulus: int, remainder: int, vectors: Floats, owners: list[str], gpus: Sequence[int]
) -> Shard:
    gpu = gpus[remainder % len(gpus)] if gpus else None
    return Shard(modulus, remainder, Segment(vectors, owners, gpu), {})


class SiteIndex:
    """One site's templates, searchable while they change.

    Searches take no lock: they read whichever tuple of shards is current. A background thread
    rebuilds the shards that have gathered many changes.
    """

    def __init__(
        self,
        templates: Iterable[tuple[str, bytes]],
        dimensions: int,
        expected_rows: int = 0,
        gpus: Sequence[int] = (),
    ) -> None:
        """`templates` gives each person's rows as packed float32. A repeated person is skipped."""
        modulus = max(1, math.ceil(expected_rows / (0.9 * SHARD_ROWS)))
        packed = [bytearray() for _ in range(modulus)]
        owners: list[list[str]] = [[] for _ in range(modulus)]
        seen = set()
        for person_id, blob in templates:
            if person_id not in seen:
                seen.add(person_id)
                remainder = _hash(person_id) % modulus
                packed[remainder] += blob
                owners[remainder] += [person_id] * (len(blob) // (4 * dimensions))
        del seen
        vectors = [np.frombuffer(rows, "<f4").reshape(-1, dimensions) for rows in packed]
        self.shards = tuple(
            _fresh_shard(modulus, remainder, vectors[remainder], owners[remainder], gpus)
            for remainder in range(modulus)
        )
        self._gpus = gpus
        self._write_lock = threading.Lock()
        self._rebuilder: threading.Thread | None = None
        self._backoff = Backoff(FIRST_RETRY_S, LONGEST_RETRY_S)

    def __len__(self) -> int:
        """The number of templates."""
        return sum(shard.rows for shard in self.shards)

    def __contains__(self, person_id: object) -> bool:
        for shard in self.shards:
            if isinstance(person_id, str) and person_id in shard.changed:
                return len(shard.changed[person_id]) > 0
            if person_id in shard.built.rows_of:
                return True
        return False

    def match(self, vector: Floats) -> Match:
        return Match.best_of(hit for shard in self.shards for hit in shard.search(vector))

    def update(self, changes: Mapping[str, Floats]) -> None:
        """Replaces each person's templates, with immediate effect. An empty array removes them."""
        with self._write_lock:
            self.shards = tuple(shard.updated(changes) for shard in self.shards)
            if self._rebuilder is None and any(shard.stale for shard in self.shards):
                rebuilder = threading.Thread(target=self._rebuild, daemon=True)
                rebuilder.start()  # which fails when memory is short
                self._rebuilder = rebuilder

    def wait_for_rebuild(self) -> None:
        """Waits for a rebuild that is under way."""
        if rebuilder := self._rebuilder:
            rebuilder.join()

    def _rebuild(self) -> None:
        failures = 0
        while True:
            with self._write_lock:
                stale = [shard for shard in self.shards if shard.stale]
                if not stale or failures == ATTEMPTS:
                    self._rebuilder = None
                    return
            time.sleep(self._backoff.pause_s)
            try:
                # Move on after a failure, or one shard on a full GPU would hold up the others.
                self._replace(stale[failures % len(stale)])
                self._backoff.reset()
            except Exception as error:  # noqa: BLE001
                failures += 1
                self._backoff.failed()
                log.error("Searches are slower until a shard can be rebuilt: %s", repr(error))

    def _replace(self, old: Shard) -> None:
        """Rebuilds a shard outside the lock, then swaps it in with the changes made meanwhile."""
        fresh = old.rebuilt(self._gpus)
        with self._write_lock:
            [now] = [shard for shard in self.shards if shard.built is old.built]
            since = {
                person_id: rows
                for person_id, rows in now.changed.items()
                if old.changed.get(person_id) is not rows
            }
            others = [shard for shard in self.shards if shard is not now]
            self.shards = (*others, *(shard.updated(since) for shard in fresh))
