"""A simulated month on mixed rotas: how near pay comes to the truth when passages are missed."""

import argparse
import json
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from bench import workforce
from bench.whole_reports import build_reports
from bench.workforce import DAYS, DIRECTED, HOLIDAY, MONTH, UNDIRECTED, TrueDay, Worker
from common.months import days_of
from common.times import DAY_MS, iso_utc
from doorpost.actions import calendar, review
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.installation import Installation
from doorpost.settings import load_settings
from events.cameras import CameraRecord
from events.messages import Coverage
from records.database import tables
from records.database.backend import insert_new
from records.recorder import store_cameras, store_coverage
from records.reports.rows import Kind
from records.reports.selection import Selection
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact
from records.roster.leave import Leave

WRONG_MIN = 15
SELECTION = Selection(*days_of(MONTH))
SITES = {"in": DIRECTED, "out": DIRECTED, None: UNDIRECTED}
Dropped = set[tuple[str, int]]
"""The person and the time of each passage that no camera saw."""


@dataclass
class Month:
    """An installation that holds the month, and the truth about it."""

    host: Installation
    workers: Sequence[Worker]
    dropped: Dropped

    def rows(self, kind: Kind) -> Sequence[Any]:
        return build_reports(self.host, [kind], SELECTION)[0].rows

    def true_days(self) -> Iterator[tuple[Worker, TrueDay]]:
        days = ((worker, day) for worker in self.workers for day in worker.days)
        return (each for each in days if SELECTION.first <= each[1].day <= SELECTION.last)

    def paid_min(self) -> Counter[str]:
        """By person, as the payroll export has it."""
        paid: Counter[str] = Counter()
        for row in self.rows("payroll"):
            paid[row.person_id] += row.minutes if row.counts_as == "paid" else 0
        return paid

    def true_min(self) -> Counter[str]:
        true: Counter[str] = Counter()
        for worker, day in self.true_days():
            true[worker.person_id] += day.payable_min
        return true


@contextmanager
def simulated(people: int, missed: float, seed: int, folder: Path | None = None) -> Iterator[Month]:
    """Makes the installation in the folder, with its doorpost.toml, or else in a temporary one."""
    rng = random.Random(seed)
    workers = [*workforce.workforce(people, rng)]
    with TemporaryDirectory(prefix="doorpost-bench-") as temporary:
        folder = folder or Path(temporary)
        folder.mkdir(exist_ok=True)
        (path := folder / "doorpost.toml").write_text(f'data_dir = "data"\n{workforce.settings()}')
        own = {"data_dir": folder.absolute() / "data", "redis_url": None, "database_url": None}
        with Installation(load_settings(path).model_copy(update=own)).opened() as host:
            _enrol(host, workers)
            yield Month(host, workers, _record(host, workers, missed, rng))


def _enrol(host: Installation, workers: Sequence[Worker]) -> None:
    roster = "id,name,department,shift,sites\n" + "".join(
        f"{w.person_id},Worker {w.person_id[1:]},{w.department},{w.shift},{w.site}\n"
        for w in workers
    )
    import_file(host, "bench", roster.encode(), "roster", ImportOptions())
    for worker in workers:  # as if they had had a photo all along
        host.gallery.update(worker.person_id, lambda person: replace(person, face_changes_s=(1,)))
    calendar.add_holiday(host, "bench", None, "Founding day", HOLIDAY, HOLIDAY)
    facts = []
    for worker, day in ((w, day) for w in workers for day in w.days if day.leave):
        kind = "vacation" if day.leave == "half" else str(day.leave)
        leave = Leave(
            type=kind, paid=kind != "unpaid", half="second" if day.leave == "half" else None
        )
        detail = leave.model_dump_json(exclude_none=True)
        facts.append(DatedFact(worker.person_id, "leave", kind, day.day, day.day, detail=detail))
    with host.database.begin() as connection:
        dated_facts.add(connection, facts)


def _record(
    host: Installation, workers: Sequence[Worker], missed: float, rng: random.Random
) -> Dropped:
    """Stores the passages in order of time, less those that are missed, and returns those."""
    rows: list[dict[str, Any]] = []
    dropped = set()
    for worker, stay in ((w, stay) for w in workers for day in w.days for stay in day.stays):
        for time_s, way in zip(stay, ("in", "out"), strict=True):
            if rng.random() < missed:
                dropped.add((worker.person_id, time_s))
                continue
            direction = way if worker.site == DIRECTED else None
            event = {"id": str(uuid4()), "type": "recognized", "person_id": worker.person_id}
            event |= {"camera": direction or "gate", "site": worker.site}
            time = iso_utc(datetime.fromtimestamp(time_s, UTC))
            # As long as a camera's event.
            text = json.dumps({**event, "time": time, "direction": direction}).ljust(380)
            rows.append({**event, "time_ms": 1000 * time_s, "direction": direction, "json": text})
    rows.sort(key=lambda row: row["time_ms"])
    span_ms = rows[0]["time_ms"] - DAY_MS, rows[0]["time_ms"] + (len(DAYS) + 2) * DAY_MS
    cameras = [
        CameraRecord(way or "gate", SITES[way], "door", way, True, *span_ms) for way in SITES
    ]
    with host.database.begin() as connection:
        insert_new(connection, tables.events, rows)
        store_cameras(connection, cameras)
        store_coverage(connection, [Coverage(c.camera, c.camera, *span_ms) for c in cameras])
    return dropped


def findings(month: Month) -> Iterator[tuple[str, Worker, TrueDay]]:
    """Holds each day's figures, before any review, against its truth."""
    rows = {(row.person_id, row.date): row for row in month.rows("days")}
    for worker, true in month.true_days():
        row = rows[worker.person_id, str(true.day)]
        times_s = [time_s for stay in true.stays for time_s in stay]
        seen = [(worker.person_id, time_s) not in month.dropped for time_s in times_s]
        is_wrong = abs(row.payable_min - true.payable_min) > WRONG_MIN
        is_unnoticed, looks_whole = is_wrong and not row.review, _looks_whole(seen, worker.site)
        is_excess = (row.inside_min or 0) > _most_inside_min(true, seen, worker.site)
        is_joined = _joins_a_call_out(worker, true, month.dropped)
        found = {
            "worked": true.stays,
            "wrong": is_wrong,
            "in the queue": row.review,
            "in the queue, though right": row.review and not is_wrong,
            "wrong and undetectable": is_unnoticed and looks_whole,
            "wrong and overlooked": is_unnoticed and not looks_whole and not is_joined,
            "too many certain hours": is_excess and not is_joined,
            "joined across an unseen break before a call-out, in the queue": is_joined
            and row.review,
            "joined across an unseen break before a call-out, not in it": is_joined
            and is_unnoticed,
        }
        yield from ((what, worker, true) for what, holds in found.items() if holds)


def _looks_whole(seen: Sequence[bool], site: str) -> bool:
    """Whether the passages that were seen pair up, as those of another day or an absence would."""
    kinds = [n % 2 for n, is_seen in enumerate(seen) if is_seen]
    return len(kinds) % 2 == 0 and (site == UNDIRECTED or kinds == [0, 1] * (len(kinds) // 2))


def _joins_a_call_out(worker: Worker, true: TrueDay, dropped: Dropped) -> bool:
    """Whether both passages were missed around the time at home before a call-out.

    That break lies between two days, and the rest looks just like overtime into the night.
    """
    n = worker.days.index(true)
    for before, after in pairwise(worker.days[n - 1 : n + 2]):
        if before.stays and after.has_call_out:
            left, came, went = (
                (worker.person_id, s) in dropped for s in (before.stays[-1][1], *after.stays[0])
            )
            # Without directions, either sighting of the call-out can pass for the exit.
            if left and (came or (went and worker.site == UNDIRECTED)):
                return True
    return False


def _most_inside_min(true: TrueDay, seen: Sequence[bool], site: str) -> int:
    """The true time inside, and the breaks that no camera could tell."""
    total_s = sum(left - came for came, left in true.stays)
    for n, (before, after) in enumerate(pairwise(true.stays)):
        if site == UNDIRECTED or not (seen[2 * n + 1] or seen[2 * n + 2]):
            total_s += after[0] - before[1]
    return total_s // 60 + 1


def _off_by(paid: Iterable[int], true: Iterable[int]) -> str:
    return f"{sum(paid) / sum(true) - 1:+.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=500)
    parser.add_argument("--missed", type=float, default=0.1, help="the share of passages")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="only make the month, unreviewed, in this folder")
    options = parser.parse_args()
    if options.keep:
        with simulated(options.people, options.missed, options.seed, options.keep):
            print(f"Run `doorpost serve` in {options.keep}, and review {MONTH}.")
        return

    with simulated(options.people, 0, options.seed) as month:
        paid, true = month.paid_min(), month.true_min()
        exact = sum(paid[who] == minutes for who, minutes in true.items())
        print(f"every passage seen: {exact} of {len(true)} people exact to the minute")
        print(f"  days in the queue: {len(month.rows('review'))}")
    with simulated(options.people, options.missed, options.seed) as month:
        print(f"{options.missed:.0%} of passages missed, days:")
        counts = Counter({"wrong and overlooked": 0, "too many certain hours": 0})
        counts.update(what for what, _, _ in findings(month))
        for what, count in counts.most_common():
            print(f"  {what}: {count:,}")
        print(f"total before the review: {_off_by(month.paid_min().values(), true.values())}")
        outcome = review.decide(month.host, "bench", "accept", SELECTION, author="bench")
        print(f"accepted: {outcome.decided:,}; still in the queue: {len(month.rows('review')):,}")
        paid = month.paid_min()
        print(f"total after accepting all: {_off_by(paid.values(), true.values())}")
        for site in (DIRECTED, UNDIRECTED):
            ids = [worker.person_id for worker in month.workers if worker.site == site]
            print(f"  at the {site}: {_off_by((paid[i] for i in ids), (true[i] for i in ids))}")
        errors = sorted(abs(paid[who] / minutes - 1) for who, minutes in true.items())
        print(f"a person's error: median {errors[len(errors) // 2]:.1%}, worst {errors[-1]:.1%}")


if __name__ == "__main__":
    main()
