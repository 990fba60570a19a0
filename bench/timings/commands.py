"""The commands. Each runs in a process of its own, beside the service."""

import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any

import psutil
import typer

from bench.timings.site import Site, kill_tree
from bench.timings.steps import StepError
from doorpost.cli.main import app

LEFT_OUT = {
    **dict.fromkeys(("run", "worker", "demo"), "runs until it is stopped; see bench.live"),
    "serve": "runs until it is stopped; its start is printed above the table",
    "train": "takes as long as its recipe says",
    **dict.fromkeys(("eval", "calibrate"), "embeds the photos of a data set; see bench.accuracy"),
    "clock date": "needs a host that was restarted with a wrong clock; see bench.faults",
    "reset": "needs a damaged store; see bench.faults",
}


@dataclass(frozen=True)
class Command:
    line: str
    keeps: str | None = None
    """The name under which later steps know the first word that it prints."""
    env: dict[str, str] = field(default_factory=dict)
    statuses: tuple[int, ...] = (0,)

    @property
    def label(self) -> str:
        return f"doorpost {self.line}"

    def run(self, site: Site) -> None:
        words = site.filled(shlex.split(self.line))
        with (output := site.folder / "output").open("wb") as file:
            process = psutil.Popen(
                [sys.executable, "-m", "doorpost", *words],
                cwd=site.folder,
                env=site.env | self.env,
                stdout=file,
                stderr=subprocess.PIPE,
                text=True,
            )
        try:
            _, errors = process.communicate(timeout=site.limit_s)
        except subprocess.TimeoutExpired:
            kill_tree(process)
            raise TimeoutError from None
        if process.returncode not in self.statuses or "Traceback" in errors:
            raise StepError(errors)
        if self.keeps:
            site.known[self.keeps] = output.read_text().split()[0]


def in_product() -> list[str]:
    root: Any = typer.main.get_command(app)
    return [
        f"{name} {inner}".strip()
        for name, command in root.commands.items()
        for inner in getattr(command, "commands", [""])
    ]


def chain(*steps: str | Command) -> list[Command]:
    return [Command(step) if isinstance(step, str) else step for step in steps]


def alone(*steps: str | Command) -> list[list[Command]]:
    return [chain(step) for step in steps]


BASELINE = Command("--version")
WHY = "--why bench"
FOUND_ALARMS = 0, 1
"""No worker runs, which is a fault to those who look."""

EVERYDAY = [
    chain(
        "enroll --roster roster.csv --dry-run",
        "enroll --roster roster.csv",
        "enroll --roster roster.csv --json",
    ),
    *alone(
        "scan {data}/lobby/idle.mp4",
        "events",
        "punch {person}",
        "report",
        "report --month {month} --format xlsx --output month.xlsx",
        "report --month {month} --kind payroll",
        "report --from {year_ago} --person {person}",
        "rules",
        "settings",
        Command("status", statuses=FOUND_ALARMS),
        "clock confirm",
        "correct excuse {person} {first} " + WHY,
        "correct stayed {person} {last} " + WHY,
        "correct accept {spoof} " + WHY,
        "review list --month {month}",
        "review accept --all --month {month} --department {department}",
        "review keep --all --month {month} --department {department}",
        "month list",
        "calendar shift {person} {tomorrow} off",
        "calendar holiday {tomorrow} --site depot",
        "calendar holidays DE",
        "calendar list",
        "people list",
        "people show {person}",
        "people show {person} --export",
        "people consent {person} {first}",
        "models list",
    ),
    chain(
        Command("correct add {person} {first}T03:00 " + WHY, keeps="correction"),
        "correct void {correction} " + WHY,
    ),
    chain(Command("calendar leave {person} {tomorrow}", keeps="entry"), "calendar remove {entry}"),
    chain("enroll {photo} --person newcomer", "people withdraw newcomer --yes"),
    chain("people retire e0001", "people reinstate e0001"),
    chain(
        "users add ada",
        "users limit ada --department {department}",
        "users link ada",
        "users list",
        "users remove ada",
    ),
    chain("keys add door", "keys limit door --site plant", "keys list", "keys revoke door"),
    chain(
        "views allow viewed", "views list", "views promote viewed {view}", "views withdraw viewed"
    ),
]
HEAVY = [
    chain("month close {month} --force", "month reopen {month} " + WHY),
    *alone(
        Command("doctor", statuses=FOUND_ALARMS),
        "people erase e0002 --yes",
        "report --from {year_ago} --kind totals",
    ),
]
SWAP = chain("models add second", "models swap second --force", "models rollback --to sface")
REMOVE_PACK = Command("models remove second")
BACKUP = Command("backup data/backups/{backup}")
RESTORE = Command("restore data/backups/{backup} --yes", env={"DOORPOST_DATA_DIR": "restored"})
