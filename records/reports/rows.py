"""The rows of each report. Dates and times are text in ISO 8601, with the local offset."""

from typing import Literal, NamedTuple

from records.attendance.statuses import Cause, Status

Kind = Literal[
    "days",
    "totals",
    "payroll",
    "review",
    "counted",
    "passages",
    "denials",
    "spoofs",
    "corrections",
    "inside",
    "muster",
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
    inside_min: int | None
    estimated_min: int
    proposed_min: int
    payable_hours: float
    payable_min: int
    regular_min: int
    overtime_min: int
    pending_overtime_min: int
    night_min: int
    weekend_min: int
    holiday_min: int
    call_out_min: int
    paid_leave_min: int
    unpaid_leave_min: int
    review: Cause | None


class ReviewRow(NamedTuple):
    """A day that needs a person. `review` gives the cause."""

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
    payable_min: int
    review: Cause
    proposal: str | None
    proposed_min: int
    evidence: str
    id: str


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
    inside_min: int
    estimated_min: int
    proposed_min: int
    payable_hours: float
    payable_min: int
    regular_min: int
    overtime_min: int
    pending_overtime_min: int
    night_min: int
    weekend_min: int
    holiday_min: int
    call_out_min: int
    paid_leave_min: int
    unpaid_leave_min: int
    to_review: int


class PayRow(NamedTuple):
    """One person's minutes of one pay code. The `paid` rows add up to what is payable."""

    person_id: str
    name: str | None
    department: str | None
    first_day: str
    last_day: str
    code: str
    counts_as: Literal["paid", "included", "unpaid"]
    minutes: int
    hours: float
    duration: str
    adjusts: str | None


class CountedRow(NamedTuple):
    """A passage that counts for attendance, and the day that it counts on."""

    person_id: str
    name: str | None
    date: str
    time: str
    direction: str | None
    camera: str | None
    id: str
    estimated: bool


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
    date: str
    undoes: str | None
    undone: bool


class InsideRow(NamedTuple):
    """Someone who is inside, or may be."""

    person_id: str
    name: str | None
    since: str
    camera: str
    site: str
    certain: bool


class MusterRow(NamedTuple):
    """Someone to account for at a fire alarm, with their last sighting."""

    site: str
    department: str | None
    person_id: str
    name: str | None
    certainty: Literal["inside", "maybe", "expected"]
    why: str
    last_seen: str | None
    camera: str | None
    direction: str | None


Row = (
    DayRow
    | ReviewRow
    | TotalRow
    | PayRow
    | CountedRow
    | PassageRow
    | SpoofRow
    | CorrectionRow
    | InsideRow
    | MusterRow
)
ROW_OF: dict[Kind, type[Row]] = {
    "days": DayRow,
    "totals": TotalRow,
    "payroll": PayRow,
    "review": ReviewRow,
    "counted": CountedRow,
    "passages": PassageRow,
    "denials": PassageRow,
    "spoofs": SpoofRow,
    "corrections": CorrectionRow,
    "inside": InsideRow,
    "muster": MusterRow,
}
