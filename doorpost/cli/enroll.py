"""`doorpost enroll`."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.terminal import Json, actor, note, opened, print_json, printable, tracked
from doorpost.cli.times import parse_day

if TYPE_CHECKING:
    from doorpost.actions.person_words import WordedChange
    from doorpost.actions.rosters import ImportOptions
    from doorpost.installation import Installation
    from gallery.enrolment.enroller import EnrolOutcome

DateOrder = Literal["dmy", "mdy"]
HINTS: dict[str | None, str] = {
    "allow_lookalike": "; for a twin, use --allow-lookalike",
    "allow_mismatch": "; if it is them, use --allow-mismatch",
    "allow_erased": "; to enrol it anew, use --allow-erased",
    "column": " Use --column FIELD=HEADING.",
    "date_order": " Use --date-order dmy or mdy.",
    "allow_deleting_faces": " Use --allow-deleting-faces.",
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
        typer.Option(
            metavar="FIELD=HEADING",
            help="Which column of the roster holds a field. May be repeated.",
        ),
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
    allow_deleting_faces: Annotated[
        bool,
        typer.Option("--allow-deleting-faces", help="Let a roster withdraw several consents."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and store nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Add people from photos, a roster, or both. Running it again changes nothing."""
    from doorpost.actions import enrolment, rosters
    from gallery.enrolment.enroller import EnrolOptions
    from gallery.enrolment.photo_owners import NAMELESS, RosterPhotos

    name = name and " ".join(name.split())
    if name and person is None:
        raise UsageError("--name needs --person.")
    columns, sites = (
        rosters.parse_columns(column or ()),
        tuple(sorted({each.strip() for each in site or ()})),
    )
    choices = EnrolOptions(name, sites, allow_lookalike, allow_mismatch, dry_run, allow_erased)

    changes: list[WordedChange] = []
    outcomes: list[EnrolOutcome] = []
    with opened() as host:
        listed = None
        if roster:
            day = parse_day(since, host.settings.site(None).timezone) if since else None
            options = rosters.ImportOptions(
                columns,
                date_order,
                day,
                dry_run,
                allow_erased,
                allow_deleting_faces,
                follows_photos=True,
            )
            changes = _import(host, roster, options)
            listed = RosterPhotos(roster, {each.person.person_id: each.photos for each in changes})
        photos = enrolment.find_photos(host, paths or [], listed, person)
        if not roster:
            if not photos:
                raise UsageError(NO_PHOTOS)
            if nameless := next((each for each in photos if each.fault == NAMELESS), None):
                raise UsageError(f"{nameless.path}: {NAMELESS}.")
        if photos:
            assumed = [change.person for change in changes] if dry_run else []
            adding = enrolment.add_found_photos(host, actor(), photos, choices, assumed)
            with closing(adding):
                for _, outcome in zip(tracked(photos, "Enrolling"), adding, strict=True):
                    outcomes.append(outcome)
                    _print_photo(outcome, as_json)

    people = _print_people(changes, outcomes, as_json) if roster else Counter[str]()
    counts = Counter[str](outcome.status for outcome in outcomes)
    if photos:
        note(_counted(counts, "enrolled", "unchanged", "refused") + ".")
    if dry_run:
        note("This was a dry run: nothing was stored.")
    if counts["refused"] or people["refused"]:
        raise typer.Exit(1)


def _import(host: "Installation", roster: Path, options: "ImportOptions") -> "list[WordedChange]":
    from doorpost.actions.rosters import import_file
    from records.errors import ChoiceError
    from records.roster.spreadsheets import MAX_BYTES

    with roster.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        changes, remarks = import_file(host, actor(), content, str(roster), options)
    except ChoiceError as error:
        raise ServiceError(f"{error}{HINTS[error.option]}") from None
    for remark in remarks:
        note(remark)
    return changes


def _print_photo(outcome: "EnrolOutcome", as_json: bool) -> None:
    reason = outcome.reason and outcome.reason + HINTS.get(outcome.override, "")
    record = {"photo": outcome.photo, "person_id": outcome.person_id, "status": outcome.status}
    line = f"{outcome.status:9}  {outcome.person_id}  {outcome.photo}"
    _print(record | {"reason": reason}, f"{line}: {reason}" if reason else line, as_json)


def _print_people(
    changes: "list[WordedChange]", outcomes: "list[EnrolOutcome]", as_json: bool
) -> Counter[str]:
    """Prints a line for each person in the roster. Returns how many have each status."""
    from doorpost.actions.rosters import describe_change

    got_a_photo = {outcome.person_id for outcome in outcomes if not outcome.reason}
    rows = [
        describe_change(c, bool(c.person.photo_ids) or c.person.person_id in got_a_photo)
        for c in changes
    ]
    for row in rows:
        lacking = [f"no {what}" for what in ("shift", "photo") if not row[f"has_{what}"]]
        details = "; ".join([*row["changes"], *lacking])
        if row["status"] == "refused":
            details = row["changes"][0] + HINTS["allow_erased"]
        _print(row, f"{row['status']:9}  {row['person_id']}  {details}", as_json)
    counts = Counter(row["status"] for row in rows)
    people = _counted(counts, "added", "changed", "unchanged", *counts.keys() & {"refused"})
    note(f"People: {people}; {sum(not row['has_photo'] for row in rows)} without a photo.")
    return counts


def _counted(counts: Counter[str], *statuses: str) -> str:
    return ", ".join(f"{counts[status]} {status}" for status in statuses)


def _print(record: dict[str, Any], line: str, as_json: bool) -> None:
    if as_json:
        print_json(record)
    else:
        print(printable(line))
