"""Authenticating the caller, and checking their role."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer

from doorpost.actions.accounts import account_of
from doorpost.installation import Installation
from doorpost.stores import joint_changes
from doorpost.web.state import AppState
from records.accounts import Account, Role, TokenKind

COOKIE = "doorpost_session"
CSRF_HEADER = "X-CSRF-Token"


def state_of(request: Request) -> AppState:
    state: AppState = request.app.state.shared
    return state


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
    state: AppState

    @property
    def host(self) -> Installation:
        """Carries the account's limit, which the actions enforce."""
        return self.state.host.limited_to(self.account.scope)

    @property
    def name(self) -> str:
        """The actor, for the audit log."""
        return self.account.name

    @property
    def name_if_key(self) -> str | None:
        """The actor of a reading that is logged only when another program makes it."""
        return self.name if self.kind == "key" else None

    def is_still_valid(self) -> bool:
        """False also once the account's limit has changed."""
        return account_of(self.host, self.secret, self.kind) == self.account


def csrf_token(session: str) -> str:
    """Another site can make a browser send the cookie, but cannot read it to work this out."""
    return hashlib.sha256(f"csrf {session}".encode()).hexdigest()


def at_least(*roles: Role) -> Callable[..., Caller]:
    """A dependency that gives the caller, or refuses one who has none of these roles' rights."""

    def caller(request: Request, state: SharedState, key: Key, cookie: Cookie) -> Caller:
        kind: TokenKind = "key" if key else "session"
        secret = key.credentials if key else cookie or ""
        account = account_of(state.host, secret, kind)
        if account is None:
            raise HTTPException(401, "Sign in, or send an API key.", {"WWW-Authenticate": "Bearer"})
        given = request.headers.get(CSRF_HEADER, "").encode()
        # A reading needs no token. One that sends another session's expects another user's data.
        is_checked = not key and (given or request.method != "GET")
        if is_checked and not secrets.compare_digest(given, csrf_token(secret).encode()):
            raise HTTPException(403, f"A session's changes need its token in {CSRF_HEADER}.")
        if not any(map(account.may, roles)):
            needed = " or ".join(roles)
            raise HTTPException(403, f"Only the role {needed} may do this. Ask an admin.")
        is_change = request.method != "GET" and "viewer" not in roles
        if is_change and joint_changes.is_restoring(state.host):
            raise HTTPException(503, joint_changes.busy_message("restore"))
        return Caller(account, secret, kind, state)

    return caller


Viewer = Annotated[Caller, Depends(at_least("viewer"))]
Operator = Annotated[Caller, Depends(at_least("operator"))]
Admin = Annotated[Caller, Depends(at_least("admin"))]
Puncher = Annotated[Caller, Depends(at_least("operator", "punch"))]
