"""What must hold after a campaign of faults."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from bench.fleet import CAMERAS, PASSERS, PASSWORD, Fleet
from doorpost.demo.footage import EMPTY_S, HEADWAY_S, WALK_S
from events.cameras import Post
from events.history import EventReader, time_ms
from events.messages import Coverage
from records import tables
from records.watched import MAX_GAP_MS, Watched

LATE_S = 1
"""How much later than it was sent a frame may arrive on a busy machine."""

Event = dict[str, Any]
Passage = tuple[str, float, int]
"""A camera, the start of one playing, and the passer's place in it."""


def findings(fleet: Fleet) -> list[str]:
    fleet.inside.recorder().catch_up()
    with fleet.inside.database.connect() as connection:
        stored = [json.loads(row.json) for row in connection.execute(tables.events.select())]
        covered = [
            Coverage(r.camera, r.id, r.start_ms, r.end_ms)
            for r in connection.execute(tables.coverage.select())
        ]
    wrong = [*_of_events(fleet, stored), *_of_outages(fleet, stored, covered)]
    wrong += [f"Left over: {process.cmdline()}" for process in fleet.processes()]
    wrong += [
        f"In the output: {line}" for line in fleet.output if PASSWORD in line or "Traceback" in line
    ]
    return wrong + (["The password is in an event."] if PASSWORD in json.dumps(stored) else [])


def _of_events(fleet: Fleet, stored: list[Event]) -> Iterator[str]:
    ids, decided = {event["id"] for event in stored}, list(_decided(fleet))
    named = [event for event in stored if event["type"] == "recognized"]
    passages = Counter(_passage_of(fleet, event) for event in named)
    if not named:
        yield "Nobody was recognised."
    yield from (f"A wrong name: {e}" for e in named if _passage_of(fleet, e) is None)
    repeats = [passage for passage, count in passages.items() if passage and count > 1]
    yield from (f"Two events for {passage}" for passage in repeats)

    # An event that was merged has given way, in its outbox, to the one that stands for it.
    merged = [(key, event, face) for key, event, face in decided if key != event["id"]]
    yield from (f"Lost: {event}" for _, event, _ in decided if event["id"] not in ids)
    for _, event, face in merged:
        moment = datetime.fromtimestamp(face["last_ms"] / 1000, UTC)
        own = {"time": moment.isoformat(), "box": face["box_xyxy"]}
        if event["person_id"] and _passage_of(fleet, event | own) != _passage_of(fleet, event):
            yield f"Merged with another passage: {face}"
    in_stream = Counter(event["id"] for _, event in EventReader(fleet.redis))
    yield from (f"Twice in the stream: {key}" for key, count in in_stream.items() if count > 1)
    yield from (f"In the stream and not in SQL: {key}" for key in in_stream.keys() - ids)
    print(
        f"{len(decided)} events in outboxes, {len(merged)} of them merged; "
        f"{len(stored)} in SQL, {len(named)} with a name"
    )


def _of_outages(fleet: Fleet, stored: list[Event], covered: list[Coverage]) -> Iterator[str]:
    watched = Watched([Post(name, name, name, None, True, 0, 2**60) for name in CAMERAS], covered)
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
                if not watched.lapse([name], "in", *span_ms)
            )
    for start_s, end_s in fleet.no_gallery_s:
        during = (e for e in stored if 1000 * start_s < time_ms(e) < 1000 * (end_s - 3))
        yield from (f"Unknown without a gallery: {e}" for e in during if e["type"] == "unknown")


def _decided(fleet: Fleet) -> Iterator[tuple[str, Event, dict[str, Any]]]:
    """The id that each was given, the event that the outbox now holds, and its presence."""
    for path in fleet.folder.glob("*/outbox/*.sqlite"):
        with closing(sqlite3.connect(path)) as outbox:
            for key, body in outbox.execute("SELECT key, body FROM messages"):
                if text := (message := json.loads(body)).get("json"):
                    yield key.removeprefix("event:"), json.loads(text), message.get("presence")


def _passage_of(fleet: Fleet, event: Event) -> Passage | None:
    """The passage of that person which was in the picture then, on a true or a stepped clock."""
    place = PASSERS.index(int(event["person_id"][1:]))
    players = fleet.played[CAMERAS.index(event["camera"]) :: len(CAMERAS)]
    on_the_left = event["box"][0] + event["box"][2] < 640
    for start_s in (each for player in players for each in player.starts_s):
        for step_s in (0, fleet.CLOCK_STEP_S, -fleet.CLOCK_STEP_S):
            walked_s = time_ms(event) / 1000 - step_s - start_s - EMPTY_S - place * HEADWAY_S
            if 0 <= walked_s <= WALK_S + LATE_S and on_the_left == (place % 2 == 0):
                return event["camera"], start_s, place
    return None
