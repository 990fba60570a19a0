"""Users, API keys and the audit log."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from common.errors import ServiceError
from doorpost.web.api.schemas import Body, Reply, Word
from doorpost.web.auth import Admin
from records import audit
from records.accounts import Account, Accounts, Role

router = APIRouter(tags=["accounts"])


class NewAccount(Body):
    name: Word
    kind: Literal["user", "key"]
    role: Role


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
    with caller.host.database.connect() as connection:
        return Accounts(connection).all()


@router.post("/accounts", status_code=201)
def add_account(wanted: NewAccount, caller: Admin) -> Secret:
    with caller.host.database.begin() as connection:
        secret = Accounts(connection).add(Account(wanted.name, wanted.kind, wanted.role))
    caller.audit(f"added a {wanted.kind}", None, f"{wanted.name}, {wanted.role}")
    return Secret(secret=secret)


@router.post("/accounts/{name}/invitation")
def invite(name: Word, caller: Admin) -> Secret:
    """Lets a user choose a new password."""
    with caller.host.database.begin() as connection:
        secret = Accounts(connection).invite(name)
    caller.audit("invited a user", None, name)
    return Secret(secret=secret)


@router.delete("/accounts/{name}", status_code=204)
def remove_account(name: Word, caller: Admin) -> None:
    if name.casefold() == caller.account.name.casefold():
        raise ServiceError("You cannot remove yourself. Ask another admin.")
    with caller.host.database.begin() as connection:
        Accounts(connection).remove(name)
    caller.audit("removed an account", None, name)


@router.get("/audit")
def read_audit(
    caller: Admin,
    before_ms: Annotated[int, Query(ge=0, le=2**53)] = 2**53,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[AuditEntry]:
    """Newest first."""
    with caller.host.database.connect() as connection:
        return [AuditEntry(**row) for row in audit.newest(connection, before_ms, limit)]
