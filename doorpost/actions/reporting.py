"""Reports, on the screen and as files."""

from collections.abc import Sequence

from common.errors import UsageError
from common.times import now_ms, today_in
from doorpost.installation import Installation
from gallery.people import clean_id
from records.reports.builder import Report, Reporter, Selection
from records.reports.rows import DayRow, Kind
from records.reports.today import Group, grouped

WORKBOOK: Sequence[Kind] = ("days", "totals", "review")
"""The sheets of a workbook of attendance."""


def build_reports(host: Installation, kinds: Sequence[Kind], selection: Selection) -> list[Report]:
    """For the screen. The console asks all day long, so this leaves no audit entry."""
    if selection.last < selection.first:
        raise UsageError(
            f"The last day, {selection.last}, lies before the first, {selection.first}."
        )
    host.require_site(selection.site)
    host.recorder().catch_up()
    people = [*map(host.gallery.require, selection.person_ids)] or host.gallery.people()
    with host.database.connect() as connection:
        reporter = Reporter(connection, host.settings.rules(), people, selection, now_ms())
        return reporter.reports(kinds)


def export_reports(
    host: Installation, actor: str, kinds: Sequence[Kind], selection: Selection
) -> list[Report]:
    """For a file or another program. The audit log gets an entry for each person asked for."""
    reports = build_reports(host, kinds, selection)
    period = f"{selection.first} to {selection.last}"
    detail = ", ".join(filter(None, (kinds[0], period, selection.department, selection.site)))
    named = sorted(set(map(clean_id, selection.person_ids)))
    with host.database.begin() as connection:
        for person_id in named or (None,):
            host.audit(actor, "exported a report", person_id, detail, connection)
    return reports


def attendance_today(host: Installation) -> dict[Group, list[DayRow]]:
    """Who is in, late, missing or gone. Someone without a photo is never missing."""
    today = today_in(host.settings.site(None).timezone)
    [days] = build_reports(host, ["days"], Selection(today, today))
    with_photo = {person.person_id for person in host.gallery.people() if person.photo_ids}
    return grouped((day for day in days.rows if isinstance(day, DayRow)), with_photo)
