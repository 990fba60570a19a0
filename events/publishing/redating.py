"""Correcting the times in an outbox message that a wrong clock has dated. No I/O."""

import json
from datetime import UTC, datetime

from common.times import iso_utc
from events.clock import TOLERANCE_S

EVENT_TIMES = ("time", "actionable_until")
SPANS = {"presence": ("first_ms", "last_ms"), "coverage": ("start_ms", "end_ms")}


def redated(body: str, wrong_s: float, true_s: float, *, was_published: bool = False) -> str:
    """The body with its times corrected. The wrong clock showed `wrong_s` when it was `true_s`.

    A time that is nearer to `true_s` stays, since its frame was captured while the clock was right.
    An event that `was_published` with the wrong time is marked to be published again.
    """
    if abs(true_s - wrong_s) <= TOLERANCE_S:
        return body

    def moved(time_s: float) -> float:
        is_wrong = abs(time_s - wrong_s) < abs(time_s - true_s)
        return time_s + true_s - wrong_s if is_wrong else time_s

    message = json.loads(body)
    for part, keys in SPANS.items():
        if span := message.get(part):
            span |= {key: round(1000 * moved(span[key] / 1000)) for key in keys}
    if "json" in message:
        event = json.loads(message["json"])
        published_time = event["time"]
        for key in event.keys() & EVENT_TIMES:
            time_s = moved(datetime.fromisoformat(event[key]).timestamp())
            event[key] = iso_utc(datetime.fromtimestamp(round(time_s, 3), UTC))
        if was_published and event["time"] != published_time:
            event["redated_from"], message["again"] = published_time, True
        message["json"] = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    return json.dumps(message)
