"""The hint in an unknown's `nearest`. It holds the id of a person, but the event is not theirs.

Wherever a tombstone drops a person's events, it takes the hint off the events that point at them.
Those events stay. `publish.lua` does the same.
"""

import json
from typing import Any


def hinted_id(event: dict[str, Any]) -> str | None:
    """The id of the person whom the event hints at."""
    return (event.get("nearest") or {}).get("person_id")


def without_hint(event_json: str | bytes) -> str:
    event = json.loads(event_json)
    event.pop("nearest", None)
    return json.dumps(event, ensure_ascii=False, separators=(",", ":"))
