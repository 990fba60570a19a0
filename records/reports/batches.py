"""Making a report's rows for one batch of people after another, and on a second core."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from common.cores import cores
from gallery.people import Person
from records.attendance.queries import Reader
from records.database.backend import engine_for
from records.payroll.ledger import Ledger
from records.reports.person_rows import PersonRows
from records.reports.rows import Kind, Row
from records.reports.selection import Selection
from records.settings import Rules

MANY_DAYS = 60_000
"""Fewer days of people do not repay the start of a process."""

MAX_AHEAD = 5
"""So many batches may be under way, or wait for their turn."""

Rows = list[Sequence[Row]]
"""One batch's rows of each kind."""

Submit = Callable[[Sequence[Person]], Future[Rows]]

_second_core = threading.Lock()
_helpers_ledger: Ledger


def rows_by_batch(
    ledger: Ledger, selection: Selection, kinds: Sequence[Kind]
) -> Generator[Rows, None, None]:
    """In the order of the people. Closing the generator ends the work."""
    waiting = deque(ledger.in_batches(*selection.period))
    open_days = sum(
        (last - first).days + 1
        for first, last, closed in ledger.stretches(*selection.period)
        if not closed
    )
    is_large = open_days * len(ledger.people) >= MANY_DAYS and not selection.is_filtered
    ahead: deque[Future[Rows]] = deque()
    with _helper(ledger.reader, selection, kinds, is_wanted=is_large) as submit:
        if submit:  # the first rows must not wait for its start
            submit(())
            yield PersonRows(waiting.popleft(), selection).of(kinds)
        while waiting or ahead:
            if ahead and (ahead[0].done() or not waiting or len(ahead) >= MAX_AHEAD):
                yield ahead.popleft().result()
            elif submit and sum(not each.done() for each in ahead) < min(len(waiting), 2):
                # The helper has a second batch at hand, since we cannot see to it during ours.
                ahead.append(submit(waiting.popleft().people))
            else:
                ahead.append(Future())
                ahead[-1].set_result(PersonRows(waiting.popleft(), selection).of(kinds))


@contextmanager
def _helper(
    reader: Reader, selection: Selection, kinds: Sequence[Kind], *, is_wanted: bool
) -> Iterator[Submit | None]:
    """Another process, for one report at a time."""
    if not (is_wanted and cores() > 1 and _second_core.acquire(blocking=False)):
        yield None
        return
    try:
        url = reader.connection.engine.url.render_as_string(hide_password=False)
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, context, _start, (url, reader.rules, reader.now_ms)) as pool:
            yield lambda people: pool.submit(_helpers_rows, selection, kinds, people)
    finally:
        _second_core.release()


def _start(url: str, rules: Rules, now_ms: int) -> None:
    global _helpers_ledger
    connection = engine_for(url).execution_options(isolation_level="AUTOCOMMIT").connect()
    _helpers_ledger = Ledger(Reader(connection, rules, now_ms), ())
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's process would wait for ever for a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _helpers_rows(selection: Selection, kinds: Sequence[Kind], people: Sequence[Person]) -> Rows:
    return PersonRows(replace(_helpers_ledger, people=people), selection).of(kinds)
