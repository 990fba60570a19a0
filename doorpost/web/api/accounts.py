"""Users, API keys and the audit log."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field

from doorpost.actions import accounts, audit_log
from doorpost.actions.audit_words import Topic
from doorpost.web.api.schemas import FILE, Body, Day, Reply, ShortText, Text
from doorpost.web.api.search import Search
from doorpost.web.auth import Admin
from records.accounts import Account, Role
from records.scope import Scope

router = APIRouter(tags=["accounts"])
Departments = Annotated[tuple[Text, ...], Field(max_length=200)]
Sites = Annotated[tuple[ShortText, ...], Field(max_length=200)]


class NewAccount(Body):
    name: ShortText
    kind: Literal["user", "key"]
    role: Role
    """`punch` is for keys only."""
    departments: Departments = ()
    """With any, the account sees only the people of these departments."""
    sites: Sites = ()
    """With any, the account sees only the people and cameras of these sites."""


class Limit(Body):
    """An empty list sets no limit. With both lists, a person must match both."""

    departments: Departments
    sites: Sites


class Secret(Reply):
    secret: str
    """A key, or the ticket of a user's one-time link. It is shown only this once."""


class AuditEntry(Reply):
    time_ms: int
    actor: str
    action: str
    about: str | None
    detail: str


class AuditPage(Reply):
    entries: list[audit_log.Line]
    next: str | None
    """Pass it as `cursor` to go on. While there is one, even an empty page is not the last."""


def _wanted(
    q: Annotated[Text, Query(description="Parts of the action, its subject or its detail.")] = "",
    who: Annotated[Text, Query(description="Parts of the name of who did it.")] = "",
    topic: Topic | None = None,
    first: Annotated[Day | None, Query(alias="from")] = None,
    last: Annotated[Day | None, Query(alias="to")] = None,
) -> audit_log.Wanted:
    return audit_log.Wanted(Search(who).finds, Search(q).finds, topic, first, last)


Wanted = Annotated[audit_log.Wanted, Depends(_wanted)]


@router.get("/accounts")
def list_accounts(caller: Admin) -> list[Account]:
    return accounts.list_accounts(caller.host)


@router.post("/accounts", status_code=201)
def add_account(wanted: NewAccount, caller: Admin) -> Secret:
    account = Account(wanted.name, wanted.kind, wanted.role, wanted.departments, wanted.sites)
    return Secret(secret=accounts.add_account(caller.host, caller.name, account))


@router.put("/accounts/{name}/limit")
def limit_account(name: ShortText, limit: Limit, caller: Admin) -> Account:
    """Replaces the account's limit. It holds at once, and ends the account's live streams."""
    scope = Scope(limit.departments, limit.sites)
    return accounts.limit_account(caller.host, caller.name, name, scope)


@router.post("/accounts/{name}/invitation")
def invite(name: ShortText, caller: Admin) -> Secret:
    """Lets a user choose a new password."""
    return Secret(secret=accounts.invite(caller.host, caller.name, name))


@router.delete("/accounts/{name}", status_code=204)
def remove_account(name: ShortText, caller: Admin) -> None:
    accounts.remove_account(caller.host, caller.name, name)


@router.get("/audit")
def read_audit(
    caller: Admin,
    before_ms: Annotated[int, Query(ge=0, le=2**53)] = 2**53,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[AuditEntry]:
    """Newest first, as stored."""
    return [AuditEntry(**row) for row in accounts.read_audit_log(caller.host, before_ms, limit)]


@router.get("/audit/entries")
def search_audit(
    caller: Admin,
    wanted: Wanted,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,15}-[0-9a-f]{1,32}$")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> AuditPage:
    """Newest first, in the console's words."""
    time_ms, _, entry_id = (cursor or "").partition("-")
    before = (int(time_ms), entry_id) if cursor else None
    entries, end = audit_log.page(caller.host, wanted, before, limit)
    return AuditPage(entries=entries, next=f"{end[0]}-{end[1]}" if end else None)


@router.get(
    "/audit/export", response_class=Response, responses={200: {"content": {"text/csv": FILE}}}
)
def export_audit(caller: Admin, wanted: Wanted) -> Response:
    content = audit_log.export(caller.host, caller.name, wanted)
    headers = {"Content-Disposition": 'attachment; filename="audit-log.csv"'}
    return Response(content, media_type="text/csv", headers=headers)
