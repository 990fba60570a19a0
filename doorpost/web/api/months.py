"""Closed months, and the dated rules."""

import re
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import AfterValidator

from doorpost.actions import months, rules
from doorpost.web.api.schemas import Body, Text
from doorpost.web.auth import Admin, Operator, Viewer

router = APIRouter(tags=["payroll"])
MONTH = r"^[2-8][0-9]{3}-(0[1-9]|1[0-2])$"


def _checked(text: str) -> str:
    if not re.fullmatch(MONTH, text):
        raise ValueError("write a month as 2026-03")
    return text


Month = Annotated[str, Path(json_schema_extra={"pattern": MONTH}), AfterValidator(_checked)]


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
