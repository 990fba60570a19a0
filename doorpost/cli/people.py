"""`doorpost people`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doorpost.cli.terminal import Config, Json, note, opened, print_rows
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
    print_rows(
        [_row(each) for each in people], as_json, "Nobody is enrolled. See `doorpost enroll`."
    )


@app.command()
def show(person_id: PersonId, as_json: Json = False, config: Config = None) -> None:
    """One person's record."""

    with opened(config) as host:
        print_rows([_row(host.store.require(person_id))], as_json)


@app.command()
def retire(person_id: PersonId, config: Config = None) -> None:
    """Delete a person's photos and templates. Their record and events stay."""
    from doorpost import erasure

    with opened(config) as host:
        person = erasure.retire(host, host.store.require(person_id).person_id)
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

    with opened(config) as host:
        person = host.store.require(person_id)
        if not yes and not sys.stdin.isatty():
            raise UsageError("Erasure cannot be undone. Add --yes to go ahead.")
        if not yes:
            typer.confirm(f"Erase {person.person_id} and their events?", abort=True, err=True)
        receipt = erasure.erase(host, person.person_id)
    note(f"Erased {person.person_id}. Photos: {receipt.photos}. Events: {receipt.events}.")


def _row(person: "Person") -> dict[str, Any]:
    photos = len(person.photo_ids)
    return {
        "person_id": person.person_id,
        "name": person.name,
        "photos": photos,
        "sites": person.sites,
    }
