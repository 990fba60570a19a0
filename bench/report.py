"""A month's attendance for 5,000 people, beside merely reading its events from SQL."""

import os
import random
import subprocess
import sys
import time
from datetime import date
from uuid import uuid4

from bench.rig import hardware, rig
from common.times import DAY_MS, HOUR_MS, midnight_ms
from doorpost.actions.rosters import ImportOptions, import_file
from events.cameras import CameraRecord
from events.messages import Coverage
from records.database import tables
from records.database.backend import insert_new
from records.recorder import store_cameras, store_coverage

PEOPLE = 5000
PASSAGES = ((8.9, "in"), (12, "out"), (12.6, "in"), (17.1, "out"))
SETTINGS = '[shifts.day]\nstart = "09:00"\nend = "17:00"'


def main() -> None:
    print(hardware())
    with rig() as ours:
        host, folder = ours.host, ours.folder
        roster = "id,name,shift\n" + "".join(f"e{n},Person {n},day\n" for n in range(PEOPLE))
        started_s = time.monotonic()
        import_file(host, "bench", roster.encode(), "roster", ImportOptions())
        print(f"importing {PEOPLE} people: {time.monotonic() - started_s:.1f} s")

        days = [date(2026, 3, number) for number in range(1, 32)]
        starts_ms = [
            midnight_ms(day, host.settings.site(None).timezone) for day in days if day.weekday() < 5
        ]
        common = {"type": "recognized", "camera": "door", "site": "default", "json": " " * 380}
        with host.database.begin() as connection:
            for start_ms in starts_ms:
                rows = [
                    common
                    | {
                        "id": str(uuid4()),
                        "person_id": f"e{n}",
                        "direction": way,
                        "time_ms": start_ms + round(random.gauss(hour, 0.1) * HOUR_MS),
                    }
                    for hour, way in PASSAGES
                    for n in range(PEOPLE)
                ]
                insert_new(connection, tables.events, rows)
            span_ms = starts_ms[0] - DAY_MS, starts_ms[-1] + 2 * DAY_MS
            store_coverage(connection, [Coverage("door", "all", *span_ms)])
            store_cameras(
                connection, [CameraRecord("door", "default", "door", None, True, *span_ms)]
            )

        started_s = time.monotonic()
        with host.database.connect() as connection:
            count = sum(1 for _ in connection.execute(tables.events.select()))
        print(f"reading {count:,} events: {time.monotonic() - started_s:.1f} s")

        (folder / "doorpost.toml").write_text(SETTINGS)
        command = [
            sys.executable,
            "-m",
            "doorpost",
            "report",
            f"--from={days[0]}",
            f"--to={days[-1]}",
        ]
        for form in ("json", "csv", "table", "xlsx"):
            started_s, env = time.monotonic(), os.environ | {"DOORPOST_DATA_DIR": str(folder)}
            output = subprocess.check_output([*command, "--format", form], cwd=folder, env=env)
            print(f"{form}: {time.monotonic() - started_s:.1f} s, {len(output) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
