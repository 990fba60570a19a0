"""The tables. A change to them needs a migration. Times are Unix milliseconds."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Date,
    Float,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    literal_column,
    text,
)

metadata = MetaData()


def _key(name: str = "id") -> Column[Any]:
    return Column(name, Text, primary_key=True)


def _text(name: str) -> Column[Any]:
    return Column(name, Text, nullable=False)


def _time(name: str) -> Column[Any]:
    return Column(name, BigInteger, nullable=False)


def _partial_index(name: str, *columns: str, having: str) -> Index:
    is_filled = text(f"{having} IS NOT NULL")
    return Index(name, *columns, sqlite_where=is_filled, postgresql_where=is_filled)


EVENT_KIND: ColumnElement[str] = literal_column(
    "(type || ' ' || coalesce(access, '') || ' ' || coalesce(site, '') || ' ' || "
    "coalesce(camera, ''))",
    Text,
)
"""All that events are filtered by, other than the person. A camera has a handful of kinds."""

EVENT_KIND_TIME: ColumnElement[int] = literal_column("(time_ms + 0)", BigInteger)
"""As an expression, so that no planner takes `events_by_time` to look for a kind that is rare."""

events = Table(
    "events",
    metadata,
    _key(),
    _text("type"),
    _time("time_ms"),
    *(Column(name, Text) for name in ("camera", "site", "person_id", "direction", "access")),
    Column("margin", Float),
    _text("json"),
    Column("nearest_id", Text),
    Column("is_future", Boolean),
    Index("events_by_time", "time_ms"),
    Index("events_by_person", "person_id", "time_ms"),
    Index("events_by_kind", text(str(EVENT_KIND)), text(str(EVENT_KIND_TIME))),
    _partial_index("events_by_nearest", "nearest_id", "time_ms", having="nearest_id"),
)
"""`nearest_id` is whom an unknown hints at. A `person_id` is a passage only by the row's `type`.

`is_future` marks an event that arrived before its own time, which must therefore be wrong.
"""

rejects = Table("rejects", metadata, _key(), _time("time_ms"), _text("content"))
"""Malformed stream entries, by their entry id."""

coverage = Table(
    "coverage",
    metadata,
    _key(),
    _text("camera"),
    _time("start_ms"),
    _time("end_ms"),
    Column("rescanned", Boolean, nullable=False),
    Column("scanned_ms", BigInteger),
    Index("coverage_by_end", "end_ms"),
)
posts = Table(
    "posts",
    metadata,
    _key("camera"),
    _text("site"),
    _text("entrance"),
    Column("direction", Text),
    Column("attendance", Boolean, nullable=False),
    _time("first_ms"),
    _time("last_ms"),
)
"""The cameras, as `events.cameras.CameraRecord`."""

terms = Table(
    "terms",
    metadata,
    _key(),
    Column("person_id", Text),
    _text("subject"),
    _text("value"),
    Column("first_day", Date, nullable=False),
    Column("last_day", Date, nullable=False),
    _time("made_ms"),
    Column("detail", Text),
    Index("terms_by_person", "person_id", "last_day"),
    Index("terms_by_subject", "subject", "last_day"),
)
"""Shifts, departments, leave and so on, as `records.roster.dated_facts.DatedFact`."""

rules = Table(
    "rules",
    metadata,
    _key("name"),
    Column("version", Integer, primary_key=True),
    Column("first_day", Date, nullable=False),
    Column("content", Text),
    _time("made_ms"),
)
"""Each version of each shift, rota and set of pay rules. See `records.roster.dated_rules`."""

settings = Table(
    "settings",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    _text("name"),
    *(Column(name, Text) for name in ("content", "sealed")),
    _text("description"),
    Column("first_day", Date),
    _text("author"),
    _time("made_ms"),
)
"""Each version of the console's settings, as `records.settings.StoredSetting`."""

closed_months = Table(
    "closed_months",
    metadata,
    _key("month"),
    _time("closed_ms"),
    _text("author"),
    Column("is_final", Boolean, nullable=False),
    _text("settings"),
)
"""A month is final once retention has begun to delete its passages."""

closed_days = Table(
    "closed_days",
    metadata,
    _key("month"),
    _key("person_id"),
    _text("days"),
    Column("adjustments", Text),
    _partial_index("closed_days_with_adjustments", "month", having="adjustments"),
)
"""Each person's figures of a closed month, as JSON. See `records.payroll.closed_months`."""

changed_months = Table(
    "changed_months",
    metadata,
    _key(),
    _text("month"),
    Column("person_id", Text),
    _text("token"),
    Index("changed_months_by_month", "month"),
)
"""See `records.changed_months`."""

corrections = Table(
    "corrections",
    metadata,
    _key(),
    _text("kind"),
    _text("person_id"),
    _time("time_ms"),
    *(Column(name, Text) for name in ("direction", "target")),
    _text("author"),
    _text("reason"),
    _time("made_ms"),
    Index("corrections_by_time", "time_ms"),
    Index("corrections_by_person", "person_id", "time_ms"),
)
touched = Table("touched", metadata, _key(), _text("person_id"), _time("time_ms"), _time("due_ms"))
"""The attendance feed's queue: the times around which a person's days may have changed."""

punches = Table(
    "punches",
    metadata,
    _key(),
    _text("person_id"),
    _time("time_ms"),
    _text("type"),
    Index("punches_by_person", "person_id", "time_ms"),
    Index("punches_by_time", "time_ms"),
)
"""The check-ins, check-outs and corrections that the attendance feed has published."""

tombstones = Table("tombstones", metadata, _key("mark"), _time("erased_ms"), _time("lifted_ms"))
pending = Table(
    "pending", metadata, _key(), _text("kind"), Column("person_id", Text), _text("detail")
)
"""See `records.database.pending`."""

clock = Table("clock", metadata, _key(), _time("time_ms"))
"""One row: the last time that a host trusted. A database without it has been emptied."""

accounts = Table(
    "accounts",
    metadata,
    _key(),
    _text("name"),
    _text("kind"),
    _text("role"),
    Column("password", Text),
    Column("scope", Text),
)
tokens = Table("tokens", metadata, _key(), _text("account"), _text("kind"), _time("expires_ms"))
audit = Table(
    "audit",
    metadata,
    _key(),
    _time("time_ms"),
    _text("actor"),
    _text("action"),
    Column("about", Text),
    _text("detail"),
    Index("audit_by_time", "time_ms"),
    _partial_index("audit_by_about", "about", having="about"),
)
