"""Pointing out what an import leaves out, and what it accepts but may be a mistake."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from records.roster.changes import Change, Omission
from records.roster.shift_rows import is_known, parts_of
from records.settings import Rules

MAX_NAMED = 10
START = "start date (--from, or `since` in the API)"
OMISSIONS: dict[Omission, str] = {
    "before_start": (
        "Days of a shift that lie before the roster takes effect are left out. To apply them, "
        f"give those rows a shift_from, and import them without a later {START}."
    ),
    "without_shift": "A shift_from or shift_until without a shift is left out. Add the shift.",
    "past_validity": (
        "A past valid_from or valid_until does not change the reports of earlier days. To apply "
        f"it to them, import the roster again with that day as its {START}."
    ),
}


def listed(names: Iterable[object]) -> str:
    texts = [*map(str, names)]
    more = f" and {len(texts) - MAX_NAMED} more" if len(texts) > MAX_NAMED else ""
    return ", ".join(texts[:MAX_NAMED]) + more


def about_changes(
    changes: Sequence[Change], rules: Rules, known_sites: Sequence[str], today: date
) -> Iterator[str]:
    for why, text in OMISSIONS.items():
        if numbers := sorted(n for change in changes for n in change.left_out.get(why, ())):
            yield f"{text} Rows: {listed(numbers)}."
    for name in _unknown_shifts(changes, rules):
        yield f"The shift {name} has no hours yet. An admin adds them under Settings."
    sites = {site for change in changes for site in change.person.sites}
    sites |= {s for c in changes for w in c.waiting if w.key == "sites" for s in w.cell.split()}
    for name in sorted(sites - set(known_sites)):
        yield f"The site {name} is new, and no camera is there yet."
    ends = [c.person.permit.valid_until for c in changes if c.person != c.before]
    if expired := sum(end < today.isoformat() for end in ends if end):
        yield f"People whose valid_until has passed, and who are not recognised: {expired}."
    yield from _about_people(changes, rules)


def _about_people(changes: Sequence[Change], rules: Rules) -> Iterator[str]:
    def has_photos_without_consent(change: Change) -> bool:
        lacks_consent = change.person.lacks_consent(lambda name: rules.site(name).require_consent)
        return lacks_consent and bool(change.person.photo_ids)

    found = {
        "People with no shift, and so with no scheduled hours": (
            c for c in changes if not c.has_shift
        ),
        "People whose reports of past days change": (c for c in changes if c.backdated),
        "People for whom this roster calls off a change that was waiting": (
            c for c in changes if c.called_off
        ),
        "People whose face is deleted for good, as their consent_date is empty": (
            c for c in changes if c.costs_a_face
        ),
        "People whose photos are stored without the consent that their site requires": filter(
            has_photos_without_consent, changes
        ),
    }
    for text, theirs in found.items():
        if ids := [change.person.person_id for change in theirs]:
            yield f"{text}: {listed(ids)}."


def _unknown_shifts(changes: Sequence[Change], rules: Rules) -> list[str]:
    """The shifts that the roster names, but the settings lack."""
    used = {fact.value for change in changes for fact in change.facts if fact.subject == "shift"}
    unknown: set[str] = set()
    for value in used:
        if value and not is_known(value, rules):
            unknown |= {p for p in parts_of(value, rules) if not is_known(p, rules)} or {value}
    return sorted(unknown)
