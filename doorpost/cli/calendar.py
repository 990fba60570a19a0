"""`doorpost calendar`."""

from typing import Annotated

import typer

from doorpost.cli.people import PersonId
from doorpost.cli.terminal import Json, actor, opened, print_rows
from doorpost.cli.times import Day, parse_day

app = typer.Typer(no_args_is_help=True, help="Leave and holidays.")

Until = Annotated[str | None, typer.Option("--to", help="The last day, if there are several.")]
Name = Annotated[str, typer.Option(help="What reports call it.")]


@app.command()
def leave(person_id: PersonId, day: Day, until: Until = None, name: Name = "leave") -> None:
    """Give a person days off."""
    from doorpost.actions import calendar

    with opened() as host:
        zone = host.settings.site(None).timezone
        first, last = parse_day(day, zone), parse_day(until or day, zone)
        print(calendar.give_leave(host, actor(), person_id, name, first, last).id)


@app.command()
def holiday(
    day: Day,
    until: Until = None,
    name: Name = "holiday",
    site: Annotated[str | None, typer.Option(help="Default: all of them.")] = None,
) -> None:
    """Give everyone days off."""
    from doorpost.actions import calendar

    with opened() as host:
        zone = host.settings.site(site).timezone
        first, last = parse_day(day, zone), parse_day(until or day, zone)
        print(calendar.add_holiday(host, actor(), site, name, first, last).id)


@app.command("list")
def list_days(as_json: Json = False) -> None:
    """List all leave and holidays."""
    from doorpost.actions import calendar

    with opened() as host:
        rows = [
            {
                "id": fact.id,
                "from": str(fact.first_day),
                "to": str(fact.last_day),
                "person_id": fact.person_id,
                "what": fact.value,
            }
            for fact in calendar.list_days_off(host)
        ]
    print_rows(rows, as_json, "There is no leave and no holiday.")


@app.command()
def remove(fact_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Take back a leave or a holiday."""
    from doorpost.actions import calendar

    with opened() as host:
        calendar.remove_days_off(host, actor(), fact_id)
