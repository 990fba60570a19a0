"""Changes to a person's record as sentences, for a roster's preview and the audit log."""

from dataclasses import dataclass, field
from datetime import date

from gallery.people import Person
from records.roster.changes import FIELDS_OF, Change
from records.roster.dated_facts import History
from records.roster.person_fields import Row, cells_of

LABELS = {
    "name": "Name",
    "department": "Department",
    "shift": "Shift",
    "sites": "Sites",
    "groups": "Groups",
    "consent_date": "Consent given",
    "valid_from": "Valid from",
    "valid_until": "Valid until",
}


@dataclass(frozen=True)
class WordedChange(Change):
    differences: list[str] = field(default_factory=list)
    """A sentence for each field that changes, now or on a later day."""

    def called_off_sentences(self) -> list[str]:
        return [
            f"{difference(each.key, '', each.cell)}, starting {each.day}"
            for each in self.called_off
        ]

    def sentences(self) -> list[str]:
        """All that it does, the gravest first."""
        face = ["Their photos are deleted, as consent is withdrawn"] if self.costs_a_face else []
        called_off = [f"Called off: {each}" for each in self.called_off_sentences()]
        return face + called_off + self.differences


def worded(change: Change, history: History, today: date) -> WordedChange:
    """`history` is from before the change."""
    who = change.person.person_id
    old, new = cells_of(change.before or Person(who)), cells_of(change.person)
    # A roster that is imported again with an earlier start changes only the past.
    backdated = {key for fact in change.backdated for key in FIELDS_OF.get(fact.subject, ())}

    def dated(key: str, was: str, now: str, first: date, last: date = date.max) -> str:
        is_plain = first == date.min or (first == today and last == date.max)
        start = "" if is_plain else f", starting {first}"
        return difference(key, was, now) + start + ("" if last == date.max else f", until {last}")

    lines = [
        dated(key, old[key] if change.before else "", new[key], change.start)
        for key in new
        if new[key] != old[key] or (key in backdated and key in change.row)
    ]
    lines += [dated(each.key, old[each.key], each.cell, each.day) for each in change.waiting]
    for fact in change.facts:
        if fact.subject not in FIELDS_OF:
            was = history.on(who, fact.subject, fact.first_day) or ""
            lines.append(dated(fact.subject, was, fact.value, fact.first_day, fact.last_day))
    return WordedChange(**vars(change), differences=lines)


def differences(before: Person, cells: Row) -> str:
    """What these cells make of the person, a field a line."""
    old = cells_of(before)
    return "\n".join(difference(key, old[key], cell) for key, cell in cells.items())


def difference(key: str, old: str, new: str) -> str:
    label = LABELS.get(key, key.capitalize())
    old, new = old.replace("\n", ", "), new.replace("\n", ", ")
    if old and new and old != new:
        return f"{label}: from “{old}” to “{new}”"
    if new:
        return f"{label}: set to “{new}”"
    return f"{label}: “{old}” removed" if old else f"{label}: removed"
