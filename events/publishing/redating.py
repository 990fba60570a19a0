"""Moving the times in an outbox message from a wrong clock to the true one. Pure."""

import json
from datetime import UTC, datetime

from common.times import iso_utc
from events.clock import TOLERANCE_S

EVENT_TIMES = ("time", "actionable_until")
SPANS = {"presence": ("first_ms", "last_ms"), "coverage": ("start_ms", "end_ms")}


def redated(body: str, wrong_s: float, true_s: float, *, was_published: bool = False) -> str:
    """The two clocks showed `wrong_s` and `true_s` at about the message's time.

    A time that lies nearer to the true clock stays: its frame came on the other side of the step.
    """
    if abs(true_s - wrong_s) <= TOLERANCE_S:
        return body

    def moved(time_s: float) -> float:
        is_wrong = abs(time_s - wrong_s) < abs(time_s - true_s)
        return time_s + true_s - wrong_s if is_wrong else time_s

    message = json.loads(body)
    for part, keys in SPANS.items():
        for key in keys if part in message else ():
            message[part][key] = round(1000 * moved(message[part][key] / 1000))
    if "json" in message:
        event = json.loads(message["json"])
        told = event["time"]
        for key in event.keys() & EVENT_TIMES:
            time_s = moved(datetime.fromisoformat(event[key]).timestamp())
            event[key] = iso_utc(datetime.fromtimestamp(round(time_s, 3), UTC))
        if was_published and event["time"] != told:
            event["redated_from"], message["again"] = told, True
        message["json"] = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    return json.dumps(message)
