"""Who is calling, and whether they may."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer

from doorpost.installation import Installation
from doorpost.stores import joint_changes
from doorpost.web.state import AppState
from records.accounts import Account, Accounts, Role, TokenKind

COOKIE = "doorpost_session"
CSRF_HEADER = "X-CSRF-Token"


def state_of(request: Request) -> AppState:
    desk: AppState = request.app.state.desk
    return desk


SharedState = Annotated[AppState, Depends(state_of)]
Key = Annotated[
    HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False, scheme_name="key"))
]
Cookie = Annotated[
    str | None, Depends(APIKeyCookie(name=COOKIE, auto_error=False, scheme_name="session"))
]


@dataclass(frozen=True)
class Caller:
    account: Account
    secret: str
    kind: TokenKind
    desk: AppState

    @property
    def host(self) -> Installation:
        return self.desk.host

    def audit(self, action: str, about: str | None = None, detail: str = "") -> None:
        self.host.audit(self.account.name, action, about, detail)

    def is_still_valid(self) -> bool:
        with self.host.database.connect() as connection:
            return Accounts(connection).holder(self.secret, self.kind) is not None


def csrf_token(session: str) -> str:
    """Another site can make a browser send the cookie, but cannot read it to work this out."""
    return hashlib.sha256(f"csrf {session}".encode()).hexdigest()


def at_least(role: Role) -> Callable[..., Caller]:
    def caller(request: Request, desk: SharedState, key: Key, cookie: Cookie) -> Caller:
        kind: TokenKind = "key" if key else "session"
        secret = key.credentials if key else cookie or ""
        with desk.host.database.connect() as connection:
            account = Accounts(connection).holder(secret, kind)
        if account is None:
            raise HTTPException(401, "Sign in, or send an API key.", {"WWW-Authenticate": "Bearer"})
        given = request.headers.get(CSRF_HEADER, "").encode()
        if (
            not key
            and request.method != "GET"
            and not secrets.compare_digest(given, csrf_token(secret).encode())
        ):
            raise HTTPException(403, f"A session's changes need its token in {CSRF_HEADER}.")
        if not account.may(role):
            raise HTTPException(403, f"This needs the role {role}.")
        if request.method != "GET" and role != "viewer" and joint_changes.is_restoring(desk.host):
            raise HTTPException(503, joint_changes.refusal("restore"))
        return Caller(account, secret, kind, desk)

    return caller


Viewer = Annotated[Caller, Depends(at_least("viewer"))]
Operator = Annotated[Caller, Depends(at_least("operator"))]
Admin = Annotated[Caller, Depends(at_least("admin"))]
