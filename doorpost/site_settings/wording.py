"""Settings and their changes, in the words of those who have never seen doorpost.toml."""

import re
from collections.abc import Iterator
from typing import Any

LABELS = {
    "access": "access rules",
    "attendance": "counts for attendance",
    "backups": "daily backup",
    "base": "based on",
    "cameras": "camera",
    "daily_at": "time",
    "day_min": "usual day in minutes",
    "keep": "number to keep",
    "leave_types": "leave type",
    "rest": "rest while nothing moves",
    "liveness": "check for photos and screens",
    "max_turn_deg": "widest turn in degrees",
    "min_face_px": "smallest face in pixels",
    "min_gallery": "smallest headcount",
    "pay": "pay rules",
    "preview": "live pictures",
    "require_consent": "consent needed",
    "rotas": "rota",
    "round_min": "rounding in minutes",
    "scenes": "scene",
    "shifts": "shift",
    "sites": "site",
    "timezone": "time zone",
    "tls_name": "name on the certificate",
    "tls_verify": "certificate check",
    "url": "address",
}
UNITS = {"min": "minutes", "s": "seconds"}


def label(key: str) -> str:
    *words, last = key.split("_")
    plain = " ".join([*words, f"in {UNITS[last]}" if words and last in UNITS else last])
    return LABELS.get(key, plain)


def title(name: str) -> str:
    """Such as "the camera front", or "the time zone"."""
    kind, _, own_name = name.partition(".")
    return f"the {label(kind)} {own_name}".rstrip()


def sentence(text: str) -> str:
    return text[0].upper() + text[1:] + ("" if text[-1] in ".?" else ".")


def without_keys(message: str) -> str:
    """Rewords a message that was written for the readers of the file."""
    message = re.sub(r"^\w+\.[^:]+\.(\w+): ", r"\1: ", message)
    return re.sub(r"\b[a-z_]+_(?:min|s|rate)\b", lambda key: label(key[0]), message)


def change(name: str, before: Any, after: Any, *remarks: str) -> str:
    """What has changed, from what to what. None stands for a setting that does not exist."""
    if before is None or after is None:
        verb, value = ("Added", after) if before is None else ("Removed", before)
        parts = [f"{key} {_shown(each)}".strip() for key, each in _flat(value)]
    else:
        old, new = dict(_flat(before)), dict(_flat(after))
        verb = "Changed"
        parts = [
            f"{key} from {_shown(old.get(key))} to {_shown(new.get(key))}".strip()
            for key in old | new
            if old.get(key) != new.get(key)
        ]
    details = "; ".join([*parts, *remarks])
    return f"{verb} {title(name)}{': ' if details else ''}{details}."


def _flat(value: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield "", value
        return
    for key, each in value.items():
        yield from _flat(each) if key == "pay" else [(label(key), each)]


def _shown(value: Any) -> str:
    match value:
        case None:
            return "not set"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:g}"
        case []:
            return "none"
        case [list() | dict(), *_]:
            return " ".join(f"({_shown(each)})" for each in value)
        case list():
            return ", ".join(map(_shown, value))
        case dict():
            return " ".join(f"{key} {_shown(each)}" for key, each in _flat(value))
    return str(value)
