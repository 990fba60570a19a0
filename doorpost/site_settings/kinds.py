"""The kinds of setting, and the way between a setting's JSON value and its checked table."""

import re
from functools import cache
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from common.errors import NotFoundError, UsageError, message_of
from doorpost.settings import Settings, describe_fault, suggestion
from doorpost.site_settings import camera_secrets, wording
from gallery.people import SITE_NAME
from records.work_rules import SHIFTS_OFF
from stream.cameras import CAMERA_NAME, CameraSettings

SINGLE = ("timezone", "require_consent", "preview", "backups", "pay")
NAMED = ("scenes", "sites", "leave_types", "shifts", "rotas", "cameras")
KINDS = (*SINGLE, *NAMED)
"""A kind refers only to those before it."""

WORK_KINDS = ("pay", "leave_types", "shifts", "rotas")
"""Those that concern HR, and not the installer."""

USUAL_NAME = CAMERA_NAME, "up to 64 letters, digits, spaces, dots, - and _"
NAMES = {
    "sites": (SITE_NAME, "up to 64 letters, digits, dots, - and _, without spaces"),
    "leave_types": (r"[\w-]{1,32}", "up to 32 letters, digits, - and _, without spaces"),
}


def split(name: str) -> tuple[str, str]:
    """A setting's kind, and its own name if the kind has many."""
    kind, dot, own_name = name.partition(".")
    if kind not in (NAMED if dot else SINGLE):
        known = [*SINGLE, *(f"{each}.NAME" for each in NAMED)]
        raise NotFoundError(f"There is no setting {name!r}. {suggestion(name, known)}")
    return kind, own_name


def check_name(name: str) -> None:
    kind, own_name = split(name)
    pattern, rule = NAMES.get(kind, USUAL_NAME)
    if kind in NAMED and not re.fullmatch(pattern, own_name):
        raise UsageError(f"The name must be {rule}. It begins with a letter or a digit.")
    if kind in ("shifts", "rotas") and own_name.casefold() in SHIFTS_OFF:
        raise UsageError(f"On a roster, {own_name!r} means a day without work. Use another name.")


def tables_of(settings: Settings) -> dict[str, Any]:
    """By name, each setting that is set and that the console could have made."""
    single = {kind: getattr(settings, kind) for kind in SINGLE if kind in settings.model_fields_set}
    named = {f"{k}.{name}": each for k in NAMED for name, each in getattr(settings, k).items()}
    return single | named


def parse(name: str, value: Any) -> Any:
    """The setting's table. A key that is null counts as left out."""
    kind, own_name = split(name)
    if isinstance(value, dict):
        value = {key: each for key, each in value.items() if each is not None}
    try:
        parsed = _adapter(kind).validate_python({own_name: value} if own_name else value)
    except ValidationError as error:
        # Pydantic's own text would repeat the values, passwords included.
        faults = (_in_words(kind, fault) for fault in error.errors()[:5])
        raise UsageError(" ".join(faults)) from None
    except OSError:  # a time zone's name is a path
        raise UsageError("There is no such time zone. Give one such as Europe/Berlin.") from None
    return parsed[own_name] if own_name else parsed


def value_of(name: str, table: Any) -> Any:
    """The table as JSON, with only the keys that are set, and without secrets."""
    kind, own_name = split(name)
    if isinstance(table, CameraSettings):
        return _without_seconds(camera_secrets.shown(table))
    dumped = _adapter(kind).dump_python(
        {own_name: table} if own_name else table, mode="json", exclude_unset=True, exclude_none=True
    )
    value = dumped[own_name] if own_name else dumped
    if kind == "shifts" and value.get("parts"):  # they give its start and its end
        value = {key: each for key, each in value.items() if key not in ("start", "end")}
    return _without_seconds(value)


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    field = Settings.model_fields[kind]
    checked_type: Any = Annotated[field.annotation, field]
    return TypeAdapter(checked_type)


def _in_words(kind: str, fault: ErrorDetails) -> str:
    if fault["type"] == "extra_forbidden":
        return describe_fault(Settings, fault | {"loc": (kind, *fault["loc"])})
    keys = [key for key in fault["loc"][kind in NAMED :] if str(key).isidentifier()]
    where = f"{wording.label(str(keys[-1]))}: " if keys else ""
    return wording.sentence(where + wording.without_keys(message_of(fault)))


def _without_seconds(value: Any) -> Any:
    match value:
        case dict():
            return {key: _without_seconds(each) for key, each in value.items()}
        case list():
            return [*map(_without_seconds, value)]
        case str() if re.fullmatch(r"\d\d:\d\d:00", value):
            return value[:5]
    return value
