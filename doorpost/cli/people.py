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

app = typer.Typer(no_args_is_help=True, help="List, show, retire and erase enrolled people.")

COUNTED = {
    "stream": "events in the stream",
    "terms": "roster and leave entries",
    "touched": "check-ins not yet sent",
    "punches": "check-ins sent",
    "rejects": "malformed events",
}
"""What a receipt calls the places whose own name would tell its reader nothing."""
PersonId = Annotated[str, typer.Argument(metavar="ID")]


@app.command("list")
def list_people(as_json: Json = False) -> None:
    """List everyone in the gallery. Retired people have no photos."""
    from doorpost.actions.people import describe

    with opened() as host:
        rows = [_shown(row) for row in describe(host, host.gallery.people())]
    print_rows(rows, as_json, "Nobody is enrolled. See `doorpost enroll --help`.")


@app.command()
def show(
    person_id: PersonId,
    export: Annotated[
        bool, typer.Option("--export", help="Write all that is held on them to a zip.")
    ] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: ID.zip.")] = None,
    as_json: Json = False,
) -> None:
    """Show one person's record."""
    from doorpost.actions.people import describe, export_person

    with opened() as host:
        person = host.gallery.require(person_id)
        row = _shown(describe(host, [person])[0])
        if export or output:
            output = output or Path(re.sub(r"[^\w-]", "_", person.person_id) + ".zip")
            with private_file(output) as file:
                export_person(host, actor(), person_id, file)
            row["export"] = str(output)
    print_rows([row], as_json)


@app.command()
def retire(person_id: PersonId) -> None:
    """Delete a person's photos and templates. Their record and events stay."""
    from doorpost.actions import erasure

    with opened() as host:
        [person] = erasure.retire(host, actor(), [person_id])
    note(f"Retired {person.person_id}. Photos deleted: {len(person.photo_ids)}.")


@app.command()
def erase(
    person_id: PersonId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Delete a person's photos, templates, record and events, for good. Prints a receipt."""
    from doorpost.actions import erasure

    with opened() as host:
        person_id = erasure.require_erasable(host, person_id)
        if not yes and not sys.stdin.isatty():
            raise UsageError("Erasure cannot be undone. Add --yes to go ahead.")
        if not yes:
            typer.confirm(f"Erase {person_id} and their events?", abort=True, err=True)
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


def _shown(row: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key != "photo_ids"}
