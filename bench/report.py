"""A month of pay for 5,000 people on mixed rotas, beside merely reading its events from SQL."""

import argparse
import os
import subprocess
import sys
import time

from bench.payroll import simulated
from bench.rig import hardware
from bench.workforce import MONTH
from records.database import tables

REPORT = "report", "--month", MONTH
COMMANDS = (
    *((*REPORT, "--format", form) for form in ("json", "csv", "table", "xlsx")),
    (*REPORT, "--kind", "payroll", "--format", "xlsx"),
    ("review", "list", "--month", MONTH),
    ("review", "accept", "--all", "--month", MONTH),
    ("month", "close", MONTH, "--force"),
    (*REPORT, "--kind", "payroll", "--format", "xlsx"),
    (*REPORT, "--format", "xlsx"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=5000)
    parser.add_argument("--missed", type=float, default=0.1, help="the share of passages")
    options = parser.parse_args()
    print(hardware())
    with simulated(options.people, options.missed, seed=1) as month:
        started_s = time.monotonic()
        with month.host.database.connect() as connection:
            count = sum(1 for _ in connection.execute(tables.events.select()))
        reading_s = time.monotonic() - started_s
        print(f"reading {count:,} events: {reading_s:.1f} s")

        env = {key: value for key, value in os.environ.items() if not key.startswith("DOORPOST_")}
        for arguments in COMMANDS:
            command, started_s = [sys.executable, "-m", "doorpost", *arguments], time.monotonic()
            folder = month.host.settings.data_dir.parent
            subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
            took_s = time.monotonic() - started_s
            print(f"{' '.join(arguments)}: {took_s:.1f} s, {took_s / reading_s:.0f} times that")


if __name__ == "__main__":
    main()
