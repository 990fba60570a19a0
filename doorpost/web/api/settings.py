"""The settings of a site: cameras, scenes, sites, shifts, pay rules and the like."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from common.errors import ForbiddenError
from doorpost.actions import site_settings
from doorpost.actions.site_settings import Setting, SettingChange
from doorpost.site_settings import kinds
from doorpost.web.api.schemas import Body, Day, Reply, ShortText
from doorpost.web.auth import Caller, Operator
from records.work_rules import LEAVE_TYPES, Paid, PayRules
from stream.scenes import BUILT_IN, Scene

router = APIRouter(tags=["settings"])
MAX_VERSION = 2**31 - 1


class SettingsOut(Reply):
    settings: list[Setting]
    scenes: list[str]
    sites: list[str]
    timezone: str
    """The one in effect, which is the host's if none is set."""
    built_in_scenes: dict[str, Scene]
    built_in_leave_types: dict[str, Paid]
    default_pay: dict[str, Any]


class SettingIn(Body):
    value: Any
    """With the keys of doorpost.toml. A camera's stored password stays, if it is left out."""
    version: int = Field(ge=0, le=MAX_VERSION)
    """The version that this replaces, or 0 for a new setting."""
    since: Day | None = None
    """For a shift, a rota, a site or the pay rules, the change's first day. Default: today."""


def _kinds_for(caller: Caller) -> tuple[str, ...]:
    return kinds.KINDS if caller.account.may("admin") else kinds.WORK_KINDS


def _require_right(caller: Caller, name: str) -> None:
    if kinds.split(name.strip())[0] not in _kinds_for(caller):
        raise ForbiddenError("Only the role admin may change this. Ask an admin.")


@router.get("/settings")
def list_settings(caller: Operator) -> SettingsOut:
    """An operator gets only the shifts, rotas, leave types and pay rules."""
    host, allowed = caller.host, _kinds_for(caller)
    found = site_settings.list_settings(host)
    return SettingsOut(
        settings=[each for each in found if each.name.partition(".")[0] in allowed],
        scenes=list(host.settings.all_scenes()),
        sites=host.site_names(),
        timezone=str(host.settings.site(None).timezone),
        built_in_scenes=BUILT_IN,
        built_in_leave_types=LEAVE_TYPES,
        default_pay=PayRules().model_dump(mode="json", exclude={"since"}),
    )


@router.get("/setting-changes")
def list_setting_changes(
    caller: Operator,
    before: Annotated[int | None, Query(ge=1, le=MAX_VERSION)] = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> list[SettingChange]:
    """Each version of the console's settings, the newest first. `before` is a version."""
    return site_settings.list_changes(caller.host, _kinds_for(caller), before, limit)


@router.put("/settings/{name:path}")
def save_setting(name: ShortText, wanted: SettingIn, caller: Operator) -> Setting:
    """Adds or replaces a setting. If someone else has changed it meanwhile, the answer is 409."""
    _require_right(caller, name)
    return site_settings.save_setting(
        caller.host, caller.name, name, wanted.value, wanted.version, wanted.since
    )


@router.delete("/settings/{name:path}", status_code=204)
def remove_setting(
    name: ShortText, version: Annotated[int, Query(ge=1, le=MAX_VERSION)], caller: Operator
) -> None:
    _require_right(caller, name)
    site_settings.remove_setting(caller.host, caller.name, name, version)
