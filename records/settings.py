"""The `[records]`, `[sites.NAME]` and `[shifts.NAME]` tables, and what they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from common.hours import WEEK, Days, Hours, TimeOfDay
from events.cameras import CameraRecord


class RecordsSettings(BaseModel, frozen=True, extra="forbid"):
    retention_days: float = Field(730, gt=0, le=36_500)
    unknown_retention_days: float = Field(90, gt=0, le=36_500)
    stream_days: float = Field(7, gt=0, le=3650)
    stream_cap: int = Field(1_000_000, ge=1)
    retire_after_days: float = Field(30, ge=0, le=3650)


class SiteSettings(BaseModel, frozen=True, extra="forbid"):
    timezone: ZoneInfo | None = None
    require_consent: bool | None = None
    preview: bool | None = None
    workdays: Days = WEEK[:5]
    """For people without a shift."""


class Shift(Hours, frozen=True):
    start: TimeOfDay
    end: TimeOfDay
    days: Days = WEEK[:5]
    grace_min: float = Field(0, ge=0, le=720)
    break_min: float = Field(0, ge=0, le=720)
    """Taken off the scheduled hours."""


@dataclass(frozen=True)
class Site:
    timezone: ZoneInfo
    require_consent: bool = False
    workdays: Days = WEEK[:5]
    preview: bool = True


@dataclass(frozen=True)
class Rules:
    usual: Site
    sites: Mapping[str, Site]
    shifts: Mapping[str, Shift]
    """By case-folded name."""
    cameras: Sequence[CameraRecord]
    """The cameras in the settings. They count ahead of what was recorded of them."""

    def site(self, name: str) -> Site:
        return self.sites.get(name, self.usual)
