"""`doorpost people`."""

import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from common.errors import UsageError
from common.files import private_file
from doorpost.cli.terminal import Json, actor, note, opened, print_json, print_rows, printable
from doorpost.cli.times import parse_day

app = typer.Typer(
    no_args_is_help=True, help="List, show, retire and erase people, and record consent."
)

COUNTED = {
    "stream": "events in the stream",
    "terms": "roster and leave entries",
    "changed_months": "marks of changed months",
    "closed_days": "days of closed months",
    "touched": "passages queued for the attendance feed",
    "punches": "check-ins sent",
    "rejects": "malformed events",
}
"""What a receipt calls the places whose own name would tell its reader nothing."""
NOBODY = "Nobody is enrolled. See `doorpost enroll --help`."
ALL_CONSENTED = "No photo is stored without a consent that is required."
PersonId = Annotated[str, typer.Argument(metavar="ID")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


@app.command("list")
def list_people(
    without_consent: Annotated[
        bool, typer.Option("--without-consent", help="Only those whose photos lack a consent.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List everyone in the gallery. Retired people have no photos."""
    from doorpost.actions.people import describe, faces_without_consent

    with opened() as host:
        people = faces_without_consent(host) if without_consent else host.gallery.people()
        rows = [_shown(row) for row in describe(host, people)]
    print_rows(rows, as_json, ALL_CONSENTED if without_consent else NOBODY)


@app.command()
def show(
    person_id: PersonId,
    export: Annotated[
        bool, typer.Option("--export", help="Write all that is held on them to a zip.")
    ] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: ID.zip.")] = None,
    as_json: Json = False,
) -> None:
    """Show one person's record, and the changes to it that wait for their day."""
    from doorpost.actions.people import describe, export_person
    from doorpost.actions.roster_steps import waiting_for
    from records.roster.changes import describe_waiting

    with opened() as host:
        person = host.gallery.require(person_id)
        row = _shown(describe(host, [person])[0])
        if waiting := waiting_for(host, person.person_id):
            row["waiting"] = [*map(describe_waiting, waiting)]
        if export or output:
            output = output or Path(re.sub(r"[^\w-]", "_", person.person_id) + ".zip")
            with private_file(output) as file:
                export_person(host, actor(), person_id, file)
            row["export"] = str(output)
    print_rows([row], as_json)


@app.command()
def consent(
    person_id: PersonId,
    day: Annotated[str, typer.Argument(metavar="DATE", help="When they gave it.")],
) -> None:
    """Record a person's consent to the use of their face. A new id makes a person."""
    from doorpost.actions.rosters import save_person

    with opened() as host:
        given = parse_day(day, host.settings.site(None).timezone).isoformat()
        known = host.gallery.person_ids()
        who = save_person(host, actor(), person_id, {"consent_date": given}).person_id
    note(f"Recorded that {who}{'' if who in known else ', who is new,'} consented on {given}.")


@app.command()
def withdraw(person_id: PersonId, yes: Yes = False) -> None:
    """Withdraw a person's consent, and delete their face. They stay on the staff."""
    from doorpost.actions import consent

    with opened() as host:
        person_id = host.gallery.require(person_id).person_id
        _confirm(yes, "Deleting a face", f"Delete the photos and templates of {person_id}?")
        person = consent.withdraw(host, actor(), person_id)
    note(f"Withdrew the consent of {person_id}. Photos deleted: {len(person.photo_ids)}.")


@app.command()
def retire(person_id: PersonId) -> None:
    """Delete a person's photos and templates. Their record and events stay."""
    from doorpost.actions import erasure

    with opened() as host:
        [person] = erasure.retire(host, actor(), [person_id])
    note(f"Retired {person.person_id}. Photos deleted: {len(person.photo_ids)}.")


@app.command()
def reinstate(person_id: PersonId) -> None:
    """Bring back someone who is retired, and clear a valid_until that has passed."""
    from doorpost.actions import reinstating

    with opened() as host:
        person = reinstating.reinstate(host, actor(), person_id)
    note(f"{person.person_id} is on the staff." + ("" if person.photo_ids else " Add a photo."))


@app.command()
def erase(
    person_id: PersonId,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete a person's photos, templates, record and events, for good. Prints a receipt."""
    from doorpost.actions import erasure

    with opened() as host:
        person_id = erasure.require_erasable(host, person_id)
        _confirm(yes, "Erasure", f"Erase {person_id} and their events?")
        receipt = erasure.erase(host, actor(), person_id)
    if as_json:
        print_json(asdict(receipt))
        return
    counts = {"photos": receipt.photos, "views": receipt.views, "stream": receipt.stream_events}
    listed = ", ".join(
        f"{COUNTED.get(key, key)} {count}" for key, count in (counts | receipt.rows).items()
    )
    print(printable(f"Erased {person_id}: {listed}. Not reached:"))
    print(*(f"  {line}" for line in receipt.not_reached), sep="\n")


def _confirm(yes: bool, what: str, question: str) -> None:
    if not yes and not sys.stdin.isatty():
        raise UsageError(f"{what} cannot be undone. Add --yes to go ahead.")
    if not yes:
        typer.confirm(question, abort=True, err=True)


def _shown(row: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key != "photo_ids"}
