"""`doorpost correct` and `doorpost calendar`."""

import getpass
from enum import StrEnum
from typing import Annotated

import typer

from common.errors import UsageError
from doorpost.cli.people import PersonId
from doorpost.cli.terminal import Config, Json, audited, opened, print_rows
from doorpost.cli.times import parse_day, parse_time

app = typer.Typer(no_args_is_help=True, help="Correct attendance. The original stays in place.")
calendar = typer.Typer(no_args_is_help=True, help="Leave and holidays.")

Direction = StrEnum("Direction", "in out")
Why = Annotated[str, typer.Option("--why", "--reason", help="It goes into the record.")]
By = Annotated[str | None, typer.Option(help="Who decided it. Default: your login name.")]
Day = Annotated[str, typer.Argument(metavar="DATE")]
Until = Annotated[str | None, typer.Option("--to", help="The last day, if there are several.")]


@app.command()
def add(
    person_id: PersonId,
    time: Annotated[str, typer.Argument(help="Such as 2026-03-02T08:00, on the site's clock.")],
    why: Why,
    direction: Annotated[Direction | None, typer.Option()] = None,
    by: By = None,
    config: Config = None,
) -> None:
    """Add a passage that no camera saw. Prints the correction's id."""
    from records.attendance import corrections

    with (
        audited(config, "made a correction", person_id, "add") as host,
        host.database.begin() as connection,
    ):
        if ":" not in time:
            raise UsageError("Give the time of day too, as in 2026-03-02T08:00.")
        person = host.store.require(person_id)
        moment = parse_time(time, host.settings.site(person.sites[0]).timezone)
        way = direction and direction.value
        print(
            corrections.add(
                connection, person.person_id, moment, way, by or getpass.getuser(), why
            ).id
        )


@app.command()
def void(
    target: Annotated[str, typer.Argument(metavar="ID", help="Of an event or a correction.")],
    why: Why,
    by: By = None,
    config: Config = None,
) -> None:
    """Make a passage, or an earlier correction, count no more."""
    from records.attendance import corrections

    with audited(config, "made a correction", detail="void") as host:
        host.recorder().catch_up()
        with host.database.begin() as connection:
            print(corrections.void(connection, target, by or getpass.getuser(), why).id)


@app.command()
def excuse(person_id: PersonId, day: Day, why: Why, by: By = None, config: Config = None) -> None:
    """Excuse a day's absence, lateness or early leaving."""
    from records.attendance import corrections

    with (
        audited(config, "made a correction", person_id, "excuse") as host,
        host.database.begin() as connection,
    ):
        person = host.store.require(person_id)
        zone = host.settings.site(person.sites[0]).timezone
        author = by or getpass.getuser()
        print(
            corrections.excuse(
                connection, person.person_id, parse_day(day, zone), zone, author, why
            ).id
        )


@calendar.command()
def leave(
    person_id: PersonId,
    day: Day,
    until: Until = None,
    name: Annotated[str, typer.Option(help="As reports show it.")] = "leave",
    config: Config = None,
) -> None:
    """Give a person days off."""
    from records.roster import dated_facts

    with audited(config, "gave leave", person_id) as host, host.database.begin() as connection:
        days = [parse_day(each, host.settings.site(None).timezone) for each in (day, until or day)]
        term = dated_facts.DatedFact(
            host.store.require(person_id).person_id, "leave", name or "leave", days[0], days[1]
        )
        dated_facts.add(connection, [term])
    print(term.id)


@calendar.command()
def holiday(
    day: Day,
    until: Until = None,
    name: Annotated[str, typer.Option(help="As reports show it.")] = "holiday",
    site: Annotated[str | None, typer.Option(help="Default: all of them.")] = None,
    config: Config = None,
) -> None:
    """Give everyone days off."""
    from doorpost.actions.reporting import known_site
    from records.roster import dated_facts

    with audited(config, "added a holiday") as host, host.database.begin() as connection:
        days = [parse_day(each, known_site(host, site).timezone) for each in (day, until or day)]
        term = dated_facts.DatedFact(
            None, "holiday", f"{site or dated_facts.ALL_SITES} {name}", days[0], days[1]
        )
        dated_facts.add(connection, [term])
    print(term.id)


@calendar.command("list")
def list_days(as_json: Json = False, config: Config = None) -> None:
    """All leave and holidays."""
    from records.roster import dated_facts

    with opened(config) as host, host.database.connect() as connection:
        days_off = [
            each for each in dated_facts.load(connection) if each.subject in ("leave", "holiday")
        ]
    rows = [
        {
            "id": t.id,
            "from": str(t.first_day),
            "to": str(t.last_day),
            "person_id": t.person_id,
            "what": t.value,
        }
        for t in sorted(days_off, key=lambda term: term.first_day)
    ]
    print_rows(rows, as_json, "There is no leave and no holiday.")


@calendar.command()
def remove(term_id: Annotated[str, typer.Argument(metavar="ID")], config: Config = None) -> None:
    """Take back a leave or a holiday."""
    from records.roster import dated_facts

    with audited(config, "removed a leave or holiday") as host, host.database.begin() as connection:
        dated_facts.remove_days_off(connection, term_id)
