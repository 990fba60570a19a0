"""What the command line and the API both ask of Redis and SQL together."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from common.errors import UsageError
from common.times import now_ms
from doorpost.installation import Installation
from doorpost.settings import suggestion
from gallery.people import DEFAULT_SITE, Person
from records.reports.builder import Report, Reporter, Selection
from records.reports.rows import Kind
from records.roster import dated_facts
from records.settings import Site


def site_names(host: Installation) -> list[str]:
    of_cameras = (camera.site for camera in host.settings.cameras.values())
    return sorted({DEFAULT_SITE, *host.store.sites(), *host.settings.sites, *of_cameras})


def known_site(host: Installation, name: str | None) -> Site:
    known = site_names(host)
    if name is not None and name not in known:
        raise UsageError(f"There is no site {name!r}. {suggestion(name, known)}")
    return host.settings.site(name)


def reports(host: Installation, kinds: Sequence[Kind], selection: Selection) -> list[Report]:
    known_site(host, selection.site)
    host.recorder().catch_up()
    people = [*map(host.store.require, selection.person_ids)] or host.store.people()
    with host.database.connect() as connection:
        reporter = Reporter(connection, host.settings.rules(), people, selection, now_ms())
        return reporter.reports(kinds)


def describe(host: Installation, people: Sequence[Person]) -> list[dict[str, Any]]:
    """Their records, with today's department and shift."""
    with host.database.connect() as connection:
        few = [person.person_id for person in people] if len(people) < 100 else None
        history = dated_facts.History(dated_facts.load(connection, few))
    today = datetime.now(host.settings.site(None).timezone).date()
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
