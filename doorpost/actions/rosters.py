"""Changing people's records: many from a roster, or one from a form.

An import writes to SQL first. `roster_steps` then brings it into the gallery in Redis.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Any

from common.errors import ServiceError, UsageError
from common.times import local_time, today_in
from doorpost.actions import roster_steps
from doorpost.actions.people import history_of
from doorpost.actions.person_words import WordedChange, worded
from doorpost.installation import Installation
from doorpost.settings import suggestion
from doorpost.stores import erased_ids, joint_changes
from gallery.errors import NoSuchPersonError
from gallery.head import Model
from gallery.people import DEFAULT_SITE, Person
from records import audit
from records.database.backend import Transaction
from records.errors import ChoiceError, RecordsError
from records.roster import dated_facts, importing, remarks, shift_rows
from records.roster.changes import Change
from records.roster.dates import Order
from records.roster.parsing import Roster, read_roster, roster_of
from records.roster.person_fields import cells_of
from records.work_rules import SHIFTS_OFF

MAX_FACES_UNASKED = 1
"""A roster that deletes more has probably lost its consent dates by mistake."""


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The heading of each field whose column has an unusual one."""
    order: Order | None = None
    since: date | None = None
    """When the roster takes effect. None is today."""
    dry_run: bool = False
    allow_erased: bool = False
    allow_deleting_faces: bool = False
    """Confirms that several people have withdrawn their consent."""
    follows_photos: bool = False
    """Whether the caller goes on to enrol the files in the column `photo`."""
    must_be_new: bool = False
    """Refuses an id that someone has, instead of changing that person."""


def parse_columns(pairs: Iterable[str]) -> dict[str, str]:
    try:
        return dict(pair.split("=", 1) for pair in pairs)
    except ValueError:
        raise UsageError('Write a column as FIELD=HEADING, such as id="Staff no".') from None


def import_file(
    host: Installation, actor: str, content: bytes, label: str, options: ImportOptions
) -> tuple[list[WordedChange], list[str]]:
    """Returns the changes, and remarks for whoever gave the file. `label` names it in errors."""

    def log(changes: list[WordedChange], connection: Transaction) -> None:
        _audit_people(host, actor, changes, connection, "From a roster")
        added = sum(change.before is None for change in changes)
        changed = sum(bool(change.before and change.sentences()) for change in changes)
        detail = f"People listed: {len(changes)}, added: {added}, changed: {changed}"
        host.audit(actor, "imported a roster", None, detail, connection)

    try:
        roster, known_sites = (
            read_roster(content, options.columns, options.order),
            host.site_names(),
        )
        changes = _import(host, actor, roster, options, log)
    except RecordsError as error:
        error.args = (f"{label}: {error}. Nothing was changed.",)
        raise
    return changes, list(_remarks(host, roster, options, changes, known_sites))


def save_person(
    host: Installation,
    actor: str,
    person_id: str,
    fields: Mapping[str, str | list[str] | None],
    *,
    allow_erased: bool = False,
    deletes_face: bool = False,
    must_be_new: bool = False,
) -> Person:
    """Adds a person, or changes them from today, as one row of a roster would.

    Clearing a required consent deletes their face. With `deletes_face`, it goes in any case.
    With `must_be_new`, an id that someone has is refused.
    """
    for site in fields.get("sites") or ():
        host.require_site(site)
    row = {key: ",".join(v) if isinstance(v, list) else v or "" for key, v in fields.items()}
    rules = host.settings.rules()
    if (shift := row.get("shift")) and not shift_rows.is_known(shift, rules):
        shifts = {*rules.shifts, *rules.rotas, *SHIFTS_OFF} - {"-"}
        raise UsageError(f"There is no shift {shift!r}. {suggestion(shift, shifts)}")

    roster = roster_of(row | {"id": person_id})
    options = ImportOptions(allow_erased=allow_erased, must_be_new=must_be_new)
    if must_be_new and not row.get("valid_from"):
        # Unlike a first roster, adding someone says nothing of the days before.
        site = next(iter(fields.get("sites") or ()), DEFAULT_SITE)
        options = replace(options, since=today_in(host.settings.site(site).timezone))
    log = partial(_audit_people, host, actor)
    [change] = _import(host, actor, roster, options, log, deletes_faces=deletes_face)
    if change.is_refused:
        raise NoSuchPersonError(f"The person with the id {person_id!r} has been erased.")
    return host.gallery.require(change.person.person_id)


def record_changed_fields(
    host: Installation, actor: str, person_id: str, keys: Sequence[str]
) -> None:
    """For fields that were just changed in the gallery itself.

    Someone on a roster gets the change dated, and no change that waits will undo it.
    """
    with host.database.connect() as connection:
        facts = dated_facts.load(connection, [person_id])
    if any(fact.subject in ("sites", "waiting") for fact in facts):
        cells = cells_of(host.gallery.require(person_id))
        roster = Roster({1: {"id": person_id} | {key: cells[key] for key in keys}})
        _import(host, actor, roster, ImportOptions(), lambda *_: None)


def describe_change(change: Change, has_photo: bool) -> dict[str, Any]:
    changes = change.described()
    status = "added" if change.before is None else "changed" if changes else "unchanged"
    return {
        "person_id": change.person.person_id,
        "status": "refused" if change.is_refused else status,
        "has_photo": has_photo,
        "has_shift": change.has_shift,
        "deletes_face": change.costs_a_face,
        "changes": changes,
    }


def _import(
    host: Installation,
    actor: str,
    roster: Roster,
    options: ImportOptions,
    log: Callable[[list[WordedChange], Transaction], None],
    *,
    deletes_faces: bool = False,
) -> list[WordedChange]:
    rules = host.settings.rules()
    host.recorder().catch_up()
    with joint_changes.lock(host, "import"):
        roster_steps.catch_up(host)  # with earlier imports, which would later overwrite this one
        if options.must_be_new:  # under the lock, so that only one of two requests gets the id
            _require_new(host, roster)
        started_ms = host.clock.now().likely_ms
        with host.database.connect() as connection:
            planned = importing.plan(
                roster, host.gallery, connection, rules, started_ms, options.since
            )
        if deletes_faces:
            planned = [replace(change, deletes_face=True) for change in planned]
        erased = erased_ids.erased_among(host, (change.person.person_id for change in planned))
        if not options.allow_erased:
            planned = [c.refused() if c.person.person_id in erased else c for c in planned]
        changes = _worded(host, planned, local_time(started_ms, rules.usual.timezone).date())
        if not options.dry_run:
            _check_deletions(changes, options)
            host.gallery.create(Model.of(host.active_manifest()))
            host.mark_gallery()
            erased_ids.allow_again(host, erased if options.allow_erased else ())
            with joint_changes.flagged(host, "import"):
                with host.database.begin() as connection:
                    importing.begin(changes, connection, started_ms)
                    log(changes, connection)
                    _audit_effects(host, actor, changes, connection)
                roster_steps.run_pending(host)
    return changes


def _worded(host: Installation, changes: Sequence[Change], today: date) -> list[WordedChange]:
    with_a_past = [change.before for change in changes if change.before and change.facts]
    history = history_of(
        host, with_a_past, {fact.subject for each in changes for fact in each.facts}
    )
    return [worded(change, history, today) for change in changes]


def _require_new(host: Installation, roster: Roster) -> None:
    for row in roster.rows.values():
        if host.gallery.person(row["id"]):
            raise ServiceError(
                f"Someone has the id {row['id']} already. Choose another id, or edit that person."
            )


def _check_deletions(changes: Sequence[Change], options: ImportOptions) -> None:
    ids = [change.person.person_id for change in changes if change.costs_a_face]
    if len(ids) > MAX_FACES_UNASKED and not options.allow_deleting_faces:
        raise ChoiceError(
            f"it would delete the faces of {len(ids)} people for good, as their consent_date is "
            f"empty ({remarks.listed(ids)}); fill in the dates or, if they have all withdrawn, "
            "allow deleting faces",
            "allow_deleting_faces",
        )


def _audit_people(
    host: Installation,
    actor: str,
    changes: Sequence[WordedChange],
    connection: Transaction,
    *source: str,
) -> None:
    """Each person gets an entry of their own, which their erasure can clear."""
    deeds = (
        (
            "changed a person" if change.before else "added a person",
            change.person.person_id,
            "\n".join([*change.differences, *source]),
        )
        for change in changes
        if change.differences or not change.before
    )
    audit.add_all(connection, host.clock.now().likely_ms, actor, deeds)


def _audit_effects(
    host: Installation, actor: str, changes: Sequence[WordedChange], connection: Transaction
) -> None:
    for change in changes:
        who = change.person.person_id
        if change.deletes_face:
            roster_steps.audit_withdrawal(host, actor, who, connection)
        if detail := "\n".join(change.called_off_sentences()):
            host.audit(actor, "called off a change that was waiting", who, detail, connection)


def _remarks(
    host: Installation,
    roster: Roster,
    options: ImportOptions,
    changes: Sequence[Change],
    known_sites: Sequence[str],
) -> Iterator[str]:
    for heading in roster.ignored:
        yield f"The column {heading!r} is not used."
    if "photo" in roster.headings and not options.follows_photos:
        yield (
            f"The column {roster.headings['photo']!r} is not used, as an upload holds no photos. "
            "Add them on each person's page, or have your installer import the folder."
        )
    yield from roster.unread
    rules = host.settings.rules()
    yield from remarks.about_changes(changes, rules, known_sites, today_in(rules.usual.timezone))
