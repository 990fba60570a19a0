"""`doorpost people`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doorpost.cli.terminal import Config, Json, note, opened, print_json, print_table
from doorpost.errors import UsageError

if TYPE_CHECKING:
    from gallery.people import Person

app = typer.Typer(no_args_is_help=True, help="List, show, retire and erase enrolled people.")

PersonId = Annotated[str, typer.Argument(metavar="ID")]


@app.command("list")
def list_people(as_json: Json = False, config: Config = None) -> None:
    """Everyone in the gallery. Retired people have no photos."""
    with opened(config) as host:
        people = host.store.people()
    if people:
        _print(people, as_json)
    else:
        note("Nobody is enrolled. See `doorpost enroll --help`.")


@app.command()
def show(person_id: PersonId, as_json: Json = False, config: Config = None) -> None:
    """One person's record."""
    from gallery.people import clean_id

    with opened(config) as host:
        _print([host.store.require(clean_id(person_id))], as_json)


@app.command()
def retire(person_id: PersonId, config: Config = None) -> None:
    """Delete a person's photos and templates. Their record and events stay."""
    from gallery.people import clean_id

    with opened(config) as host:
        person = host.store.retire(clean_id(person_id))
        host.scrub()
    note(f"Retired {person.person_id}. Photos deleted: {len(person.photo_ids)}.")


@app.command()
def erase(
    person_id: PersonId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    config: Config = None,
) -> None:
    """Delete a person's photos, templates, record and events, for good."""
    from doorpost import erasure
    from gallery.people import clean_id

    with opened(config) as host:
        person = host.store.require(clean_id(person_id))
        if not yes and not sys.stdin.isatty():
            raise UsageError("Erasure cannot be undone. Add --yes to go ahead.")
        if not yes:
            typer.confirm(f"Erase {person.person_id} and their events?", abort=True, err=True)
        receipt = erasure.erase(host, person.person_id)
    note(f"Erased {person.person_id}. Photos: {receipt.photos}. Events: {receipt.events}.")


def _print(people: list["Person"], as_json: bool) -> None:
    rows: list[dict[str, Any]] = [
        {"person_id": p.person_id, "name": p.name, "photos": len(p.photo_ids), "sites": p.sites}
        for p in people
    ]
    if as_json:
        for row in rows:
            print_json(row)
    else:
        cells = (list((row | {"sites": ", ".join(row["sites"])}).values()) for row in rows)
        print_table(list(rows[0]), cells)
