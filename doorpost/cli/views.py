"""`doorpost views`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.people import PersonId
from doorpost.cli.terminal import Config, Json, audit, audited, note, opened, print_rows

app = typer.Typer(no_args_is_help=True, help="Door views, collected of people who have agreed.")

PersonIds = Annotated[list[str], typer.Argument(metavar="ID...")]


@app.command()
def allow(person_ids: PersonIds, config: Config = None) -> None:
    """Record that these people agree to the collection of their views."""
    with opened(config) as host:
        for person in [host.store.require(each) for each in person_ids]:
            host.collected_views.allow(person.person_id)
            audit(host, "recorded an agreement to collection", [person.person_id])
        if not host.settings.collection.enabled:
            note("Nothing is collected until the settings have `enabled = true` in [collection].")


@app.command()
def withdraw(person_ids: PersonIds, config: Config = None) -> None:
    """End their agreement, and delete their views."""
    from doorpost.stores.scrubbing import scrubbing

    with opened(config) as host:
        people = [host.store.require(each).person_id for each in person_ids]
        with scrubbing(host):
            count = sum(map(host.collected_views.withdraw, people))
            audit(host, "withdrew an agreement to collection", people)
    note(f"Views deleted: {count}.")


@app.command("list")
def list_views(
    person_id: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    save: Annotated[
        Path | None, typer.Option(file_okay=False, help="With an ID: write them to this folder.")
    ] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Who has agreed, and how many views they have; or one person's views."""
    from common.files import private_file
    from common.times import iso_utc

    if save and person_id is None:
        raise UsageError("--save needs an ID.")
    with audited(config, "exported views" if save else None, person_id) as host:
        collection = host.collected_views
        if person_id is None:
            rows = [
                {"person_id": p, "views": len(collection.views(p))} for p in collection.agreed()
            ]
            print_rows(rows, as_json, "Nobody has agreed. See `doorpost views allow`.")
            return
        views = collection.views(host.store.require(person_id).person_id)
    for view in views:
        if save:
            save.mkdir(mode=0o700, parents=True, exist_ok=True)
            with private_file(save / f"{view.photo.photo_id}.jpg") as file:
                file.write(view.photo.cutout_jpeg)
    times = [iso_utc(datetime.fromtimestamp(view.time_s, UTC)) for view in views]
    rows = [
        {"view": view.photo.photo_id, "time": time, "camera": view.camera}
        for view, time in zip(views, times, strict=True)
    ]
    print_rows(rows, as_json, "They have no views.")


@app.command()
def promote(
    person_id: PersonId,
    view_id: Annotated[str, typer.Argument(metavar="VIEW")],
    config: Config = None,
) -> None:
    """Make a view one of the person's enrolment photos. It then no longer expires."""
    from gallery.enrolment.enroller import EnrolOptions

    with audited(config, "added a photo", person_id) as host:
        person_id = host.store.require(person_id).person_id
        photos = {view.photo.photo_id: view.photo for view in host.collected_views.views(person_id)}
        if view_id not in photos:
            raise ServiceError(f"{person_id} has no such view. See `doorpost views list ID`.")
        outcome = host.enroller(EnrolOptions()).promote(photos[view_id], person_id)
    if outcome.reason:
        raise ServiceError(f"The view is refused: {outcome.reason}.")
    note(f"The view is {outcome.status}.")
