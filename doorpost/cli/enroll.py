"""`doorpost enroll`."""

import re
from collections import Counter
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.terminal import (
    Config,
    Json,
    audit,
    note,
    opened,
    print_json,
    printable,
    tracked,
)
from doorpost.cli.times import parse_day

if TYPE_CHECKING:
    from doorpost.actions.rosters import ImportOptions
    from doorpost.installation import Installation
    from gallery.enrolment.enroller import Enroller
    from gallery.enrolment.photo_owners import OwnedPhoto
    from records.roster.importing import Change

DateOrder = StrEnum("DateOrder", "dmy mdy")
HINTS: dict[str | None, str] = {
    "allow_lookalike": "; for a twin, use --allow-lookalike",
    "allow_mismatch": "; if it is them, use --allow-mismatch",
    "allow_erased": "; to enrol it anew, use --allow-erased",
    "column": " Use --column FIELD=HEADING.",
    "date_order": " Use --date-order dmy or mdy.",
}
NO_PHOTOS = "There are no photos. Give files or folders of them, or a --roster."


def enroll(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Photos named ID.jpg, or folders of ID.jpg and ID/*.jpg."),
    ] = None,
    person: Annotated[str | None, typer.Option(help="All the photos show this id.")] = None,
    name: Annotated[str | None, typer.Option(help="The name of the --person.")] = None,
    site: Annotated[
        list[str] | None, typer.Option(help="Where they are recognised. May be repeated.")
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A staff list: CSV or XLSX.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=HEADING", help="Of the roster. May be repeated."),
    ] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="For dates like 01/02/2027.")] = None,
    since: Annotated[
        str | None, typer.Option("--from", help="When the roster takes effect. Default: today.")
    ] = None,
    allow_lookalike: Annotated[
        bool, typer.Option("--allow-lookalike", help="Let in the twin of someone enrolled.")
    ] = False,
    allow_mismatch: Annotated[
        bool, typer.Option("--allow-mismatch", help="Let in a photo unlike the person's others.")
    ] = False,
    allow_erased: Annotated[
        bool, typer.Option("--allow-erased", help="Enrol anew an id that was erased.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and store nothing.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Add people from photos, a roster, or both. Running it again changes nothing."""
    from doorpost.actions import rosters
    from doorpost.stores.erased_ids import barred
    from engine.photos.folders import without_litter
    from gallery.enrolment.enroller import EnrolOptions
    from gallery.enrolment.photo_owners import NAMELESS, KnownPeople, RosterPhotos, find_owners
    from gallery.people import SITE_NAME

    if name and person is None:
        raise UsageError("--name needs --person.")
    if not all(re.fullmatch(SITE_NAME, each) for each in site or ()):
        raise UsageError("A site's name is up to 64 letters, digits, '.', '_' and '-'.")
    if not all("=" in each for each in column or ()):
        raise UsageError('Write --column as FIELD=HEADING, such as id="Staff no".')

    changes: list[Change] = []
    listed = None
    with opened(config) as host:
        if roster:
            columns = dict(each.split("=", 1) for each in column or ())
            order: Any = date_order and date_order.value
            day = parse_day(since, host.settings.site(None).timezone) if since else None
            options = rosters.ImportOptions(columns, order, day, dry_run, allow_erased)
            changes = _import(host, roster, options)
            listed = RosterPhotos(roster, {each.person.person_id: each.photos for each in changes})
        known = KnownPeople(host.store.person_ids(), listed, partial(barred, host))
        photos = find_owners(without_litter(paths or []), known, person)
        if not roster:
            if not photos:
                raise UsageError(NO_PHOTOS)
            if nameless := next((each for each in photos if each.fault == NAMELESS), None):
                raise UsageError(f"{nameless.path}: {NAMELESS}.")
        counts, pictured = Counter[str](), set[str]()
        if photos:
            sites = tuple(sorted(set(site or ())))
            enroller = host.enroller(
                EnrolOptions(name, sites, allow_lookalike, allow_mismatch, dry_run, allow_erased)
            )
            counts, pictured, added = _enrol(enroller, photos, as_json)
            audit(host, "added a photo", [] if dry_run else added)

    rows = [
        rosters.described(c, bool(c.person.photo_ids) or c.person.person_id in pictured)
        for c in changes
    ]
    for row in rows:
        details = "; ".join([*row["changes"], *([] if row["has_photo"] else ["no photo"])])
        if row["status"] == "refused":
            details = row["changes"][0] + HINTS["allow_erased"]
        _tell(row, f"{row['status']:9}  {row['person_id']}  {details}", as_json)
    totals = Counter(row["status"] for row in rows)
    if roster:
        people = ", ".join(f"{totals[word]} {word}" for word in ("added", "changed", "unchanged"))
        people += f", {totals['refused']} refused" if totals["refused"] else ""
        note(f"People: {people}; {sum(not row['has_photo'] for row in rows)} without a photo.")
    if photos:
        note(
            ", ".join(f"{counts[word]} {word}" for word in ("enrolled", "unchanged", "refused"))
            + "."
        )
    if dry_run:
        note("This was a dry run: nothing was stored.")
    if counts["refused"] or totals["refused"]:
        raise typer.Exit(1)


def _import(host: "Installation", roster: Path, options: "ImportOptions") -> "list[Change]":
    from doorpost.actions.rosters import import_file
    from records.errors import ChoiceError
    from records.roster.spreadsheets import MAX_BYTES

    try:
        with roster.open("rb") as file:
            changes, remarks = import_file(host, file.read(MAX_BYTES + 1), str(roster), options)
    except ChoiceError as error:
        raise ServiceError(f"{error}{HINTS[error.option]}") from None
    for remark in remarks:
        note(remark)
    if not options.dry_run:
        audit(host, "imported a roster", detail=f"{len(changes)} people")
    return changes


def _enrol(
    enroller: "Enroller", photos: "list[OwnedPhoto]", as_json: bool
) -> tuple[Counter[str], set[str], list[str]]:
    """Returns how many had each outcome, whose photos were taken, and whose were new."""
    from gallery.enrolment.enroller import EnrolOutcome
    from gallery.enrolment.photo_owners import confirm_owner

    counts, pictured, added = Counter[str](), set(), []
    for claim in tracked(photos, "Enrolling"):
        photo = confirm_owner(claim, enroller.likeness)
        if photo.fault:
            outcome = EnrolOutcome(str(photo.path), photo.person_id, "refused", photo.fault)
        else:
            outcome = enroller.enrol(photo.path, photo.person_id)
        counts[outcome.status] += 1
        pictured |= set() if outcome.reason else {outcome.person_id}
        reason = outcome.reason and outcome.reason + HINTS.get(outcome.override, "")
        record = {"photo": outcome.photo, "person_id": outcome.person_id, "status": outcome.status}
        line = f"{outcome.status:9}  {outcome.person_id}  {outcome.photo}"
        _tell(record | {"reason": reason}, f"{line}: {reason}" if reason else line, as_json)
        if outcome.status == "enrolled":
            added.append(outcome.person_id)
    return counts, pictured, added


def _tell(record: dict[str, Any], line: str, as_json: bool) -> None:
    if as_json:
        print_json(record)
    else:
        print(printable(line))
