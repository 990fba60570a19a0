"""Outbox messages, as a worker would write them."""

from datetime import UTC, datetime
from uuid import uuid4

from events import messages
from events.messages import Presence
from events.schema import FaceEvent

NOON_MS = 1_700_000_000_000
HERE, THERE = (0, 0, 50, 50), (400, 0, 450, 50)


def ms(seconds):
    return NOON_MS + round(seconds * 1000)


def passage(who, first_s, last_s, watch_id="a", box=HERE, camera="front", **more):
    event, span = face_event(who, first_s, box, camera, **more), (ms(first_s), ms(last_s))
    is_spoof = event.type == "spoof"
    presence = Presence(camera, uuid4().hex, who, *span, box, 10_000, watch_id, is_spoof)
    return messages.of_event(event, presence)


def face_event(who, at_s, box=HERE, camera="front", **more):
    moment = datetime.fromtimestamp(ms(at_s) / 1000, UTC)
    return FaceEvent(
        time=moment,
        actionable_until=moment,
        camera=camera,
        site="default",
        scene="attendance",
        direction=None,
        person_id=who,
        score=0.7,
        threshold=0.5,
        votes=3,
        box=box,
        model="test",
        **{"type": "recognized" if who else "unknown"} | more,
    )
