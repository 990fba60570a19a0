"""Building a large report for a few hundred people at a time, and on a second core."""

import gc
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any

from common.cores import cores
from common.months import months_from
from records.attendance.queries import MAX_FILTERED_PEOPLE
from records.database.backend import engine_for
from records.reports.builder import Report, Reporter
from records.reports.rows import Kind, Row

BY_PERSON: set[Kind] = {"days", "totals", "payroll", "review", "counted"}
"""The reports in which no person's rows depend on another's."""

MANY_DAYS = 60_000
"""Fewer days of people do not repay the start of a process."""

OWN_SHARE = 0.58
"""The other process must first start, and then send its rows."""


def build(reporter: Reporter, kinds: Sequence[Kind]) -> list[Report]:
    """The same reports as `reporter.reports` gives."""
    people, selection = reporter.people, reporter.selection
    if not BY_PERSON.issuperset(kinds):
        return reporter.reports(kinds)
    days = len(people) * ((selection.last - selection.first).days + 1)
    is_stored = reporter.ledger.closed.keys() >= {*months_from(selection.first, selection.last)}
    if days < MANY_DAYS or selection.is_filtered or is_stored or cores() < 2:
        return [*map(Report, kinds, _in_batches(reporter, kinds))]

    cut = round(OWN_SHARE * len(people))
    url = reporter.connection.engine.url.render_as_string(hide_password=False)
    arguments = reporter.rules, people[cut:], selection, reporter.now_ms
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        theirs = pool.submit(_in_another_process, url, arguments, kinds)
        ours = _in_batches(replace(reporter, people=people[:cut]), kinds)
        return [
            Report(kind, a + b) for kind, a, b in zip(kinds, ours, theirs.result(), strict=True)
        ]


def _in_batches(reporter: Reporter, kinds: Sequence[Kind]) -> list[list[Row]]:
    """The rows of each kind. Only one batch's passages are in memory at a time."""
    rows: list[list[Row]] = [[] for _ in kinds]
    for start in range(0, len(reporter.people), MAX_FILTERED_PEOPLE):
        batch = replace(reporter, people=reporter.people[start : start + MAX_FILTERED_PEOPLE])
        for own, report in zip(rows, batch.reports(kinds), strict=True):
            own += report.rows
    return rows


def _in_another_process(
    url: str, arguments: Sequence[Any], kinds: Sequence[Kind]
) -> list[list[Row]]:
    gc.disable()  # a report makes millions of objects, and no cycle
    with engine_for(url).connect() as connection:
        return _in_batches(Reporter(connection, *arguments), kinds)
