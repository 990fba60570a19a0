"""Importing a roster, as the command line and the API do it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from doorpost.actions.reporting import site_names
from doorpost.installation import Installation
from doorpost.stores import erased_ids, joint_changes
from gallery.head import Model
from records.database import pending
from records.errors import RecordsError
from records.roster import importing
from records.roster.dates import Order
from records.roster.importing import Change
from records.roster.parsing import Roster, read_roster


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    order: Order | None = None
    since: date | None = None
    dry_run: bool = False
    allow_erased: bool = False


def import_file(
    host: Installation, content: bytes, label: str, options: ImportOptions
) -> tuple[list[Change], list[str]]:
    """Returns the changes, and remarks for whoever gave the file."""
    try:
        return import_roster(host, read_roster(content, options.columns, options.order), options)
    except RecordsError as error:
        error.args = (f"{label}: {error}. Nothing was changed.",)
        raise


def import_roster(
    host: Installation, roster: Roster, options: ImportOptions
) -> tuple[list[Change], list[str]]:
    rules, known_sites = host.settings.rules(), site_names(host)
    host.recorder().catch_up()
    with joint_changes.turn(host, "import"):
        _work_off(host)  # of an earlier one, which must not overwrite this one later
        started_ms = host.clock.now().likely_ms
        with host.database.connect() as connection:
            changes = importing.plan(
                roster, host.store.people(), connection, rules, started_ms, options.since
            )
        erased = erased_ids.barred(host, (change.person.person_id for change in changes))
        if not options.allow_erased:
            changes = [c.refused() if c.person.person_id in erased else c for c in changes]
        if not options.dry_run:
            host.store.create(Model.of(host.active_manifest()))
            host.mark_gallery()
            erased_ids.readmit(host, erased if options.allow_erased else ())
            with joint_changes.marked(host, "import"):
                with host.database.begin() as connection:
                    importing.begin(changes, connection, started_ms)
                _work_off(host)
    remarks = [f"The column {heading!r} is not used." for heading in roster.ignored]
    for name in importing.unknown_shifts(changes, rules):
        remarks.append(f"The settings have no [shifts.{name}], so it has no hours yet.")
    for name in sorted({site for c in changes for site in c.person.sites} - set(known_sites)):
        remarks.append(f"The site {name} is new, and no camera is there yet.")
    today = datetime.now(rules.usual.timezone).date().isoformat()
    if past := [
        c
        for c in changes
        if c.person != c.before and (c.person.permit.valid_until or today) < today
    ]:
        remarks.append(
            f"People whose valid_until has passed, and who are not recognised: {len(past)}."
        )
    return changes, remarks


def finish(host: Installation) -> None:
    with joint_changes.turn(host, "import"), joint_changes.marked(host, "import"):
        _work_off(host)


def _work_off(host: Installation) -> None:
    with host.database.connect() as connection:
        steps = pending.steps(connection, "import")
    if steps:
        erased = erased_ids.barred(host, (str(step.person_id) for step in steps))
        importing.finish([step for step in steps if step.person_id not in erased], host.store)
        with host.database.begin() as connection:
            pending.clear(connection, "import")


def described(change: Change, has_photo: bool) -> dict[str, Any]:
    changes = change.described()
    status = "added" if change.before is None else "changed" if changes else "unchanged"
    return {
        "person_id": change.person.person_id,
        "status": "refused" if change.is_refused else status,
        "has_photo": has_photo,
        "changes": changes,
    }
