"""What the requests to one server need not each work out. None gets an outdated result."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Generic, NamedTuple, TypeVar

from doorpost.installation import Installation
from gallery.head import Head
from gallery.people import Person
from records import changed_months
from records.recorder import Recorder
from records.reports.builder import Reporter
from records.reports.rows import MusterRow, ReviewRow
from records.reports.selection import Selection
from records.reports.today import Current

KEPT_QUEUES = 4

Result = TypeVar("Result")
Row = TypeVar("Row")


class Joint(Generic[Result]):
    """Work that is done once for all who wait for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: tuple[int, Result] | None = None

    def result(self, work: Callable[[], Result]) -> Result:
        """Of a run that began after this call, so it is as new as one's own would be."""
        asked_ns = time.monotonic_ns()
        with self._lock:
            if self._last is None or self._last[0] <= asked_ns:
                self._last = time.monotonic_ns(), work()
            return self._last[1]


class _Entry(NamedTuple, Generic[Row]):
    person: Person
    token: str | None
    made_ms: int
    rows: list[Row]


class KeptRows(Generic[Row]):
    """Each person's rows, until they, their passages, corrections, facts or the rules change."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._basis: object = None
        self._entries: dict[str, _Entry[Row]] = {}

    def rows(
        self,
        reporter: Reporter,
        since_ms: Callable[[str], int],
        work: Callable[[Sequence[Person]], Iterable[tuple[str, Row]]],
    ) -> list[Row]:
        """In the order of the people. `work` gives rows for some of them, each after their id.

        The clock and the cameras' coverage leave no mark. So `since_ms` gives for each id the time
        after which its rows must have been made.
        """
        with self._lock:
            # The tokens are read first, so a change that comes during the work shows next time.
            tokens = changed_months.latest_tokens(reporter.connection)
            basis = reporter.rules, reporter.ledger.closed, tokens.get("")
            old = self._entries if basis == self._basis else {}
            entries, due = {}, []
            for person in reporter.people:
                who = person.person_id
                entry, token = old.get(who), tokens.get(who)
                is_same = entry and entry[:2] == (person, token)
                if not (entry and is_same and since_ms(who) < entry.made_ms <= reporter.now_ms):
                    entry = _Entry(person, token, reporter.now_ms, [])
                    due.append(person)
                entries[who] = entry
            for who, row in work(due) if due else ():
                entries[who].rows.append(row)
            self._basis, self._entries = basis, entries
        return [row for entry in entries.values() for row in entry.rows]


class SharedWork:
    """A server has one. All but a queue is of everyone, and each request applies its own limit."""

    def __init__(self, host: Installation) -> None:
        self._host = host
        self._catching_up: Joint[None] = Joint()
        self._people: tuple[Head | None, Sequence[Person]] = None, ()
        self._reading_people = threading.Lock()
        self.today: Joint[list[Current]] = Joint()
        self.currents: KeptRows[Current] = KeptRows()
        self.muster: Joint[list[MusterRow]] = Joint()
        self.queue_of: Callable[[Selection], KeptRows[ReviewRow]] = lru_cache(KEPT_QUEUES)(
            lambda _: KeptRows()
        )

    def catch_up(self) -> None:
        """Has SQL take in what waits in Redis."""
        self._catching_up.result(self._recorder.catch_up)

    def people(self) -> Sequence[Person]:
        """Every change to the gallery replaces its head."""
        with self._reading_people:
            head = self._host.gallery.head()
            if head is None or head != self._people[0]:
                self._people = head, self._host.gallery.people()
            return self._people[1]

    @cached_property
    def _recorder(self) -> Recorder:
        return self._host.recorder()
