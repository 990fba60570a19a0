"""`doorpost month` and `doorpost rules`."""

import gc
import json
from dataclasses import asdict
from typing import Annotated

import typer

from doorpost.cli.correct import Why
from doorpost.cli.terminal import Json, actor, note, opened, print_rows
from doorpost.cli.times import parse_month

app = typer.Typer(no_args_is_help=True, help="Close a month for payroll, or reopen it.")

Month = Annotated[str, typer.Argument(help="Such as 2026-03, or last.")]


@app.command()
def close(
    month: Month,
    force: Annotated[
        bool, typer.Option("--force", help="Even if days are still to review.")
    ] = False,
) -> None:
    """Freeze the month's figures. Later changes are paid as adjustments in the next open month."""
    from doorpost.actions import months

    gc.disable()  # a month makes millions of objects, and no cycle
    with opened() as host:
        month = parse_month(month, host.settings.site(None).timezone)
        months.close_month(host, actor(), month, force=force)
    note(f"{month} is closed. Export it: doorpost report --kind payroll --month {month} -o FILE")


@app.command()
def reopen(month: Month, why: Why) -> None:
    """Let the month follow the record again. The audit log keeps who did it, and why."""
    from doorpost.actions import months

    with opened() as host:
        months.reopen_month(
            host, actor(), parse_month(month, host.settings.site(None).timezone), why
        )


@app.command("list")
def list_months(as_json: Json = False) -> None:
    """List the closed months."""
    from doorpost.actions import months

    with opened() as host:
        print_rows([*map(asdict, months.list_closed(host))], as_json, "No month is closed.")


def rules(as_json: Json = False) -> None:
    """List each version of the shifts, rotas and pay rules, with its first day."""
    from doorpost.actions.rules import list_rules

    with opened() as host:
        rows = [
            {
                "name": each.name,
                "since": each.since and str(each.since),
                "settings": each.settings
                if as_json
                else json.dumps(each.settings, ensure_ascii=False),
            }
            for each in list_rules(host)
        ]
    print_rows(rows, as_json, "The settings have no shifts and no pay rules.")
