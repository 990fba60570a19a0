"""Units of time, and conversions between Unix time and a site's local clock."""

import time
from datetime import UTC, date, datetime, tzinfo

HOUR_S = 3600
DAY_S = 24 * HOUR_S
MINUTE_MS = 60_000
HOUR_MS = 1000 * HOUR_S
DAY_MS = 1000 * DAY_S


def now_ms() -> int:
    return round(time.time() * 1000)


def unix_ms(local: datetime, zone: tzinfo) -> int:
    """When the zone's clock shows this time."""
    return round(local.replace(tzinfo=zone).timestamp() * 1000)


def midnight_ms(day: date, zone: tzinfo) -> int:
    """When this day begins in the zone."""
    return unix_ms(datetime.combine(day, datetime.min.time()), zone)


def local_time(time_ms: int, zone: tzinfo) -> datetime:
    """What the zone's clock shows then, in whole seconds."""
    return datetime.fromtimestamp(time_ms // 1000, zone)


def today_in(zone: tzinfo) -> date:
    return datetime.now(zone).date()


def iso_utc(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
