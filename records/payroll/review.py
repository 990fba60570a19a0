"""The review queue: the days that need a person, their proposals, and what accepting stores."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from common.times import local_time
from records.attendance import corrections
from records.attendance.corrections import Correction
from records.attendance.days import Day
from records.attendance.estimates import Missing
from records.attendance.passages import Hint
from records.attendance.statuses import Cause
from records.payroll.pay import OVERTIME, Pay

EARLY_MIN = 60
"""More unpaid time than this before a shift was probably work."""

BASES = {
    "start": "the shift starts then",
    "end": "the shift ends then",
    "break": "a break lies between it and the passage beside it",
    "spoof": "a face at {camera} was refused as a picture of them",
    "nearest": "an unknown face at {camera} was nearest to them",
    "future": "{camera} saw them then, but its event came before its time",
}
USUAL_DAY = "that makes a usual day"
WITHOUT_PROPOSAL = {
    "gap": "nothing shows when the missing passage was",
    "unwatched": "nothing shows a passage that the cameras missed",
    "outside_shift": "they were inside, but not during their shift",
    "unknown_shift": "the settings have no such shift, so all time inside is paid as regular",
    "future": "check the clock of the camera's host",
}


class Item(NamedTuple):
    """A day that needs a person."""

    day: Day
    pay: Pay
    cause: Cause

    @property
    def id(self) -> str:
        """It changes with the day, so that nobody accepts what they have not seen."""
        day = self.day
        seen = [each.time_ms for stay in day.stays for each in stay.passages]
        proposed = [each[:2] for each in self._passages]
        content = day.person.person_id, self.cause, seen, proposed, self._approval
        return f"{day.schedule.date}.{hashlib.sha256(repr(content).encode()).hexdigest()[:12]}"

    @property
    def proposed_ms(self) -> int:
        return self.day.proposal.added_ms if self._passages else 0

    def proposal(self) -> str | None:
        """The cure, in words."""
        match self.cause:
            case "early":
                return f"pay the {self.pay.unpaid_early_min} min outside the shift's hours"
            case "overtime":
                return f"approve {self.pay.pending_overtime_min} min of overtime"
            case "long_stay":
                return "confirm the stay"
        passages = ", ".join(f"{each.direction} {self._clock(each)}" for each in self._passages)
        return f"add {passages}" if passages else None

    def evidence(self) -> str:
        match self.cause:
            case "early":
                return "they were inside long before their shift, or between its parts"
            case "overtime":
                return "overtime needs approval"
            case "long_stay":
                return "so long a stay could hide a missed exit and a missed entry"
        reasons = [f"{self._clock(each)}: {self._basis(each)}" for each in self._passages]
        if self.cause == "half_day":
            reasons.insert(0, "only one part of the day was seen, as when two passages are missed")
        return "; ".join(reasons) or WITHOUT_PROPOSAL[self.cause]

    def accepted(self, author: str, reason: str) -> Iterator[Correction]:
        """The corrections that carry out the proposal."""
        if self._approval:
            yield self._decision("approve", self._approval, author, reason)
        who = self.day.person.person_id
        for time_ms, direction, basis, _ in self._passages:
            if not isinstance(basis, Hint):
                yield Correction("estimate", who, time_ms, author, reason, direction)
            elif basis.kind == "spoof":
                yield Correction("accept", who, time_ms, author, reason, basis.direction, basis.id)
            else:
                yield Correction("add", who, time_ms, author, reason, direction)

    def kept(self, author: str, reason: str) -> Correction:
        """The correction that leaves the day as it is, until the day changes."""
        return self._decision("keep", self.id, author, reason)

    @property
    def _passages(self) -> list[Missing]:
        return [*self.day.proposal.passages] if self.cause == self.day.doubt else []

    @property
    def _approval(self) -> str | None:
        if self.cause == "overtime":
            return f"overtime {self.pay.minutes.get(OVERTIME, 0) + self.pay.pending_overtime_min}"
        return {"early": "early", "long_stay": "stay"}.get(self.cause)

    def _decision(self, kind: corrections.Kind, what: str, author: str, reason: str) -> Correction:
        who, schedule = self.day.person.person_id, self.day.schedule
        return corrections.decision(kind, who, schedule.date, schedule.zone, what, author, reason)

    def _clock(self, passage: Missing) -> str:
        local = local_time(passage.time_ms, self.day.schedule.zone)
        weekday = "" if local.date() == self.day.schedule.date else f"{local:%a} "
        return f"{weekday}{local.hour:02}:{local.minute:02}"

    def _basis(self, passage: Missing) -> str:
        if isinstance(passage.basis, Hint):
            return BASES[passage.basis.kind].format(camera=passage.basis.camera)
        by_shift = self.day.schedule.has_shift or passage.basis == "break"
        basis = BASES[passage.basis] if by_shift else USUAL_DAY
        return f"{basis}, and {passage.outage}" if passage.outage else basis


def item_of(day: Day, pay: Pay) -> Item | None:
    """The first thing about the day that nobody has dealt with."""
    causes: list[Cause] = [day.doubt] if day.doubt else []
    if pay.unpaid_early_min > EARLY_MIN and not day.under_way:
        causes.append("early")
    if pay.pending_overtime_min and not day.under_way:
        causes.append("overtime")
    for cause in causes:
        item = Item(day, pay, cause)
        if not day.decisions.kept or item.id not in day.decisions.kept:
            return item
    return None
