"""Searching and exporting the audit log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

from common.errors import UsageError
from common.times import YEARS, local_time, midnight_ms
from doorpost.actions import audit_words
from doorpost.actions.audit_words import Topic
from doorpost.actions.reporting import Finds
from doorpost.installation import Installation
from records import audit
from records.audit import Cursor, Entry
from records.erased_people import SETTING_SUFFIX
from records.reports import exports

BATCH = 2000
MAX_SEARCHED = 2000
"""How many entries one page looks through, so that a search for something rare answers as soon."""

HEADINGS = ("Time", "Who", "What", "About", "Id", "Details")


@dataclass(frozen=True)
class Wanted:
    finds_actor: Finds
    finds_text: Finds
    topic: Topic | None = None
    first: date | None = None
    last: date | None = None
    """Both days count, on the main site's clock."""


@dataclass(frozen=True)
class Line:
    """An entry in its reader's words."""

    id: str
    time_ms: int
    who: str
    what: str
    about: str | None
    """A person's present name, or else their id, or a setting."""
    person_id: str | None
    """Only if someone has that id."""
    detail: str


def page(
    host: Installation, wanted: Wanted, before: Cursor | None, limit: int
) -> tuple[list[Line], Cursor | None]:
    """The newest entries, and where to go on. A short page is the last only if that is None."""
    found: list[Line] = []
    searched = 0
    for batch in _batches(host, wanted, before, limit + 1):
        found += _lines(host, wanted, batch)
        if len(found) > limit:
            return found[:limit], (found[limit - 1].time_ms, found[limit - 1].id)
        searched += len(batch)
        if searched >= MAX_SEARCHED:
            return found, (batch[-1].time_ms, batch[-1].id)
    return found, None


def export(host: Installation, actor: str, wanted: Wanted) -> bytes:
    """All the wanted entries, as CSV."""
    zone = host.settings.site(None).timezone

    def row_of(line: Line) -> tuple[str | None, ...]:
        time = local_time(line.time_ms, zone).isoformat()
        return time, line.who, line.what, line.about, line.person_id, line.detail

    batches = _batches(host, wanted, None, BATCH)
    rows = (row_of(line) for batch in batches for line in _lines(host, wanted, batch))
    content = exports.table_as_csv(HEADINGS, rows)
    host.audit(actor, "exported the audit log")
    return content


def _batches(
    host: Installation, wanted: Wanted, before: Cursor | None, size: int
) -> Iterator[list[Entry]]:
    """All entries of the wanted days, newest first. `size` is that of the first batch."""
    first, last = wanted.first or date(YEARS[0], 1, 1), wanted.last or date(YEARS[-1], 1, 1)
    if first.year not in YEARS or last.year not in YEARS:
        raise UsageError("Check the years of both dates.")
    if last < first:
        raise UsageError("The last day lies before the first. Check both dates.")
    zone = host.settings.site(None).timezone
    # A host whose clock was not set has dated its entries 1970.
    since_ms = midnight_ms(first, zone) if wanted.first else 0
    end = midnight_ms(last + timedelta(1), zone), ""
    before = min(before or end, end)
    while True:
        with host.database.connect() as connection:
            batch = audit.older(connection, before, since_ms, size)
        if not batch:
            return
        yield batch
        before, size = (batch[-1].time_ms, batch[-1].id), BATCH


def _lines(host: Installation, wanted: Wanted, batch: Sequence[Entry]) -> Iterator[Line]:
    entries = [
        each
        for each in batch
        if wanted.topic in (None, audit_words.topic_of(each.action))
        if wanted.finds_actor(_who(each))
    ]
    names = host.gallery.names({each.about for each in entries if each.about})
    finds_text = cache(wanted.finds_text)  # many entries read the same
    for entry in entries:
        about, person_id = entry.about, None
        if about and entry.action.endswith(SETTING_SUFFIX):
            about = audit_words.setting_words(about)
        elif about and about in names:
            about, person_id = names[about] or about, about
        what = audit_words.action_words(entry.action)
        detail = audit_words.detail_words(entry.action, entry.detail)
        if finds_text(what, about, person_id, detail):
            yield Line(entry.id, entry.time_ms, _who(entry), what, about, person_id, detail)


def _who(entry: Entry) -> str:
    return "Someone unknown" if entry.actor == "-" else entry.actor
