"""Backups, and the copy that a person may ask for."""

import json
import zipfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import IO

from common.errors import ServiceError
from common.files import private_file
from doorpost.actions import unfinished
from doorpost.installation import Installation
from doorpost.stores import health, joint_changes
from gallery.people import Person
from records import erased_people
from records.backup import archive

ATTEMPTS = 5


def back_up(host: Installation, path: Path) -> None:
    """A good backup must not be replaced by one of a damaged store, or of half a change."""
    for store in health.NOUNS:
        if fault := health.damage(host, store):
            raise ServiceError(f"No backup was made. {fault}")
    for kind in unfinished.abandoned(host, ask_database=True):
        if kind != "swap":  # its progress is in the gallery, and so in the backup
            unfinished.finish(host, kind)
    host.recorder().catch_up()
    head = host.store.head()
    # A pack that was only ever on this host's shelf would be missing on the next.
    if (
        head
        and host.pack_store.is_own(head.active.pack)
        and not host.shared_packs.holds(head.active)
    ):
        host.shared_packs.publish(host.shared_packs.open(head.active))
    with host.database.begin() as connection:
        erased_people.sync_tombstones(connection, host.redis)
    with (
        private_file(path) as file,
        joint_changes.turn(host, "import"),
        joint_changes.turn(host, "erase"),
    ):
        _write(host, file)
        file.flush()
        with closing(archive.Archive(Path(file.name))):
            pass  # it has been read back


def _write(host: Installation, file: IO[bytes]) -> None:
    with host.database.connect() as connection:
        for _ in range(ATTEMPTS):
            file.truncate(file.seek(0))
            if archive.write(file, host.redis, connection, host.clock.now().likely_ms):
                return
    raise ServiceError("The gallery keeps changing. Try again when enrolment has ended.")


def export_person(host: Installation, person: Person, file: IO[bytes]) -> None:
    who, head = person.person_id, host.store.head()
    host.recorder().catch_up()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:

        def add(name: str, content: object) -> None:
            archive.writestr(name, json.dumps(content, indent=1, ensure_ascii=False, default=str))

        add(
            "person.json",
            asdict(person) | {"agreed_to_collection": who in host.collected_views.agreed()},
        )
        for photo in host.store.photos(person):
            archive.writestr(f"photos/{photo.photo_id}.jpg", photo.cutout_jpeg)
        for view in host.collected_views.views(who):
            archive.writestr(f"views/{view.photo.photo_id}.jpg", view.photo.cutout_jpeg)
        for model in head.models if head else ():
            [vectors] = host.store.templates(model, person.sites[0], [who])
            add(f"templates/{model.model_id}.json", vectors.tolist())
        with host.database.connect() as connection:
            for table, rows in erased_people.export_rows(connection, who).items():
                add(f"{table}.json", rows)
