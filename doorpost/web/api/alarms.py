"""All current alarms."""

from dataclasses import asdict

from fastapi import APIRouter, Request

from doorpost.actions.status import current_alarms
from doorpost.web.api.schemas import Reply
from doorpost.web.auth import Viewer

router = APIRouter(tags=["alarms"])


class AlarmOut(Reply):
    kind: str
    """Such as `camera`, `backup` or `redis`. More kinds may be added."""
    problem: str
    cure: str
    """A command in it stands between backticks."""
    page: str | None
    """The console's page that shows more or cures it, such as `cameras` or `settings/backups`."""


class Alarms(Reply):
    alarms: list[AlarmOut]


@router.get("/alarms")
def list_alarms(caller: Viewer, request: Request) -> Alarms:
    """It also answers while Redis is down. Without the database, no caller can be checked."""
    found = current_alarms(caller.host, request.app.state.jobs.host_alarms)
    return Alarms(alarms=[AlarmOut(**asdict(alarm)) for alarm in found])
