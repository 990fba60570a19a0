"""Reading what is held on people. `rosters` changes their records, and `erasure` ends them."""

import json
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import IO, Any

from common.times import today_in
from doorpost.installation import Installation
from gallery.people import Person
from records import erased_people
from records.attendance.queries import ids_if_few
from records.roster import dated_facts
from records.roster.dated_facts import History, Subject


def history_of(
    host: Installation, people: Sequence[Person], subjects: Collection[Subject]
) -> History:
    with host.database.connect() as connection:
        return History(dated_facts.load(connection, ids_if_few(people), subjects))


def departments_today(host: Installation, people: Sequence[Person]) -> dict[str, str]:
    """By id. It is empty for someone who has none."""
    history, today = (
        history_of(host, people, ["department"]),
        today_in(host.settings.site(None).timezone),
    )
    return {
        each.person_id: history.on(each.person_id, "department", today) or "" for each in people
    }


def describe(host: Installation, people: Sequence[Person]) -> list[dict[str, Any]]:
    """These people's records, with today's department and shift."""
    history = history_of(host, people, ["department", "shift"])
    today = today_in(host.settings.site(None).timezone)
    return [
        {
            "person_id": person.person_id,
            "name": person.name,
            "photos": len(person.photo_ids),
            "sites": person.sites,
            "department": history.on(person.person_id, "department", today) or None,
            "shift": history.on(person.person_id, "shift", today) or None,
            "groups": person.permit.groups,
            "consent_date": person.permit.consent_date,
            "valid_from": person.permit.valid_from,
            "valid_until": person.permit.valid_until,
            "retired": person.retired_s is not None,
            "photo_ids": person.photo_ids,
        }
        for person in people
    ]


def faces_without_consent(host: Installation) -> list[Person]:
    """Those whose photos were stored before their site required consent, and who gave none."""
    settings = host.settings
    if not any(settings.site(name).require_consent for name in (None, *settings.sites)):
        return []
    people = host.gallery.people()
    return [each for each in people if each.photo_ids and each.lacks_consent(host.needs_consent)]


def export_person(host: Installation, actor: str, person_id: str, file: IO[bytes]) -> None:
    """Writes a zip of all that is held on the person, which they have a right to ask for."""
    person = host.gallery.require(person_id)
    who, head = person.person_id, host.gallery.head()
    host.recorder().catch_up()
    host.audit(actor, "exported a person", who)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:

        def add(name: str, content: object) -> None:
            archive.writestr(name, json.dumps(content, indent=1, ensure_ascii=False, default=str))

        add(
            "person.json",
            asdict(person) | {"agreed_to_collection": who in host.collected_views.agreed()},
        )
        for photo in host.gallery.photos(person):
            archive.writestr(f"photos/{photo.photo_id}.jpg", photo.cutout_jpeg)
        for view in host.collected_views.views(who):
            archive.writestr(f"views/{view.photo.photo_id}.jpg", view.photo.cutout_jpeg)
        for model in head.models if head else ():
            [vectors] = host.gallery.templates(model, person.sites[0], [who])
            add(f"templates/{model.model_id}.json", vectors.tolist())
        if head and (learnt := host.learnt.of(head.active, [who]).get(who)):
            fields = asdict(learnt) | {"mean": learnt.mean.tolist()}
            add(f"learnt/{head.active.model_id}.json", fields)
        with host.database.connect() as connection:
            for table, rows in erased_people.export_rows(connection, who).items():
                add(f"{table}.json", rows)
            add("audit.json", erased_people.audit_rows(connection, who))
