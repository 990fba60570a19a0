"""The entry point: the list of commands, and how an error becomes a message and an exit status."""

import atexit
import gc
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from common.errors import DoorpostError, UsageError, cause_of
from doorpost.cli import (
    accounts,
    backup,
    calendar,
    clock,
    correct,
    enroll,
    events,
    measure,
    models,
    months,
    people,
    punch,
    report,
    review,
    run,
    scan,
    settings,
    status,
    train,
    views,
)
from doorpost.logs import log_to_stderr

# Typer's own tracebacks would print local variables, passwords among them.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(run.demo)
app.command()(enroll.enroll)
app.command()(run.run)
app.command()(run.worker)
app.command()(run.serve)
app.command()(scan.scan)
app.command()(events.events)
app.command()(punch.punch)
app.command()(report.report)
app.command()(months.rules)
app.command()(settings.settings)
app.command()(status.status)
app.command()(status.doctor)
app.command("eval")(measure.evaluate)
app.command()(measure.calibrate)
app.command()(train.train)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(backup.reset)
app.add_typer(clock.app, name="clock")
app.add_typer(correct.app, name="correct")
app.add_typer(review.app, name="review")
app.add_typer(months.app, name="month")
app.add_typer(calendar.app, name="calendar")
app.add_typer(people.app, name="people")
app.add_typer(models.app, name="models")
app.add_typer(accounts.users, name="users")
app.add_typer(accounts.keys, name="keys")
app.add_typer(views.app, name="views")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"doorpost {version('doorpost')}")
        raise typer.Exit


def _use_config(path: Path | None) -> None:
    if path:
        os.environ["DOORPOST_CONFIG"] = str(path)


@app.callback()
def options(
    config: Annotated[
        Path | None,
        typer.Option(
            "--config",
            envvar="DOORPOST_CONFIG",
            callback=_use_config,
            expose_value=False,
            help="Settings file, if not ./doorpost.toml.",
        ),
    ] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Tells which enrolled people pass your cameras, and when."""


def _with_config_everywhere() -> Any:
    """Lets `--config` also stand after any command, so that none of them has to declare it."""
    root: Any = typer.main.get_command(app)
    [option] = [each for each in root.params if "--config" in each.opts]
    for command in root.commands.values():
        for each in getattr(command, "commands", {"": command}).values():
            each.params.append(option)
    return root


def main() -> None:
    # Nearly all that we write holds ids or faces. Workers and the embedded Redis inherit this.
    os.umask(0o077)
    # Our matrices are small. Idle BLAS threads would spin on cores that cameras need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Python's last garbage collection would take a fifth of a short command's time, for nothing.
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log_to_stderr()
    try:
        _with_config_everywhere()()
    except Exception as error:
        if cause := _database_fault(error):
            print(f"The database failed: {cause} Check it, and database_url.", file=sys.stderr)
            sys.exit(1)
        if not isinstance(error, DoorpostError | OSError):
            raise
        if isinstance(error, OSError) and error.filename:
            print(f"Cannot use {error.filename}: {error.strerror}.", file=sys.stderr)
        else:
            print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _database_fault(error: Exception) -> str | None:
    from records.database.backend import DatabaseError

    return f"{cause_of(error)}." if isinstance(error, DatabaseError) else None
