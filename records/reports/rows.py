"""The rows of each report. Dates and times are text in ISO 8601, with the local offset."""

from typing import Literal, NamedTuple

from records.attendance.day_status import Status

Kind = Literal[
    "days", "totals", "review", "counted", "passages", "denials", "spoofs", "corrections", "inside"
]


class DayRow(NamedTuple):
    """One person's day."""

    person_id: str
    name: str | None
    date: str
    status: Status
    first_in: str | None
    last_out: str | None
    hours: float | None
    scheduled_hours: float | None
    late_min: int | None
    left_early_min: int | None
    break_min: int | None
    exit_seen: bool | None
    department: str | None
    shift: str | None
    note: str | None


class TotalRow(NamedTuple):
    """One person's sums over the period, and their number of days of each status."""

    person_id: str
    name: str | None
    hours: float
    scheduled_hours: float
    late_min: int
    left_early_min: int
    present: int
    late: int
    absent: int
    off: int
    incomplete: int
    no_coverage: int


class CountedRow(NamedTuple):
    """A passage that counts for attendance, and the day that it counts on."""

    person_id: str
    name: str | None
    date: str
    time: str
    direction: str | None
    camera: str | None
    id: str


class PassageRow(NamedTuple):
    """A recorded event of a face, whether or not it counts for attendance."""

    time: str
    person_id: str | None
    name: str | None
    camera: str
    site: str
    direction: str | None
    access: str | None
    reason: str | None
    score: float | None
    note: str | None
    id: str


class SpoofRow(NamedTuple):
    """A face that was refused as a picture of this person, and who accepted it, if anyone."""

    time: str
    person_id: str
    name: str | None
    camera: str
    site: str
    direction: str | None
    accepted: bool
    by: str | None
    reason: str | None
    id: str


class CorrectionRow(NamedTuple):
    """A correction, with who made it, when and why."""

    time: str
    person_id: str
    name: str | None
    kind: str
    direction: str | None
    target: str | None
    by: str
    made: str
    reason: str
    id: str


class InsideRow(NamedTuple):
    """Someone who has entered, and has not been seen to leave."""

    person_id: str
    name: str | None
    since: str
    camera: str
    site: str


Row = DayRow | TotalRow | CountedRow | PassageRow | SpoofRow | CorrectionRow | InsideRow
ROW_OF: dict[Kind, type[Row]] = {
    "days": DayRow,
    "totals": TotalRow,
    "review": DayRow,
    "counted": CountedRow,
    "passages": PassageRow,
    "denials": PassageRow,
    "spoofs": SpoofRow,
    "corrections": CorrectionRow,
    "inside": InsideRow,
}
