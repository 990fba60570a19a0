"""`doorpost calendar`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from doorpost.cli.people import PersonId
from doorpost.cli.terminal import Json, actor, opened, print_rows
from doorpost.cli.times import Day, parse_day, parse_day_and_clock

if TYPE_CHECKING:
    from doorpost.actions.calendar import Entry

app = typer.Typer(no_args_is_help=True, help="Leave, holidays and changed shifts.")

Until = Annotated[str | None, typer.Option("--to", help="The last day, if there are several.")]
AtSite = Annotated[str | None, typer.Option(help="Default: all of them.")]
Name = Annotated[str, typer.Option(help="What reports call it.")]


@app.command()
def leave(
    person_id: PersonId,
    day: Annotated[str, typer.Argument(metavar="DATE", help="With a time, it begins then.")],
    until: Annotated[
        str | None, typer.Option("--to", help="The last day. With a time, it ends then.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option("--type", help="Such as vacation, sick or unpaid.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="What reports call it. Default: its type.")
    ] = None,
    half: Annotated[Literal["first", "second"] | None, typer.Option(help="Of each day.")] = None,
    hours: Annotated[float | None, typer.Option(help="Of each day.")] = None,
) -> None:
    """Give a person leave: days, half days or hours."""
    from doorpost.actions import calendar

    with opened() as host:
        zone = host.timezone_of(host.gallery.require(person_id))
        first, start = parse_day_and_clock(day, zone)
        last, end = parse_day_and_clock(until, zone) if until else (first, None)
        wanted = calendar.LeaveWanted(first, last, kind, name, half, hours, start, end)
        print(calendar.give_leave(host, actor(), person_id, wanted).id)


@app.command()
def shift(
    person_id: PersonId,
    day: Day,
    name: Annotated[str, typer.Argument(metavar="SHIFT", help="A shift, 10:00-14:00, or off.")],
    until: Until = None,
) -> None:
    """Change a person's shift for a day, or for a few."""
    from doorpost.actions import calendar

    with opened() as host:
        zone = host.timezone_of(host.gallery.require(person_id))
        first, last = parse_day(day, zone), parse_day(until or day, zone)
        print(calendar.change_shift(host, actor(), person_id, name, first, last).id)


@app.command()
def holiday(
    day: Day,
    until: Until = None,
    name: Name = "holiday",
    site: AtSite = None,
) -> None:
    """Give everyone days off."""
    from doorpost.actions import calendar

    with opened() as host:
        zone = host.settings.site(site).timezone
        first, last = parse_day(day, zone), parse_day(until or day, zone)
        print(calendar.add_holiday(host, actor(), site, name, first, last).id)


@app.command()
def holidays(
    country: Annotated[str, typer.Argument(help="Its code, such as DE.")],
    region: Annotated[str | None, typer.Option(help="Its code, such as BY.")] = None,
    year: Annotated[
        list[int] | None, typer.Option(help="May be repeated. Default: this one and the next four.")
    ] = None,
    site: AtSite = None,
) -> None:
    """Add a country's public holidays."""
    from doorpost.actions import calendar

    with opened() as host:
        added = calendar.add_public_holidays(host, actor(), site, country, region, year or ())
    print_rows([*map(_row, added)], False, "The calendar has them all already.")


@app.command("list")
def list_days(as_json: Json = False) -> None:
    """List all leave, holidays and changed shifts."""
    from doorpost.actions import calendar

    with opened() as host:
        rows = [*map(_row, calendar.list_entries(host))]
    print_rows(rows, as_json, "There is no leave and no holiday.")


@app.command()
def remove(fact_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Take back a leave, a holiday or a changed shift."""
    from doorpost.actions import calendar

    with opened() as host:
        calendar.remove_entry(host, actor(), fact_id)


def _row(entry: "Entry") -> dict[str, Any]:
    leave = entry.leave
    part = (
        leave.model_dump(mode="json", exclude={"type", "paid"}, exclude_none=True) if leave else {}
    )
    return {
        "id": entry.id,
        "from": str(entry.first),
        "to": str(entry.last),
        "person_id": entry.person_id,
        "what": entry.what if entry.person_id else f"{entry.site or '*'} {entry.what}",
        "kind": entry.kind,
        "type": leave and leave.type,
        "paid": leave and leave.paid,
        "part": ", ".join(f"{key} {value}" for key, value in part.items()) or None,
    }
