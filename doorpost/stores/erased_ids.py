"""Keeping erased people out. An old photo or staff list must not bring them back."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from common.files import write_whole
from events.tombstones import Tombstone, Tombstones, lift
from records import erased_people

if TYPE_CHECKING:
    from doorpost.installation import Installation

COPY = "tombstones.json"
"""In the data folder, for a restore after Redis and the database were both lost."""


def tombstones(host: "Installation") -> Tombstones:
    with host.database.connect() as connection:
        return erased_people.all_tombstones(connection, host.redis)


def barred(host: "Installation", person_ids: Iterable[str]) -> set[str]:
    return set(filter(tombstones(host).stands, person_ids))


def readmit(host: "Installation", person_ids: Collection[str]) -> None:
    """Lets erased ids be enrolled again. What they had before stays erased."""
    if person_ids:
        with host.database.begin() as connection:
            erased_people.sync_tombstones(connection, host.redis)
            lift(host.redis, person_ids, host.clock.now().likely_ms)
            keep_copy(host, erased_people.sync_tombstones(connection, host.redis))


def keep_copy(host: "Installation", stones: Tombstones) -> None:
    rows = [asdict(stone) for stone in stones.all()]
    write_whole(host.settings.data_dir / COPY, [json.dumps(rows).encode()])


def copied(host: "Installation") -> list[Tombstone]:
    try:
        rows = json.loads((host.settings.data_dir / COPY).read_text())
    except (FileNotFoundError, ValueError):
        return []
    return [Tombstone(**row) for row in rows]
