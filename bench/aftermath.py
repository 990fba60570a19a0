"""The checks of a fault campaign: what must hold after each fault, and at the end."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

import sqlalchemy as sql

from bench.fleet import CAMERAS, ENROLLED, PASSERS, PASSWORD, PHOTOS, Fleet
from bench.hosts import Host, wait_for
from common.times import DAY_MS, iso_utc, now_ms
from doorpost.demo.footage import EMPTY_S, HEADWAY_S, WALK_S
from events.cameras import CameraRecord
from events.history import EventReader, time_ms
from events.messages import Coverage
from events.schema import STREAM
from records import erased_people
from records.attendance.coverage import MAX_GAP_MS, EntranceCoverage
from records.database import tables

CLOCK_STEP_S = 3600
"""A step too small to be told from a correction of the clock, so events keep the stepped time."""

OLD_DAYS = 700
LATE_S = 1
"""How much later than it was sent a frame may arrive on a busy machine."""

Event = dict[str, Any]
Passage = tuple[str, float, int]
"""A camera, the time when it began to play the film, and the passer's place in the film."""


class StoreChecker:
    """Remembers every event that the stores must hold, so a later fault cannot hide a loss."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        # Plant an event that retention will soon delete. A clock that is ahead would lose it first.
        old = {"id": str(uuid4()), "type": "camera_up", "camera": "lobby"}
        old |= {"time": iso_utc(datetime.now(UTC) - timedelta(OLD_DAYS))}
        fleet.redis.xadd(STREAM, {"type": "camera_up", "json": json.dumps(old)})
        fleet.inside.recorder().catch_up()
        self._ids = {old["id"]: old["id"]}

    def check(self) -> None:
        """Waits for the service to catch up by itself. Raises AssertionError if it does not."""
        due = {*self._ids, *self._read_outboxes()}
        with suppress(TimeoutError):
            wait_for(lambda: not any(self._problems(due)), "the stores")
        if problems := list(self._problems(due)):
            raise AssertionError("\n".join(problems))

    def _read_outboxes(self) -> set[str]:
        """Returns the ids in the outboxes, and notes which event each was merged into, if any."""
        found = {key: event["id"] for key, event in sent_events(self._fleet).items()}
        self._ids |= found
        return set(found)

    def _problems(self, due: set[str]) -> Iterator[str]:
        fleet, host, events = self._fleet, self._fleet.inside, tables.events.c
        self._read_outboxes()
        with host.database.connect() as connection:
            times_ms = dict(
                connection.execute(sql.select(events.id, events.time_ms)).tuples().all()
            )
            mentioned = erased_people.stored_ids(connection)
        yield from (f"Lost: {key}" for key in due if self._ids[key] not in times_ms)
        # Only the event that was planted at the start may be far from now.
        if sum(abs(at_ms - now_ms()) > DAY_MS for at_ms in times_ms.values()) != 1:
            yield "An event has the time of a wrong clock."

        photos = {person.person_id: len(person.photo_ids) for person in host.gallery.people()}
        mentioned |= {event.get("person_id") or "" for _, event in EventReader(fleet.redis)}
        yield from (f"Back: {who}" for who in fleet.erased & (mentioned | photos.keys()))
        yield from (f"Gone: s{n}" for n in ENROLLED if photos.get(f"s{n}") != len(PHOTOS))


def findings(fleet: Fleet) -> list[str]:
    """Everything that is wrong once the campaign has ended and the hosts have stopped."""
    with suppress(TimeoutError):  # the embedded Redis ends a moment after its host
        wait_for(lambda: not fleet.processes(), "the last processes")
    left_over = [f"Left over: {process.cmdline()}" for process in fleet.processes()]
    with fleet.inside.opened():
        return left_over + _store_findings(fleet)


def _store_findings(fleet: Fleet) -> list[str]:
    fleet.inside.recorder().catch_up()
    with fleet.inside.database.connect() as connection:
        stored = [json.loads(row.json) for row in connection.execute(tables.events.select())]
        covered = [
            Coverage(r.camera, r.id, r.start_ms, r.end_ms)
            for r in connection.execute(tables.coverage.select())
        ]
    wrong = [*_event_findings(fleet, stored), *_outage_findings(fleet, covered)]
    wrong += [
        f"In the output: {line}" for line in fleet.output if PASSWORD in line or "Traceback" in line
    ]
    return wrong + (["The password is in an event."] if PASSWORD in json.dumps(stored) else [])


def _event_findings(fleet: Fleet, stored: list[Event]) -> Iterator[str]:
    ids = {event["id"] for event in stored}
    kept = [each for host in fleet.hosts for each in outbox_events(host)]
    named = [event for event in stored if event["type"] == "recognized"]
    # Two workers whose clocks disagree by years cannot tell that they saw the same passage.
    passages = Counter(_passage_of(fleet, e) for e in named if "redated_from" not in e)
    if not named:
        yield "Nobody was recognised."
    yield from (f"A wrong name: {e}" for e in named if _passage_of(fleet, e) is None)
    repeats = [passage for passage, count in passages.items() if passage and count > 1]
    yield from (f"Two events for {passage}" for passage in repeats)

    # An outbox replaces an event that Redis merged with the event that it was merged into.
    merged = [(key, event, face) for key, event, face in kept if key != event["id"]]
    yield from (f"Lost: {event}" for _, event, _ in kept if event["id"] not in ids)
    for _, event, face in merged:
        moment = datetime.fromtimestamp(face["last_ms"] / 1000, UTC)
        own = {"time": moment.isoformat(), "box": face["box_xyxy"]}
        if event["person_id"] and _passage_of(fleet, event | own) != _passage_of(fleet, event):
            yield f"Merged with another passage: {face}"
    in_stream = Counter((event["id"], event["time"]) for _, event in EventReader(fleet.redis))
    twice = (key for key, count in in_stream.items() if count > 1 + (key[0] in fleet.may_repeat))
    yield from (f"Twice in the stream: {key}" for key in twice)
    yield from (f"In the stream and not in SQL: {key}" for key, _ in in_stream if key not in ids)
    print(
        f"{len(kept)} events in outboxes, {len(merged)} of them merged; "
        f"{len(stored)} in SQL, {len(named)} with a name"
    )


def _outage_findings(fleet: Fleet, covered: list[Coverage]) -> Iterator[str]:
    watched = EntranceCoverage(
        [CameraRecord(name, name, name, None, True, 0, 2**60) for name in CAMERAS], covered
    )
    for name in CAMERAS:
        own = [each for each in covered if each.camera == name]
        if not any(each.end_ms - each.start_ms > 2 * MAX_GAP_MS for each in own):
            yield f"{name} never counts as watched."
    for start_s, end_s in fleet.blind_s:
        span_ms = round(1000 * start_s) - MAX_GAP_MS, round(1000 * end_s) + MAX_GAP_MS
        if end_s - start_s > 3:
            yield from (
                f"{name}'s outage counts as watched."
                for name in CAMERAS
                if not watched.find_gap([name], "in", *span_ms)
            )
            yield from (
                f"Coverage during an outage: {each}"
                for each in covered
                if each.start_ms < 1000 * end_s and each.end_ms > 1000 * start_s + MAX_GAP_MS
            )


def sent_events(fleet: Fleet) -> dict[str, Event]:
    """The events in all outboxes, by the id that each had at first."""
    return {key: event for host in fleet.hosts for key, event, _ in outbox_events(host)}


def outbox_events(host: Host) -> Iterator[tuple[str, Event, dict[str, Any]]]:
    """For each event in the host's outboxes: its first id, the event now, and its presence."""
    for path in host.folder.glob("outbox/*.sqlite"):
        with closing(sqlite3.connect(path)) as outbox:
            for key, body in outbox.execute("SELECT key, body FROM messages").fetchall():
                if text := (message := json.loads(body)).get("json"):
                    yield key.removeprefix("event:"), json.loads(text), message.get("presence")


def _passage_of(fleet: Fleet, event: Event) -> Passage | None:
    """The passage of the event's person that was on camera then, by a true or a stepped clock."""
    place = PASSERS.index(int(event["person_id"][1:]))
    players = fleet.played[CAMERAS.index(event["camera"]) :: len(CAMERAS)]
    on_the_left = event["box"][0] + event["box"][2] < 640
    for start_s in (each for player in players for each in player.starts_s):
        for step_s in (0, CLOCK_STEP_S, -CLOCK_STEP_S):
            walked_s = time_ms(event) / 1000 - step_s - start_s - EMPTY_S - place * HEADWAY_S
            if 0 <= walked_s <= WALK_S + LATE_S and on_the_left == (place % 2 == 0):
                return event["camera"], start_s, place
    return None
