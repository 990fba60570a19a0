"""Changing people's records: many from a roster, or one from a form.

An import writes to SQL and to the gallery in Redis. It counts once SQL has committed, and SQL then
holds the steps that are left. See `doorpost.stores.joint_changes`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from common.errors import UsageError
from common.times import today_in
from doorpost.installation import Installation
from doorpost.settings import suggestion
from doorpost.stores import erased_ids, joint_changes
from gallery.errors import NoSuchPersonError
from gallery.head import Model
from gallery.people import Person
from records.database import pending
from records.database.backend import Transaction
from records.errors import RecordsError
from records.roster import importing
from records.roster.dates import Order
from records.roster.importing import Change
from records.roster.parsing import Roster, read_roster, roster_of
from records.work_rules import SHIFTS_OFF


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The heading of each field whose column has an unusual one."""
    order: Order | None = None
    since: date | None = None
    """When the roster takes effect. None is today."""
    dry_run: bool = False
    allow_erased: bool = False


def parse_columns(pairs: Iterable[str]) -> dict[str, str]:
    try:
        return dict(pair.split("=", 1) for pair in pairs)
    except ValueError:
        raise UsageError('Write a column as FIELD=HEADING, such as id="Staff no".') from None


def import_file(
    host: Installation, actor: str, content: bytes, label: str, options: ImportOptions
) -> tuple[list[Change], list[str]]:
    """Returns the changes, and remarks for whoever gave the file. `label` names it in errors."""

    def audit(changes: list[Change], connection: Transaction) -> None:
        host.audit(actor, "imported a roster", None, f"{len(changes)} people", connection)

    try:
        roster, known_sites = (
            read_roster(content, options.columns, options.order),
            host.site_names(),
        )
        changes = _import(host, roster, options, audit)
    except RecordsError as error:
        error.args = (f"{label}: {error}. Nothing was changed.",)
        raise
    return changes, list(_remarks(host, roster, changes, known_sites))


def save_person(
    host: Installation,
    actor: str,
    person_id: str,
    fields: Mapping[str, str | list[str] | None],
    *,
    allow_erased: bool = False,
) -> Person:
    """Adds a person, or changes them from today, as one row of a roster would."""
    for site in fields.get("sites") or ():
        host.require_site(site)
    row = {key: ",".join(v) if isinstance(v, list) else v or "" for key, v in fields.items()}
    shifts = {*host.settings.rules().shifts, *SHIFTS_OFF}
    if (shift := row.get("shift")) and shift.casefold() not in shifts:
        raise UsageError(f"There is no shift {shift!r}. {suggestion(shift, shifts - {'-'})}")

    def audit(changes: list[Change], connection: Transaction) -> None:
        [change] = changes
        if not change.is_refused:
            who = change.person.person_id
            host.audit(actor, "changed a person", who, ", ".join(fields), connection)

    roster = roster_of(row | {"id": person_id})
    [change] = _import(host, roster, ImportOptions(allow_erased=allow_erased), audit)
    if change.is_refused:
        raise NoSuchPersonError(f"The person with the id {person_id!r} has been erased.")
    return host.gallery.require(change.person.person_id)


def finish(host: Installation) -> None:
    """Finishes an import that was interrupted."""
    with joint_changes.running(host, "import"):
        _run_pending_steps(host)


def describe_change(change: Change, has_photo: bool) -> dict[str, Any]:
    changes = change.described()
    status = "added" if change.before is None else "changed" if changes else "unchanged"
    return {
        "person_id": change.person.person_id,
        "status": "refused" if change.is_refused else status,
        "has_photo": has_photo,
        "changes": changes,
    }


def _import(
    host: Installation,
    roster: Roster,
    options: ImportOptions,
    audit: Callable[[list[Change], Transaction], None],
) -> list[Change]:
    rules = host.settings.rules()
    host.recorder().catch_up()
    with joint_changes.lock(host, "import"):
        _run_pending_steps(host)  # of an earlier import, which would later overwrite this one
        started_ms = host.clock.now().likely_ms
        with host.database.connect() as connection:
            changes = importing.plan(
                roster, host.gallery.people(), connection, rules, started_ms, options.since
            )
        erased = erased_ids.erased_among(host, (change.person.person_id for change in changes))
        if not options.allow_erased:
            changes = [c.refused() if c.person.person_id in erased else c for c in changes]
        if not options.dry_run:
            host.gallery.create(Model.of(host.active_manifest()))
            host.mark_gallery()
            erased_ids.allow_again(host, erased if options.allow_erased else ())
            with joint_changes.flagged(host, "import"):
                with host.database.begin() as connection:
                    importing.begin(changes, connection, started_ms)
                    audit(changes, connection)
                _run_pending_steps(host)
    return changes


def _run_pending_steps(host: Installation) -> None:
    with host.database.connect() as connection:
        steps = pending.steps(connection, "import")
    if steps:
        erased = erased_ids.erased_among(host, (str(step.person_id) for step in steps))
        importing.finish([step for step in steps if step.person_id not in erased], host.gallery)
        with host.database.begin() as connection:
            pending.clear(connection, "import")


def _remarks(
    host: Installation, roster: Roster, changes: Sequence[Change], known_sites: Sequence[str]
) -> Iterator[str]:
    """Points out what the import accepts, but what may be a mistake."""
    rules = host.settings.rules()
    for heading in roster.ignored:
        yield f"The column {heading!r} is not used."
    for name in importing.unknown_shifts(changes, rules):
        yield f"The shift {name} has no hours yet. Your installer sets them under [shifts.{name}]."
    for name in sorted({site for c in changes for site in c.person.sites} - set(known_sites)):
        yield f"The site {name} is new, and no camera is there yet."
    today = today_in(rules.usual.timezone).isoformat()
    ends = [c.person.permit.valid_until for c in changes if c.person != c.before]
    if expired := sum(end < today for end in ends if end):
        yield f"People whose valid_until has passed, and who are not recognised: {expired}."
