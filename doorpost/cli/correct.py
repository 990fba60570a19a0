"""`doorpost correct`."""

import getpass
from typing import Annotated, Literal

import typer

from doorpost.cli.people import PersonId
from doorpost.cli.terminal import actor, opened
from doorpost.cli.times import Day, parse_day

app = typer.Typer(no_args_is_help=True, help="Correct attendance. The original stays in place.")

Why = Annotated[str, typer.Option("--why", "--reason", help="It goes into the record.")]
By = Annotated[str | None, typer.Option(help="Who decided it. Default: your login name.")]


@app.command()
def add(
    person_id: PersonId,
    time: Annotated[str, typer.Argument(help="Such as 2026-03-02T08:00, on the site's clock.")],
    why: Why,
    direction: Literal["in", "out"] | None = None,
    by: By = None,
) -> None:
    """Add a passage that no camera saw. Prints the correction's id."""
    from doorpost.actions import corrections

    with opened() as host:
        made = corrections.add_passage(
            host, actor(), person_id, time, direction, author=author_of(by), reason=why
        )
    print(made.id)


@app.command()
def accept(
    target: Annotated[str, typer.Argument(metavar="EVENT_ID", help="See `report --kind spoofs`.")],
    why: Why,
    by: By = None,
) -> None:
    """Count a face that was refused as a picture as the person's passage."""
    from doorpost.actions import corrections

    with opened() as host:
        print(corrections.accept(host, actor(), target, author=author_of(by), reason=why).id)


@app.command()
def void(
    target: Annotated[str, typer.Argument(metavar="ID", help="Of an event or a correction.")],
    why: Why,
    by: By = None,
) -> None:
    """Make a passage, or an earlier correction, count no more."""
    from doorpost.actions import corrections

    with opened() as host:
        print(corrections.void(host, actor(), target, author=author_of(by), reason=why).id)


@app.command()
def excuse(person_id: PersonId, day: Day, why: Why, by: By = None) -> None:
    """Excuse a day's absence, lateness or early leaving."""
    from doorpost.actions import corrections

    with opened() as host:
        date = parse_day(day, host.timezone_of(host.gallery.require(person_id)))
        print(
            corrections.excuse(host, actor(), person_id, date, author=author_of(by), reason=why).id
        )


@app.command()
def stayed(person_id: PersonId, day: Day, why: Why, by: By = None) -> None:
    """Confirm that they stayed from this day into the next, and that no passage was missed."""
    from doorpost.actions import corrections

    with opened() as host:
        date = parse_day(day, host.timezone_of(host.gallery.require(person_id)))
        made = corrections.confirm_stay(
            host, actor(), person_id, date, author=author_of(by), reason=why
        )
    print(made.id)


def author_of(by: str | None) -> str:
    return by or getpass.getuser()
