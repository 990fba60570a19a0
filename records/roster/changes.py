"""What an import does to one person, and how that is told."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from gallery.people import Person
from records.roster.dated_facts import DatedFact
from records.roster.person_fields import Row, cells_of
from records.roster.waiting import WaitingChange

Omission = Literal["before_start", "without_shift", "past_validity"]
FIELDS_OF = {
    "sites": ("sites",),
    "consent": ("consent_date",),
    "employment": ("valid_from", "valid_until"),
}
"""The dated facts that repeat fields of the gallery, for the reports."""


@dataclass(frozen=True)
class Change:
    """What an import does to one person."""

    person: Person
    """The person right after the import, without what waits."""
    before: Person | None
    """None for someone new."""
    start: date = date.min
    row: Row = field(default_factory=dict)
    """The cells that go into the gallery at once."""
    deletes_face: bool = False
    facts: list[DatedFact] = field(default_factory=list)
    backdated: list[DatedFact] = field(default_factory=list)
    """Those of the facts that replace what was on record for past days."""
    waiting: list[WaitingChange] = field(default_factory=list)
    called_off: list[WaitingChange] = field(default_factory=list)
    """What waited from an earlier import, and is replaced by this one."""
    photos: list[str] = field(default_factory=list)
    has_shift: bool = True
    left_out: dict[Omission, list[int]] = field(default_factory=dict)
    """The numbers of the rows that are not applied in full, by the reason."""
    is_refused: bool = False

    @property
    def costs_a_face(self) -> bool:
        """Whether it deletes photos now, or will delete those that they have on a later day."""
        has_photos = bool(self.before and self.before.photo_ids)
        return (self.deletes_face and has_photos) or any(w.deletes_face for w in self.waiting)

    def refused(self) -> "Change":
        """This change with all its data dropped, for someone who was erased."""
        nobody = Person(self.person.person_id)
        return Change(nobody, nobody, is_refused=True)

    def described(self) -> list[str]:
        """A short phrase for each thing that changes. One without a day holds for all days."""
        if self.is_refused:
            return ["this id was erased"]
        after, before = cells_of(self.person), cells_of(self.before or Person(""))
        keys = [key for key in after if after[key] != before[key]]
        phrases = [_phrase(key, after[key], before[key], self.start) for key in keys]
        if self.deletes_face and self.costs_a_face:
            phrases.append("face deleted, as consent is withdrawn")
        phrases += [describe_waiting(each, before[each.key]) for each in self.waiting]
        phrases += [f"{describe_waiting(each)} is called off" for each in self.called_off]
        for fact in self.facts:
            if fact.subject not in FIELDS_OF:
                phrases.append(_phrase(fact.subject, fact.value, "", fact.first_day, fact.last_day))
        # A roster that is imported again with an earlier start changes only the past.
        repeated = [key for fact in self.backdated for key in FIELDS_OF.get(fact.subject, ())]
        return phrases + [
            _phrase(key, after[key], "", self.start)
            for key in repeated
            if key in self.row and key not in keys
        ]


def describe_waiting(change: WaitingChange, was: str = "") -> str:
    phrase = _phrase(change.key, change.cell, was, change.day)
    return f"{phrase}, when their face is deleted" if change.deletes_face else phrase


def _phrase(key: str, cell: str, was: str, first: date, last: date = date.max) -> str:
    words = [key, cell or "-"]
    words += [f"(was {was})"] if was else []
    words += [f"from {first}"] if first != date.min else []
    words += [f"until {last}"] if last != date.max else []
    return " ".join(words).replace("\n", ", ")
