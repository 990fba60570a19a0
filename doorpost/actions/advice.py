"""Who needs a better photo, and who looks like someone else."""

from common.times import DAY_MS, now_ms
from doorpost.actions.visibility import ids_in_sight
from doorpost.installation import Installation
from gallery.enrolment.lookalikes import lookalikes
from records import event_queries

DAYS = 30
ROWS = 100
ROWS_READ = 20_000
"""More than are shown, so that people outside the caller's limit crowd nobody out."""


def weakly_matched(host: Installation) -> list[tuple[str, int, float]]:
    """The id, passages and mean margin of those who have lately only just passed the threshold."""
    with host.database.connect() as connection:
        rows = event_queries.weakly_matched(connection, now_ms() - DAYS * DAY_MS, ROWS_READ)
    shown = ids_in_sight(host, (row[0] for row in rows))
    return [row for row in rows if row[0] in shown][:ROWS]


def alike_pairs(host: Installation) -> list[tuple[str, str, float]]:
    """The ids and the score of pairs whom a camera could take for each other."""
    head, curve = host.gallery.head(), host.active_manifest().calibration
    if head is None or curve is None:
        return []
    pairs = lookalikes(host.gallery, head.active, curve, host.lowest_threshold, ROWS_READ)
    shown = ids_in_sight(host, (who for pair in pairs for who in pair[:2]))
    return [pair for pair in pairs if shown.issuperset(pair[:2])][:ROWS]
