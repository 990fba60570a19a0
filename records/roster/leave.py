"""A booked leave: its type, and how much of each day it takes."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from records.roster.dated_facts import DatedFact
from records.work_rules import LEAVE_TYPES, Paid

ANY_LEAVE = "leave"
Half = Literal["first", "second"]


class Leave(BaseModel, frozen=True):
    """The `detail` of a leave. Without a half, minutes or a time, it takes whole days."""

    type: str
    paid: bool
    """As its type was when it was booked."""
    half: Half | None = None
    minutes: int | None = None
    """Of each day, at its start or its end, whichever the person takes."""
    start: datetime | None = None
    end: datetime | None = None
    """On the local clock. Without one, the first day's start or the last day's end counts."""

    @property
    def is_whole(self) -> bool:
        return not (self.half or self.minutes or self.start or self.end)


def type_in(name: str, types: Mapping[str, Paid]) -> str:
    """The type that a name such as "sick leave" holds. An unpaid one wins."""
    words = {name.casefold(), *re.findall(r"[\w-]+", name.casefold())} - {ANY_LEAVE}
    named = sorted(words & types.keys(), key=lambda word: (types[word] == "paid", word))
    return named[0] if named else ANY_LEAVE


def leave_of(fact: DatedFact) -> Leave:
    """A roster's leave has no detail, and nor has one from before leave had types."""
    if fact.subject == "leave" and fact.detail:
        return Leave.model_validate_json(fact.detail)
    kind = type_in(fact.value, LEAVE_TYPES)
    return Leave(type=kind, paid=LEAVE_TYPES[kind] == "paid")
