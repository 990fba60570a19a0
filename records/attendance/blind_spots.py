"""Why someone could have passed without being recognised. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from gallery.people import Person
from records.attendance.coverage import EntranceCoverage
from records.roster.dated_facts import History
from records.settings import Rules


class Scan(NamedTuple):
    """Coverage that comes from recorded footage."""

    start_ms: int
    end_ms: int
    scanned_ms: int | None
    """When the footage was scanned. The first release did not store that."""


@dataclass(frozen=True)
class BlindSpots:
    rules: Rules
    history: History
    coverage: EntranceCoverage
    rescanned: EntranceCoverage
    """The part of `coverage` that comes from `scans`."""
    scans: Sequence[Scan]

    def find(
        self,
        person: Person,
        sites: Sequence[str],
        day: date,
        direction: str,
        start_ms: int,
        end_ms: int,
    ) -> str | None:
        """An outage, a missing consent or a missing photo in that time, or else None."""
        if outage := self.coverage.find_gap(sites, direction, start_ms, end_ms):
            return outage
        # Footage was matched against the gallery of the day of its scan, so a consent or a photo
        # counts for it even if it came after the day itself.
        scanned_ms = []
        if self.scans and not self.rescanned.find_gap(sites, direction, start_ms, end_ms):
            scanned_ms = [
                s.scanned_ms for s in self.scans if s.start_ms < end_ms and start_ms < s.end_ms
            ]
        if any(self.rules.site(site).require_consent for site in sites):
            consent = self.history.fact_on(person.person_id, "consent", day)
            was_given = consent and consent.value and consent.value <= day.isoformat()
            if not (consent and was_given and (consent.made_ms <= start_ms or scanned_ms)):
                return "no consent was on record, so they were not recognised"
        if person.had_a_face(start_ms / 1000, end_ms / 1000):
            return None
        if scanned_ms and all(_had_a_face(person, each) for each in scanned_ms):
            return None
        return "they had no photo enrolled"


def _had_a_face(person: Person, time_ms: int | None) -> bool:
    if time_ms is None:
        return bool(person.face_changes_s)
    return person.had_a_face(time_ms / 1000, time_ms / 1000)
