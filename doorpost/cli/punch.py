"""`doorpost punch`."""

from typing import Annotated, Literal
from uuid import uuid4

import typer

from doorpost.cli.people import PersonId
from doorpost.cli.terminal import actor, opened


def punch(
    person_id: PersonId,
    time: Annotated[
        str | None,
        typer.Option(help="Such as 2026-03-02T08:00, on the site's clock. Default: now."),
    ] = None,
    direction: Literal["in", "out"] | None = None,
    device: Annotated[str, typer.Option(help="The badge reader or kiosk.")] = "command line",
    site: Annotated[str | None, typer.Option(help="Default: the person's first site.")] = None,
    punch_id: Annotated[
        str | None, typer.Option("--id", help="The device's id for it, so that a retry is safe.")
    ] = None,
) -> None:
    """Record a punch, as a badge reader would. Prints the event's id."""
    from doorpost.actions import punches

    own_id = uuid4().hex if punch_id is None else punch_id
    sent = punches.Punch(own_id, person_id, device, time, direction, site)
    with opened() as host:
        print(punches.record(host, actor(), sent).id)
