"""Closing a month for payroll, and reopening it."""

from dataclasses import dataclass

from common.errors import UsageError
from common.times import local_time, now_ms
from doorpost.actions.rules import current_rules, require_usual_settings
from doorpost.actions.visibility import require_unlimited
from doorpost.installation import Installation
from records.payroll import closed_months, closing


@dataclass(frozen=True)
class Closed:
    month: str
    closed: str
    """When, on the site's clock."""
    by: str


def list_closed(host: Installation) -> list[Closed]:
    zone = host.settings.site(None).timezone
    with host.database.connect() as connection:
        found = closed_months.all_closed(connection).values()
    return [Closed(m.month, local_time(m.closed_ms, zone).isoformat(), m.author) for m in found]


def close_month(host: Installation, actor: str, month: str, *, force: bool = False) -> None:
    """Freezes the month's figures. With `force`, also while days are still to review."""
    require_unlimited(host, "close a month")
    require_usual_settings(host)
    host.recorder().catch_up()
    rules, people = current_rules(host), host.gallery.people()
    with host.database.begin() as connection:
        left = closing.close(connection, rules, people, month, actor, now_ms(), force=force)
        detail = f"{month}, days still to review: {left}" if left else month
        host.audit(actor, "closed a month", None, detail, connection)


def reopen_month(host: Installation, actor: str, month: str, reason: str) -> None:
    if not reason.strip() or not reason.isprintable():
        raise UsageError("Give a reason for reopening, on one line. It goes into the audit log.")
    with host.database.begin() as connection:
        closing.reopen(connection, month)
        host.audit(actor, "reopened a month", None, f"{month}: {reason.strip()}", connection)
