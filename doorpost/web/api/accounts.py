"""Users, API keys and the audit log."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from doorpost.actions import accounts
from doorpost.web.api.schemas import Body, Reply, ShortText, Text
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
    """Newest first."""
    return [AuditEntry(**row) for row in accounts.read_audit_log(caller.host, before_ms, limit)]
