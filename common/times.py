"""Units of time, and conversions between Unix time and a site's local clock."""

import re
import time
from datetime import UTC, date, datetime, timedelta, tzinfo

from common.errors import UsageError

HOUR_S = 3600
DAY_S = 24 * HOUR_S
MINUTE_MS = 60_000
HOUR_MS = 1000 * HOUR_S
DAY_MS = 1000 * DAY_S
YEARS = range(1971, 9000)


def now_ms() -> int:
    return round(time.time() * 1000)


def whole_minutes(duration_ms: int) -> int:
    """To the nearest minute."""
    return (duration_ms + MINUTE_MS // 2) // MINUTE_MS


def unix_ms(local: datetime, zone: tzinfo) -> int:
    """When the zone's clock shows this time."""
    return round(local.replace(tzinfo=zone).timestamp() * 1000)


def midnight_ms(day: date, zone: tzinfo) -> int:
    """When this day begins in the zone."""
    return unix_ms(datetime.combine(day, datetime.min.time()), zone)


def local_time(time_ms: int, zone: tzinfo) -> datetime:
    """What the zone's clock shows then, in whole seconds."""
    return datetime.fromtimestamp(time_ms // 1000, zone)


def dates_from(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def today_in(zone: tzinfo) -> date:
    return local_time(now_ms(), zone).date()


def iso_utc(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_moment(text: str, zone: tzinfo) -> datetime:
    """Reads ISO 8601. A time without an offset is on the zone's clock."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        moment = None
    if moment is None or moment.year not in YEARS:
        raise UsageError(f"{text!r} is not a time. Write it as 2026-03-02T08:00.")
    if moment.tzinfo:
        return moment
    earlier, later = (moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if earlier.utcoffset() != later.utcoffset():
        raise UsageError(f"The clocks change then. Add the offset, as in {earlier.isoformat()}.")
    return earlier


def parse_day_and_time(text: str, zone: tzinfo) -> datetime:
    """As `parse_moment`, but it refuses a bare date, which would silently mean midnight."""
    if not re.search(r"\d[T _]\d", text.upper()):
        raise UsageError("Give the time of day too, as in 2026-03-02T08:00.")
    return parse_moment(text, zone)
