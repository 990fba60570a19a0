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


def passage(who, first_s, last_s, watch_id="a", box=HERE, camera="front"):
    span = ms(first_s), ms(last_s)
    presence = Presence(camera, uuid4().hex, who, *span, box, 10_000, watch_id)
    moment = datetime.fromtimestamp(ms(first_s) / 1000, UTC)
    event = FaceEvent(
        type="recognized" if who else "unknown",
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
    )
    return messages.of_event(event, presence)
