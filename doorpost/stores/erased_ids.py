"""Keeping erased people out. An old photo or staff list must not bring them back."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict

from common.files import write_whole
from doorpost.installation import Installation
from events.tombstones import Tombstone, Tombstones, lift
from records import erased_people

COPY = "tombstones.json"
"""A copy in the data folder, for a restore after both Redis and the database were lost."""


def all_tombstones(host: Installation) -> Tombstones:
    with host.database.connect() as connection:
        return erased_people.all_tombstones(connection, host.redis)


def erased_among(host: Installation, person_ids: Iterable[str]) -> set[str]:
    return set(filter(all_tombstones(host).stands, person_ids))


def allow_again(host: Installation, person_ids: Collection[str]) -> None:
    """Lets erased ids be enrolled again. What they had before stays erased."""
    if person_ids:
        with host.database.begin() as connection:
            erased_people.sync_tombstones(connection, host.redis)
            lift(host.redis, person_ids, host.clock.now().likely_ms)
            save_copy(host, erased_people.sync_tombstones(connection, host.redis))


def save_copy(host: Installation, tombstones: Tombstones) -> None:
    rows = [asdict(tombstone) for tombstone in tombstones.all()]
    write_whole(host.settings.data_dir / COPY, [json.dumps(rows).encode()])


def load_copy(host: Installation) -> list[Tombstone]:
    try:
        rows = json.loads((host.settings.data_dir / COPY).read_text())
    except (FileNotFoundError, ValueError):
        return []
    return [Tombstone(**row) for row in rows]
