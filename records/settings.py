"""The `[records]`, `[sites.NAME]` and `[shifts.NAME]` tables, and the rules made from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from common.hours import WEEK, Days, Hours, TimeOfDay
from events.cameras import CameraRecord


class RecordsSettings(BaseModel, frozen=True, extra="forbid"):
    """The `[records]` table: how long things are kept."""

    retention_days: float = Field(730, gt=0, le=36_500)
    unknown_retention_days: float = Field(90, gt=0, le=36_500)
    stream_days: float = Field(7, gt=0, le=3650)
    stream_cap: int = Field(1_000_000, ge=1)
    retire_after_days: float = Field(30, ge=0, le=3650)


class SiteSettings(BaseModel, frozen=True, extra="forbid"):
    """One `[sites.NAME]` table. What is None comes from the top level of the settings."""

    timezone: ZoneInfo | None = None
    require_consent: bool | None = None
    preview: bool | None = None
    workdays: Days = WEEK[:5]
    """The days on which people without a shift are expected."""


class Shift(Hours, frozen=True):
    """One `[shifts.NAME]` table."""

    start: TimeOfDay
    end: TimeOfDay
    days: Days = WEEK[:5]
    grace_min: float = Field(0, ge=0, le=720)
    break_min: float = Field(0, ge=0, le=720)
    """Taken off the scheduled hours."""


@dataclass(frozen=True)
class Site:
    """A site's settings, with the defaults filled in."""

    timezone: ZoneInfo
    require_consent: bool = False
    workdays: Days = WEEK[:5]
    preview: bool = True


@dataclass(frozen=True)
class Rules:
    """The settings that attendance and reports depend on."""

    usual: Site
    """Applies to any site that has no settings of its own."""
    sites: Mapping[str, Site]
    shifts: Mapping[str, Shift]
    """By case-folded name."""
    cameras: Sequence[CameraRecord]
    """The cameras in the settings. They override what was recorded about the same cameras."""

    def knows_shift(self, name: str) -> bool:
        return name.casefold() in self.shifts

    def site(self, name: str) -> Site:
        return self.sites.get(name, self.usual)
