"""Working out what a roster changes for one person, now and on later days. It does no I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from common.times import local_time
from gallery.people import Person
from records.errors import RecordsError
from records.roster.changes import Change, Omission
from records.roster.dated_facts import DatedFact, History, Subject, edges
from records.roster.person_fields import Row, applied, cells_of, stated
from records.roster.shift_rows import shifts_of
from records.roster.waiting import WaitingChange
from records.settings import Rules

VALIDITY = ("valid_from", "valid_until")

Stages = dict[date, Person]
"""A person as they will be from each of some days, in the order of the days."""


@dataclass(frozen=True)
class Planner:
    """The newest word on a field holds from its day on, and replaces what waits for those days."""

    rules: Rules
    history: History
    now_ms: int
    since: date | None
    """When the roster takes effect. None is today, so that past reports stay as they are."""
    has_past: bool
    """If nothing was recorded before today, a person's first facts hold for earlier days too."""

    def change(self, before: Person | None, rows: Mapping[int, Row]) -> Change:
        """`rows` are the person's, by their number. Raises RecordsError if they cannot hold."""
        number, row = next(iter(rows.items()))
        who, cells = row["id"], stated(row)
        known = before or Person(who)
        site = (before or applied(known, cells, self.now_ms)).sites[0]
        today = local_time(self.now_ms, self.rules.site(site).timezone).date()
        is_first = not self.history.of(who, "employment")
        start = self.since or (date.min if is_first and not self.has_past else today)
        earliest = start if start > today else date.min

        old = sorted(map(WaitingChange.of, self.history.of(who, "waiting")))
        waiting = [each for each in old if each.key not in cells or each.day < earliest]
        # Someone new is added at once, so that their photos can be enrolled before they start.
        if before and start > today:
            waiting = sorted(waiting + self._put_off(cells, before, waiting, start))
            at_once = {}
        else:
            at_once = cells
        deletes_face = self._withdraws(known, at_once)
        person = applied(known, at_once, self.now_ms, deletes_face)
        stages = self._stages(person, waiting, start)
        self._check(known, stages, cells)

        shifts = shifts_of(rows, self.rules, start, earliest)
        wanted = [*self._facts_of(before, stages, today), *shifts.facts]
        if "department" in row:
            wanted.append(DatedFact(who, "department", row["department"], start))
        facts = _changed(self.history, [replace(each, made_ms=self.now_ms) for each in wanted])
        left_out: dict[Omission, list[int]] = {
            "before_start": shifts.before_start,
            "without_shift": shifts.without_shift,
            "past_validity": [number] if self._is_told_late(known, person, start) else [],
        }
        return Change(
            person,
            before,
            start,
            at_once,
            deletes_face,
            facts,
            backdated=[] if is_first else [each for each in facts if each.first_day < today],
            waiting=[each for each in waiting if each not in old],
            called_off=[each for each in old if each not in waiting],
            photos=[each["photo"] for each in rows.values() if each.get("photo")],
            has_shift=self._has_shift(who, facts, max(start, today)),
            left_out={why: numbers for why, numbers in left_out.items() if numbers},
        )

    def _needs_consent(self, site: str) -> bool:
        return self.rules.site(site).require_consent

    def _withdraws(self, before: Person, cells: Row) -> bool:
        """Whether the cells clear a consent that is required, at the old sites or the new."""
        if not before.permit.consent_date or cells.get("consent_date") != "":
            return False
        return any(map(self._needs_consent, (*before.sites, *cells.get("sites", "").split())))

    def _put_off(
        self, cells: Row, person: Person, waiting: Sequence[WaitingChange], day: date
    ) -> list[WaitingChange]:
        """Only what differs waits. The rest would undo an edit that is made in the meantime."""
        by_then = self._stages(person, waiting, day)[day]
        held, withdraws = cells_of(by_then), self._withdraws(by_then, cells)
        return [
            WaitingChange(person.person_id, day, key, cell, withdraws and key == "consent_date")
            for key, cell in cells.items()
            if cell != held[key]
        ]

    def _stages(self, person: Person, waiting: Sequence[WaitingChange], start: date) -> Stages:
        stages = {start: person}
        for each in waiting:
            person = applied(person, {each.key: each.cell}, self.now_ms, each.deletes_face)
            stages[max(each.day, start)] = person
        return stages

    def _check(self, before: Person, stages: Stages, cells: Row) -> None:
        """Refuses cells that contradict what is stored, or what waits."""
        who, had_no_consent = before.person_id, before.lacks_consent(self._needs_consent)
        for number, (day, person) in enumerate(stages.items()):
            when = f", once the change that waits for {day} is made" if number else ""
            first, last = person.permit.valid_from, person.permit.valid_until
            # That person would be recognised on no day, and would then be retired.
            if first and last and last < first and cells.keys() & VALIDITY:
                raise RecordsError(
                    f"{who} would be valid from {first} but only until {last}{when}; "
                    "give both dates"
                )
            is_exposed = person.photo_ids and person.lacks_consent(self._needs_consent)
            if is_exposed and not had_no_consent and cells.get("sites"):
                site = next(filter(self._needs_consent, person.sites))
                raise RecordsError(
                    f"{who} has photos and no consent on record, which the site {site} requires"
                    f"{when}; give their consent_date too, or delete their photos first"
                )

    def _facts_of(self, before: Person | None, stages: Stages, today: date) -> Iterator[DatedFact]:
        """What the reports need of the gallery's fields."""
        if before and min(stages) > today and not self.history.of(before.person_id, "sites"):
            # Days without a fact go by the gallery, which will then hold the new sites.
            yield DatedFact(before.person_id, "sites", " ".join(before.sites))
        held: dict[Subject, str] = {}
        for day, person in stages.items():
            permit = person.permit
            values: dict[Subject, str] = {
                "employment": f"{permit.valid_from or ''}/{permit.valid_until or ''}",
                "consent": permit.consent_date or "",
                "sites": " ".join(person.sites),
            }
            for subject, value in values.items():
                if held.get(subject) != value:
                    yield DatedFact(person.person_id, subject, value, day)
            held = values

    def _is_told_late(self, before: Person, after: Person, start: date) -> bool:
        """Whether an end of their validity is set to a day that the import does not reach."""
        old, new = before.permit, after.permit
        first = new.valid_from if new.valid_from != old.valid_from else None
        last = new.valid_until if new.valid_until != old.valid_until else None
        return bool(first and first < start.isoformat()) or bool(
            last and (start - date.fromisoformat(last)).days > 1
        )

    def _has_shift(self, who: str, facts: Iterable[DatedFact], start: date) -> bool:
        """Whether they are to work any shift from that day on."""
        own = [*(each for each in facts if each.subject == "shift"), *self.history.of(who, "shift")]
        history, days = History(own), {max(day, start) for day in edges(own)}
        shifts = {history.on(who, "shift", day) for day in days}
        return any(shifts) or self.rules.knows_shift("default")


def _changed(history: History, wanted: list[DatedFact]) -> list[DatedFact]:
    """The wanted facts, without those that only repeat the history.

    A subject's open-ended facts are kept or dropped together, and so are those with a last day.
    """
    groups: dict[tuple[str | None, Subject, bool], list[DatedFact]] = defaultdict(list)
    for fact in wanted:
        groups[fact.person_id, fact.subject, fact.last_day == date.max].append(fact)
    changed = []
    for (who, subject, is_open), new in groups.items():
        old = [each for each in history.of(who, subject) if (each.last_day == date.max) == is_open]
        before, after = History(old), History(new + old)
        if any(
            (before.on(who, subject, day) or "") != (after.on(who, subject, day) or "")
            for day in set(edges(old + new))
        ):
            changed += new
    return changed
