"""`doorpost views`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from common.errors import UsageError
from common.times import iso_utc
from doorpost.cli.people import PersonId
from doorpost.cli.terminal import Json, actor, note, opened, print_rows

app = typer.Typer(no_args_is_help=True, help="Door views, collected of people who have agreed.")

PersonIds = Annotated[list[str], typer.Argument(metavar="ID...")]


@app.command()
def allow(person_ids: PersonIds) -> None:
    """Record that these people agree to the collection of their views."""
    from doorpost.actions import views

    with opened() as host:
        views.allow(host, actor(), person_ids)
        if not host.settings.collection.enabled:
            note("Nothing is collected until the settings have `enabled = true` in [collection].")


@app.command()
def withdraw(person_ids: PersonIds) -> None:
    """End their agreement, and delete their views."""
    from doorpost.actions import views

    with opened() as host:
        note(f"Views deleted: {views.withdraw(host, actor(), person_ids)}.")


@app.command("list")
def list_views(
    person_id: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    save: Annotated[
        Path | None, typer.Option(file_okay=False, help="With an ID: write them to this folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List who has agreed and how many views they have, or list one person's views."""
    from doorpost.actions import views

    if save and person_id is None:
        raise UsageError("--save needs an ID.")
    with opened() as host:
        if person_id is None:
            counts = [{"person_id": who, "views": n} for who, n in views.count_views(host).items()]
            print_rows(counts, as_json, "Nobody has agreed. See `doorpost views allow`.")
            return
        if save:
            found = views.export_views(host, actor(), person_id, save)
        else:
            found = views.list_views(host, person_id)
    rows = [
        {
            "view": view.photo.photo_id,
            "time": iso_utc(datetime.fromtimestamp(view.time_s, UTC)),
            "camera": view.camera,
        }
        for view in found
    ]
    print_rows(rows, as_json, "They have no views.")


@app.command()
def promote(person_id: PersonId, view_id: Annotated[str, typer.Argument(metavar="VIEW")]) -> None:
    """Make a view one of the person's enrolment photos. It then no longer expires."""
    from doorpost.actions import views

    with opened() as host:
        outcome = views.promote(host, actor(), person_id, view_id)
    note(f"The view is {'now' if outcome.added_photo else 'already'} one of their photos.")
