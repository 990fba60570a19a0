import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from redis import RedisError

from events import messages
from events.clock import Clock
from events.history import EventReader, coverage, erase_events
from events.messages import Coverage, Message, Presence
from events.publishing import publisher
from events.publishing.outbox import Outbox, forget
from events.publishing.outbox_file import OutboxError, damaged_outboxes
from events.publishing.publisher import OutboxSender, Publisher
from events.schema import json_schema
from events.tombstones import Tombstones
from tests.support.command import names, published
from tests.support.passages import HERE, THERE, ms, passage
from tests.support.servers import RedisServer, program
from tests.support.waiting import wait_until


@pytest.fixture(params=["valkey", "redis"])
def server(request, tmp_path):
    binary = program("redis-server") if request.param == "redis" else None
    with closing(RedisServer(tmp_path / "redis", binary=binary)) as running:
        yield running


@pytest.fixture
def outbox(tmp_path):
    with closing(Outbox.claim(tmp_path / "outbox")) as claimed:
        yield claimed


@pytest.fixture
def publish(redis, outbox):
    def publish(*batch):
        outbox.add(batch)
        sender_of(redis, outbox).drain(outbox)

    return publish


def clock_of(outbox):
    return Clock(outbox.path.parent.parent / "clock.json")


def sender_of(redis, outbox):
    return OutboxSender(redis, clock_of(outbox))


def publisher_of(redis, outbox):
    """Closes the outbox, so that the new publisher opens the same file."""
    outbox.close()
    return Publisher(redis, outbox.path.parent, clock_of(outbox))


def test_an_entry_fits_the_schema_in_the_docs(redis, publish):
    publish(passage("张伟", 0, 1))
    [(_, fields)] = redis.xrange("doorpost:events")
    event = json.loads(fields[b"json"])
    documented = json.loads((Path(__file__).parents[3] / "docs/event.schema.json").read_text())
    assert documented == json_schema()
    jsonschema.validate(event, documented)
    assert fields[b"type"] == b"recognized"
    assert (event["person_id"], event["time"]) == ("张伟", "2023-11-14T22:13:20.000Z")


def test_a_write_that_timed_out_but_was_applied_is_not_repeated(server, redis, outbox, publish):
    publish(passage("ana", 0, 1))
    outbox.add([passage("bo", 0, 1)])
    short_timeout = server.client(timeout_s=0.3)
    sender = sender_of(short_timeout, outbox)
    script = sender._script

    def while_frozen(*arguments):
        with server.frozen():
            return script(*arguments)

    sender._script = while_frozen
    with pytest.raises(RedisError):
        sender.drain(outbox)
    wait_until(lambda: names(redis) == ["ana", "bo"])
    publish()
    assert names(redis) == ["ana", "bo"]


def test_events_wait_for_redis_and_arrive_once_in_order(server, outbox):
    sender = publisher_of(server.client(), outbox)
    people = [f"p{number}" for number in range(2 * publisher.BATCH + 1)]
    with server.away():
        sender.start()
        sender.send([passage(who, 0, 1) for who in people])
        wait_until(lambda: "publish" in sender.troubles)
        assert sender.backlog() == len(people)
    wait_until(lambda: sender.backlog() == 0)
    sender.close(10)
    assert names(server.client()) == people


def test_what_redis_has_lost_is_replayed_with_the_same_ids(redis, publish):
    publish(passage("ana", 0, 1), passage("bo", 0, 1))
    before = published(redis)
    redis.flushall()
    publish()
    assert published(redis) == before


def test_a_passage_that_two_workers_saw_is_replayed_with_the_id_that_it_had(redis, outbox, publish):
    publish(passage("ana", 0, 1))
    with closing(Outbox.claim(outbox.path.parent)) as other:
        other.add([passage("ana", 0.5, 1, watch_id="b")])
        sender_of(redis, other).drain(other)
        before = published(redis)
        redis.flushall()
        sender_of(redis, other).drain(other)
    publish()
    assert published(redis) == before


@pytest.mark.parametrize("who", ["ana", None])
def test_a_presence_that_comes_before_its_event_does_not_swallow_it(redis, publish, who):
    presence = json.loads(passage(who, 0, 1).body)["presence"]
    del presence["who"]
    publish(messages.of_presence(Presence(**presence)), passage(who, 0, 1, watch_id="b"))
    assert names(redis) == [who]


def test_a_dead_workers_outbox_is_published_by_a_neighbour(redis, outbox):
    with closing(Outbox.claim(outbox.path.parent)) as other:
        other.add([passage("ana", 0, 1)])
        sender_of(redis, outbox).sweep(outbox.path.parent)
        assert names(redis) == []
    sender_of(redis, outbox).sweep(outbox.path.parent)
    assert names(redis) == ["ana"]


def test_age_drops_only_what_is_published(redis, outbox, publish):
    publish(passage("ana", 0, 1))
    [position] = outbox.last_positions().values()
    outbox.add([passage("bo", 0, 1)])
    outbox.prune(outbox.run, position, written_before_s=float("inf"))
    redis.flushall()
    publish()
    assert names(redis) == ["bo"]


def test_what_the_outbox_refuses_is_published_from_memory(redis, outbox):
    sender = publisher_of(redis, outbox)
    sender.outbox._db.execute("PRAGMA query_only = ON")
    sender.send([passage(f"p{number}", 0, 1) for number in range(50)])
    assert (sender.outbox.last_positions(), sender.backlog()) == ({}, 50)
    sender.start()
    sender.close(30)
    assert len(names(redis)) == 50


def test_a_damaged_outbox_is_set_aside_and_stops_nothing(tmp_path):
    (tmp_path / "0.sqlite").write_text("junk" * 1000)
    with closing(Outbox.claim(tmp_path)) as fresh:
        fresh.add([passage("ana", 0, 1)])
    [kept] = tmp_path.glob("*.damaged")
    assert kept.read_text() == "junk" * 1000


@pytest.mark.parametrize(
    ("second", "events"),
    [
        ({"first_s": 1, "last_s": 3, "watch_id": "b"}, 1),
        ({"first_s": 9, "last_s": 11}, 1),
        ({"first_s": -4, "last_s": -3, "watch_id": "b"}, 1),
        ({"first_s": 13, "last_s": 14}, 2),
        ({"first_s": 1, "last_s": 3, "camera": "back"}, 2),
    ],
)
def test_one_person_on_one_camera_gives_one_event_a_passage(redis, publish, second, events):
    publish(passage("ana", 0, 2), passage("ana", **second))
    assert names(redis) == ["ana"] * events


@pytest.mark.parametrize(
    ("who", "outage_s", "events"), [("ana", 8, 1), ("ana", 15, 2), (None, 1, 1), (None, 8, 2)]
)
def test_an_outage_counts_as_absence(redis, publish, who, outage_s, events):
    publish(passage(who, 0, 2), messages.of_coverage(Coverage("front", "a", ms(-100), ms(2))))
    publish(passage(who, 2 + outage_s, 3 + outage_s, watch_id="b"))
    assert names(redis) == [who] * events


@pytest.mark.parametrize(
    ("watch_id", "box", "events"), [("b", HERE, 1), ("b", THERE, 2), ("a", HERE, 2)]
)
def test_strangers_merge_only_between_workers_and_by_place(redis, publish, watch_id, box, events):
    publish(passage(None, 0, 2), passage(None, 1, 2, watch_id=watch_id, box=box))
    assert names(redis) == [None] * events


@pytest.mark.parametrize("types", [["spoof", "recognized"], ["recognized", "spoof"]])
def test_a_spoof_merges_with_another_workers_and_never_with_the_person(redis, publish, types):
    for watch_id in ("a", "b"):
        publish(*(passage("ana", 0, 2, watch_id, type=kind) for kind in types))
    assert [event["type"] for event in published(redis)] == types


def test_erasure_clears_a_spoof_and_its_passage(redis, outbox, publish):
    publish(passage("ana-0042", 0, 1, type="spoof"))
    assert len(redis.keys("doorpost:passages:*")) == 1
    Tombstones([Tombstones().new("ana-0042", ms(30))]).save(redis)
    assert erase_events(redis, "ana-0042", pytest.fail) == 1
    publish(passage("ana-0042", 60, 61, type="spoof"))
    assert (published(redis), redis.keys("doorpost:passages:*")) == ([], [])


def test_coverage_grows_and_never_shrinks(redis, publish):
    for end_s in (5, 9, 7):
        publish(messages.of_coverage(Coverage("front", "a", ms(0), ms(end_s))))
    assert coverage(redis, "front") == [Coverage("front", "a", ms(0), ms(9))]


def test_an_erased_person_does_not_come_back_from_an_outbox(redis, outbox, publish):
    publish(passage("ana-0042", 0, 1), passage("bo", 0, 1))
    Tombstones([tombstone := Tombstones().new("ana-0042", ms(30))]).save(redis)
    assert erase_events(redis, "ana-0042", pytest.fail) == 1
    publish(passage("ana-0042", 60, 61))
    assert names(redis) == ["bo"]
    sender_of(redis, outbox).tidy(outbox)
    assert not any(b"ana-0042" in path.read_bytes() for path in outbox.path.parent.iterdir())

    Tombstones([replace(tombstone, lifted_ms=ms(100))]).save(redis)
    publish(passage("ana-0042", 80, 81), passage("ana-0042", 200, 201))
    assert names(redis) == ["bo", "ana-0042"]


def test_an_outbox_of_a_newer_format_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "0.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(OutboxError, match="newer Doorpost"):
        Outbox.claim(tmp_path)


def test_the_reserve_takes_events_without_growing_a_file(outbox):
    def sizes():
        return {path.name: path.stat().st_size for path in outbox.path.parent.iterdir()}

    outbox.add([passage("leaver", 0, 1)])
    forget(outbox.path.parent, "leaver")
    before = sizes()
    for batch in range(30):
        outbox.add([passage(f"p{batch}-{number}", 0, 1) for number in range(50)])
    assert sizes() == before


@pytest.mark.parametrize("mishap", [Path.unlink, lambda path: path.write_text("junk" * 1000)])
def test_an_outbox_that_breaks_in_use_is_replaced(server, outbox, mishap):
    sender = publisher_of(server.client(), outbox)
    with server.away():
        mishap(outbox.path)
        sender.send([passage("ana", 0, 1)])
        sender.start()
        sender.close(30)
    sender.outbox.close()
    sender.sweep(outbox.path.parent)
    assert names(server.client()) == ["ana"]


def test_what_can_be_read_of_a_damaged_outbox_is_published_once(redis, tmp_path):
    with closing(Outbox.claim(tmp_path / "outbox")) as first:
        first.add([passage("ana", 0, 1)])
        sender_of(redis, first).drain(first)
        first.add([Message("event:garbled", None, "{\x01"), passage("bo", 0, 1)])
        [[page]] = first._db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'by_run'")
    with first.path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"junk" * 1024)
    with closing(Outbox.claim(first.path.parent)) as second:
        sender_of(redis, second).drain(second)
    assert [event["person_id"] for _, event in EventReader(redis)] == ["ana", "bo"]
    assert (redis.xlen("doorpost:events"), len(damaged_outboxes(first.path.parent))) == (3, 2)


def test_events_wait_in_memory_for_an_outbox_that_cannot_be_made_yet(server, tmp_path):
    (folder := tmp_path / "outbox").touch()
    sender = Publisher(server.client(), folder, Clock(tmp_path / "clock.json"))
    with server.away():
        sender.start()
        sender.send([passage("ana", 0, 1)])
        assert "open" in sender.troubles
        folder.unlink()
        sender.close(30)
        sender.outbox.close()
    sender.sweep(folder)
    assert names(server.client()) == ["ana"]
