"""Closed months, and the dated rules."""

from typing import Annotated

from fastapi import APIRouter, Path

from doorpost.actions import months, rules
from doorpost.web.api.schemas import Body, Text
from doorpost.web.auth import Admin, Operator, Viewer

router = APIRouter(tags=["payroll"])
Month = Annotated[str, Path(pattern=r"^[2-8][0-9]{3}-(0[1-9]|1[0-2])$", examples=["2026-03"])]


class Reopening(Body):
    reason: Text


@router.get("/months")
def list_closed_months(caller: Viewer) -> list[months.Closed]:
    return months.list_closed(caller.host)


@router.post("/months/{month}/closing", status_code=204)
def close_month(month: Month, caller: Operator, force: bool = False) -> None:
    """Freezes the month's figures. While days are still to review, that takes `force`."""
    with caller.state.reporting():
        months.close_month(caller.host, caller.name, month, force=force)


@router.post("/months/{month}/reopening", status_code=204)
def reopen_month(month: Month, wanted: Reopening, caller: Admin) -> None:
    months.reopen_month(caller.host, caller.name, month, wanted.reason)


@router.get("/rules")
def list_rules(caller: Viewer) -> list[rules.RuleVersion]:
    """Each version of the shifts, rotas and pay rules, the newest first."""
    return rules.list_rules(caller.host)
