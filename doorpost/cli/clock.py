"""`doorpost clock`."""

from typing import Annotated

import typer

from doorpost.cli.terminal import actor, note, opened

app = typer.Typer(no_args_is_help=True, help="Answer an alarm about this host's clock.")


@app.command()
def confirm() -> None:
    """Say that the clock is right, as after a long pause. Old records are then deleted again."""
    from doorpost.actions import clock

    with opened() as host:
        note(f"Today is {clock.confirm(host, actor())} in UTC.")


@app.command("date")
def date_events(
    time: Annotated[str, typer.Argument(help="When the first of them truly happened.")],
) -> None:
    """Date the events of a host that was switched off before its clock was set."""
    from doorpost.actions import clock

    with opened() as host:
        note(f"Events dated: {clock.date_events(host, actor(), time)}.")
