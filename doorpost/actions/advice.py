"""Who needs a better photo, and who looks like someone else."""

from common.times import DAY_MS, now_ms
from doorpost.installation import Installation
from gallery.enrolment.lookalikes import lookalikes
from records import event_queries

DAYS = 30
ROWS = 100


def weakly_matched(host: Installation) -> list[tuple[str, int, float]]:
    """The id, passages and mean margin of those who have lately only just passed the threshold."""
    with host.database.connect() as connection:
        return event_queries.weakly_matched(connection, now_ms() - DAYS * DAY_MS, ROWS)


def alike_pairs(host: Installation) -> list[tuple[str, str, float]]:
    """The ids and the score of pairs whom a camera could take for each other."""
    head, curve = host.gallery.head(), host.active_manifest().calibration
    if head is None or curve is None:
        return []
    return lookalikes(host.gallery, head.active, curve, host.lowest_threshold, ROWS)
