"""What attendance reads from SQL: the recorder's passages, corrections, coverage and the roster."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, timedelta
from itertools import chain
from operator import attrgetter

import sqlalchemy as sql
from sqlalchemy import Connection

from common.times import midnight_ms
from events.cameras import CameraRecord
from events.history import NAMED_TYPES
from events.messages import Coverage
from gallery.people import Person
from records.attendance import corrections
from records.attendance.corrections import Correction
from records.attendance.coverage import EntranceCoverage, Span, current_cameras
from records.attendance.days import Attendance, Day, check_period, dates_around
from records.attendance.pairing import Passage
from records.database import tables
from records.roster import dated_facts
from records.settings import Rules

MAX_FILTERED_PEOPLE = 500
"""For more people than this, everyone's rows are read, rather than listing the ids in the SQL."""


def load_days(
    connection: Connection,
    rules: Rules,
    people: Sequence[Person],
    first: date,
    last: date,
    now_ms: int,
) -> Iterator[Day]:
    """Reads these people's records at once, and works out their days from `first` to `last`."""
    check_period(first, last)
    dates = dates_around(first, last)
    span_ms = midnight_ms(dates[0], UTC), midnight_ms(dates[-1] + timedelta(1), UTC)
    person_ids = ids_if_few(people)
    corrected = corrections.between(connection, *span_ms)

    history = dated_facts.History(dated_facts.load(connection, person_ids))
    cameras = known_cameras(connection, rules)
    passages = counted_passages(connection, cameras, corrected, span_ms, person_ids)
    coverage, rescanned = _coverage(connection, span_ms)
    attendance = Attendance(
        rules=rules,
        people=people,
        first=first,
        last=last,
        now_ms=now_ms,
        history=history,
        passages=passages,
        excuses=corrections.excuses(corrected),
        coverage=EntranceCoverage(cameras, coverage),
        rescanned=EntranceCoverage(cameras, rescanned),
        latest_ms=max([now_ms, *(each.end_ms for each in coverage)]),
    )
    return attendance.days()


def ids_if_few(people: Sequence[Person]) -> list[str] | None:
    """The ids to filter a query by, or None to read everyone's rows."""
    return [person.person_id for person in people] if len(people) <= MAX_FILTERED_PEOPLE else None


def known_cameras(connection: Connection, rules: Rules) -> list[CameraRecord]:
    """The cameras that any host has recorded, and those in this host's settings, which win."""
    recorded = [CameraRecord(*row) for row in connection.execute(tables.posts.select())]
    return current_cameras(recorded, rules.cameras)


def counted_passages(
    connection: Connection,
    cameras: Sequence[CameraRecord],
    corrected: list[Correction],
    span_ms: Span,
    person_ids: Sequence[str] | None,
) -> dict[str, list[Passage]]:
    """Each person's passages that count for attendance, in order of time.

    These are the recognised events, the accepted spoofs and the passages that corrections add,
    without those that are void or come from a camera with `attendance = false`. `corrected` holds
    the span's corrections, and `person_ids` is None for everyone.
    """
    events = tables.events.c
    columns = events.person_id, events.time_ms, events.direction, events.id
    query = sql.select(*columns, events.camera, events.site, events.type).where(
        events.type.in_(NAMED_TYPES),
        events.time_ms.between(*span_ms),
        events.camera.not_in([each.camera for each in cameras if not each.attendance]),
    )
    if person_ids is not None:
        query = query.where(events.person_id.in_(person_ids))
    void, accepted = corrections.voided(corrected), corrections.accepted(corrected)

    passages: dict[str, list[Passage]] = defaultdict(list)
    batches = connection.execute(query.order_by(events.time_ms)).partitions(10_000)
    for person_id, time_ms, direction, event_id, camera, site, kind in chain.from_iterable(batches):
        counts = event_id in accepted if kind == "spoof" else event_id not in void
        if counts:
            passages[person_id].append(Passage(time_ms, direction, event_id, camera, site))
    for each in corrected:
        is_wanted = person_ids is None or each.person_id in person_ids
        if each.kind == "add" and each.id not in void and is_wanted:
            added = Passage(each.time_ms, each.direction, each.id, added=True)
            insort(passages[each.person_id], added, key=attrgetter("time_ms"))
    return passages


def _coverage(connection: Connection, span_ms: Span) -> tuple[list[Coverage], list[Coverage]]:
    """All intervals that touch the span, and those among them that come from a scan."""
    columns = tables.coverage.c
    query = tables.coverage.select().where(
        columns.end_ms >= span_ms[0], columns.start_ms <= span_ms[1]
    )
    intervals, rescanned = [], []
    for row in connection.execute(query):
        intervals.append(Coverage(row.camera, row.id, row.start_ms, row.end_ms))
        if row.rescanned:
            rescanned.append(intervals[-1])
    return intervals, rescanned
