"""An erasure takes the hints at a person out of outboxes, and keeps them out of the stream."""

import json
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from events.clock import CheckedTime, Clock, ClockFault, ClockReading
from events.messages import Message
from events.publishing.outbox import Outbox, forget
from events.publishing.publisher import OutboxSender
from events.schema import STREAM, FaceEvent
from events.tombstones import Tombstones
from tests.support.command import published
from tests.support.passages import ms, passage
from tests.support.records import hint

ANA = 'ana/"张"-0042'
"""JSON escapes this id, so its traces are looked for by its end."""


@pytest.fixture
def sender(redis, tmp_path):
    return OutboxSender(redis, Clock(tmp_path / "clock.json"))


@pytest.fixture
def outboxes(tmp_path):
    """Of two hosts."""
    with ExitStack() as stack:
        yield [stack.enter_context(closing(Outbox.claim(tmp_path / name))) for name in "ab"]


def unknown(near, at_s=0, **more):
    return passage(None, at_s, at_s + 1, nearest=hint(near), **more)


def bury(redis, **more):
    Tombstones([replace(Tombstones().new(ANA, ms(30)), **more)]).save(redis)


def has_trace(outbox):
    return any(b"-0042" in path.read_bytes() for path in outbox.path.parent.iterdir())


def hints(redis):
    return [event.get("nearest", {}).get("person_id") for event in published(redis)]


def replayed(redis, sender, outbox):
    """What the outbox gives a Redis that has lost everything, also its tombstones."""
    redis.flushall()
    sender.drain(outbox)
    return hints(redis)


def test_a_host_that_was_offline_publishes_the_unknown_whole_but_for_the_hint(
    redis, sender, outboxes
):
    outbox, first = outboxes[0], unknown(ANA)
    outbox.add([first, unknown("bo", 10)])
    bury(redis)
    sender.tidy(outbox)
    assert (hints(redis), has_trace(outbox)) == ([None, "bo"], False)
    written = FaceEvent.model_validate_json(json.loads(first.body)["json"])
    assert FaceEvent(**published(redis)[0]) == written.model_copy(update={"nearest": None})

    outbox.add([unknown(ANA, 60)])  # its gallery is still behind
    sender.tidy(outbox)
    assert not has_trace(outbox)
    assert replayed(redis, sender, outbox) == [None, "bo", None]


def test_an_id_that_is_enrolled_again_gets_only_new_hints(redis, sender, outboxes):
    bury(redis, lifted_ms=ms(100))
    outboxes[0].add([unknown(ANA, 80), unknown(ANA, 200)])
    sender.drain(outboxes[0])
    assert hints(redis) == [None, ANA]


@pytest.mark.parametrize(("first", "second", "left"), [(ANA, "bo", None), ("bo", ANA, "bo")])
def test_a_merged_event_is_cleared_by_the_hint_that_it_now_has(
    redis, sender, outboxes, first, second, left
):
    for outbox, near, watch_id in zip(outboxes, (first, second), "ab", strict=True):
        outbox.add([unknown(near, watch_id=watch_id)])
        sender.drain(outbox)
    forget(outboxes[1].path.parent, ANA)
    assert not has_trace(outboxes[1])
    assert replayed(redis, sender, outboxes[1]) == [left]


def test_a_merge_during_the_erasure_does_not_copy_the_hint(redis, sender, outboxes):
    outboxes[0].add([unknown(ANA)])
    sender.drain(outboxes[0])
    bury(redis)
    outboxes[1].add([unknown("bo", watch_id="b")])
    sender.drain(outboxes[1])
    assert (redis.xlen(STREAM), has_trace(outboxes[1])) == (1, False)


def test_redating_does_not_bring_the_hint_back(redis, sender, outboxes):
    outbox, wrong = outboxes[0], ClockReading(ms(0) / 1000, 0, "boot")
    outbox.add([unknown(ANA)], CheckedTime(wrong, ClockFault.UNSET, wrong.unix_s))
    forget(outbox.path.parent, ANA)
    outbox.redate({"boot": ms(30 * 86_400) / 1000})
    assert (replayed(redis, sender, outbox), has_trace(outbox)) == ([None], False)
    assert published(redis)[0]["time"] == "2023-12-14T22:13:20.000Z"


def test_a_garbled_message_holds_up_no_erasure(redis, sender, outboxes):
    bodies = ['{"nearest', '{"nearest": 1}', json.dumps({"json": '{"nearest": 1}'})]
    outboxes[0].add([*(Message(body, None, body) for body in bodies), unknown(ANA)])
    forget(outboxes[0].path.parent, ANA)
    assert not has_trace(outboxes[0])
