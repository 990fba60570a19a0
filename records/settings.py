"""The settings of the record: their tables, their stored form, and what attendance needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from common.hours import FROM_TO, WEEK, Days, TimeOfDay
from events.cameras import CameraRecord
from records.work_rules import (
    LEAVE_TYPES,
    Paid,
    PayRules,
    Rota,
    Shift,
    SiteRules,
    overlap_each_other,
    shift_names,
)


class RecordsSettings(BaseModel, frozen=True, extra="forbid"):
    """The `[records]` table: how long things are kept."""

    retention_days: float = Field(730, gt=0, le=36_500)
    unknown_retention_days: float = Field(90, gt=0, le=36_500)
    stream_days: float = Field(7, gt=0, le=3650)
    stream_cap: int = Field(1_000_000, ge=1)
    retire_after_days: float = Field(30, ge=0, le=3650)


class BackupSettings(BaseModel, frozen=True, extra="forbid"):
    """The `[backups]` table. Without `daily_at`, the service makes none."""

    daily_at: TimeOfDay | None = None
    keep: int = Field(7, ge=1, le=365)


@dataclass(frozen=True)
class StoredSetting:
    """One version of a setting that was made in the console."""

    version: int
    """Counts the changes to all settings together."""
    name: str
    """Its place in doorpost.toml, such as `timezone` or `cameras.front`."""
    content: str | None
    """Its value as JSON, without secrets. None if it was removed."""
    sealed: str | None
    """A camera's secrets, encrypted."""
    author: str
    made_ms: int
    description: str = ""
    """What this version changed, as a sentence."""
    first_day: date | None = None
    """For a rule that decides pay, the day from which it holds as it is now."""


class SiteSettings(BaseModel, frozen=True, extra="forbid"):
    """One `[sites.NAME]` table. What is None comes from the top level of the settings."""

    timezone: ZoneInfo | None = None
    require_consent: bool | None = None
    preview: bool | None = None
    workdays: Days = WEEK[:5]
    # Hosts compare hashes of this table's repr, and workers have no use for these two.
    pay: PayRules | None = Field(None, repr=False)
    since: date | None = Field(None, repr=False)

    def dated_part(self) -> SiteRules:
        fields = self.model_fields_set & SiteRules.model_fields.keys()
        return SiteRules(**{name: getattr(self, name) for name in fields})


@dataclass(frozen=True)
class Site:
    """A site's settings, with the defaults filled in."""

    timezone: ZoneInfo
    require_consent: bool = False
    workdays: Days = WEEK[:5]
    preview: bool = True


@dataclass(frozen=True)
class Rules:
    """The settings as they are now. Past days go by `records.roster.dated_rules`."""

    usual: Site
    """Applies to any site that has no settings of its own."""
    sites: Mapping[str, Site]
    shifts: Mapping[str, Shift]
    """By case-folded name."""
    cameras: Sequence[CameraRecord]
    """The cameras in the settings. They override what was recorded about the same cameras."""
    rotas: Mapping[str, Rota] = field(default_factory=dict)
    """By case-folded name."""
    leave_types: Mapping[str, Paid] = field(default_factory=LEAVE_TYPES.copy)
    ignored_cameras: Sequence[str] | None = None
    """For a closed month, the cameras that did not count then, whatever their settings are now."""

    def knows_shift(self, value: str) -> bool:
        """Whether it is a rota, a shift, hours, or several of the last two that do not overlap."""
        if value.casefold() in self.rotas:
            return True
        names = shift_names(value, self.shifts) or []
        shifts = [*filter(None, map(self.shift, names))]
        return bool(shifts) and not overlap_each_other(shifts)

    def shift(self, name: str) -> Shift | None:
        """The shift of this name, or of these hours."""
        hours = Shift.between(name) if FROM_TO.fullmatch(name) else None
        return self.shifts.get(name.casefold(), hours)

    def site(self, name: str) -> Site:
        return self.sites.get(name, self.usual)
