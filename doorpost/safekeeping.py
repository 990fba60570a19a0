"""Backups, restoring, and the copy that a person may ask for."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import sqlalchemy as sql

from doorpost import erasure
from doorpost.errors import ServiceError
from doorpost.installation import Installation
from gallery.people import Person
from records import backup, erased, tables
from stream.status import workers

ATTEMPTS = 5


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it takes its name only once it is whole."""
    if not path.parent.is_dir():
        raise ServiceError(f"There is no folder {path.parent}.")
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        try:
            yield file
            file.flush()
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def back_up(host: Installation, path: Path) -> None:
    host.recorder().catch_up()
    head = host.store.head()
    # A pack that was only ever on this host's shelf would be missing on the next.
    if head and host.shelf.is_own(head.active.pack) and not host.library.holds(head.active):
        host.library.publish(host.library.open(head.active))
    with host.database.begin() as connection:
        erased.spread(connection, host.redis)
    with private_file(path) as file, host.database.connect() as connection:
        for _ in range(ATTEMPTS):
            file.truncate(file.seek(0))
            if backup.write(file, host.redis, connection):
                return
        raise ServiceError("The gallery keeps changing. Try again when enrolment has ended.")


def restore(host: Installation, path: Path, *, replace: bool) -> list[str]:
    """Returns the ids that were erased after the backup was made, and have been erased again."""
    with closing(backup.Archive(path)) as archive:
        if workers(host.redis):
            raise ServiceError("Workers are running. Stop them first.")
        with host.database.begin() as connection:
            in_use = host.store.count_people() or connection.scalar(
                sql.select(tables.events.c.id).limit(1)
            )
            if in_use and not replace:
                raise ServiceError("This installation holds data. Add --yes to replace all of it.")
            stones = erased.spread(connection, host.redis, archive.tombstones())
            archive.restore_rows(connection)
            archive.restore_keys(host.redis)
    if host.store.head():
        host.witness_gallery()
    ids = [person.person_id for person in host.store.people()]
    gone = [person_id for person_id in ids if stones.bars(person_id, archive.made_ms)]
    for person_id in gone:
        erasure.erase(host, person_id)
    host.scrub()
    return gone


def export_person(host: Installation, person: Person, file: IO[bytes]) -> None:
    who, head = person.person_id, host.store.head()
    host.recorder().catch_up()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:

        def add(name: str, content: object) -> None:
            archive.writestr(name, json.dumps(content, indent=1, ensure_ascii=False, default=str))

        add(
            "person.json",
            asdict(person) | {"agreed_to_collection": who in host.collection.agreed()},
        )
        for photo in host.store.photos(person):
            archive.writestr(f"photos/{photo.photo_id}.jpg", photo.cutout_jpeg)
        for view in host.collection.views(who):
            archive.writestr(f"views/{view.photo.photo_id}.jpg", view.photo.cutout_jpeg)
        for model in head.models if head else ():
            [vectors] = host.store.templates(model, person.sites[0], [who])
            add(f"templates/{model.model_id}.json", vectors.tolist())
        with host.database.connect() as connection:
            # A reject that happens to contain their id may be about someone else.
            for table, theirs in erased.rows_about(who).items():
                if table is not tables.rejects:
                    rows = connection.execute(table.select().where(theirs)).mappings()
                    add(f"{table.name}.json", [dict(row) for row in rows])
