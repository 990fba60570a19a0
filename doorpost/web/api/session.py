"""Signing in to the console, and out."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, HTTPException, Request, Response
from limits import parse
from pydantic import Field

from doorpost.installation import Installation
from doorpost.web.api.schemas import Body, Reply, Word
from doorpost.web.auth import COOKIE, SharedState, Viewer, csrf_token
from doorpost.web.state import AppState
from records.accounts import LIFETIMES_MS, Account, Accounts, Role

# An attempt counts against each, so that one guesser cannot lock a user out from everywhere.
BY_ADDRESS_AND_NAME = parse("5 per 5 minutes")
BY_ADDRESS = parse("30 per 5 minutes")
BY_NAME = parse("60 per 15 minutes")

router = APIRouter(tags=["session"])

Password = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class Login(Body):
    name: Word
    password: Password


class Ticket(Body):
    ticket: Word
    password: Password | None = None
    """The new one, for an invitation."""


class Me(Reply):
    name: str
    role: Role
    csrf_token: str
    timezone: str


@router.post("/session")
def sign_in(login: Login, request: Request, response: Response, desk: SharedState) -> Me:
    host, address, name = desk.host, _address(request), login.name.casefold()
    _count_attempt(
        desk, (BY_ADDRESS, address), (BY_ADDRESS_AND_NAME, address, name), (BY_NAME, name)
    )
    with desk.hashing, host.database.connect() as connection:
        account = Accounts(connection).signed_in(login.name, login.password)
    if account is None:
        # What was typed as a name may be a password.
        host.audit("-", "failed to sign in", None, address)
        raise HTTPException(401, "The name or the password is wrong.")
    desk.attempts.clear(BY_ADDRESS_AND_NAME, address, name)
    return _begin(account, request, response, host)


@router.post("/session/ticket")
def use_ticket(ticket: Ticket, request: Request, response: Response, desk: SharedState) -> Me:
    """Signs in with a one-time link."""
    _count_attempt(desk, (BY_ADDRESS, _address(request)))
    with desk.hashing, desk.host.database.begin() as connection:
        accounts = Accounts(connection)
        account = accounts.spend(
            ticket.ticket, "entry" if ticket.password is None else "invitation"
        )
        if account is None:
            raise HTTPException(401, "This link has been used, or has expired. Ask for a new one.")
        if ticket.password is not None:
            accounts.set_password(account.name, ticket.password)
    return _begin(account, request, response, desk.host)


@router.get("/session")
def who_am_i(caller: Viewer) -> Me:
    return _me(caller.account, caller.secret, caller.host)


@router.delete("/session", status_code=204)
def sign_out(caller: Viewer, response: Response) -> None:
    with caller.host.database.begin() as connection:
        Accounts(connection).spend(caller.secret, "session")
    response.delete_cookie(COOKIE, _own_path(caller.host))


def _begin(account: Account, request: Request, response: Response, host: Installation) -> Me:
    with host.database.begin() as connection:
        secret = Accounts(connection).issue(account.name, "session")
    host.audit(account.name, "signed in", None, _address(request))
    secure = request.url.scheme == "https" or host.settings.http.link.startswith("https")
    lifetime_s = LIFETIMES_MS["session"] // 1000
    response.set_cookie(
        COOKIE,
        secret,
        lifetime_s,
        path=_own_path(host),
        secure=secure,
        httponly=True,
        samesite="strict",
    )
    return _me(account, secret, host)


def _me(account: Account, secret: str, host: Installation) -> Me:
    zone = str(host.settings.site(None).timezone)
    return Me(name=account.name, role=account.role, csrf_token=csrf_token(secret), timezone=zone)


def _own_path(host: Installation) -> str:
    """Other applications behind the same proxy must not get the cookie."""
    return urlsplit(host.settings.http.link).path or "/"


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _count_attempt(desk: AppState, *limits: tuple[Any, ...]) -> None:
    if not all(desk.attempts.hit(*limit) for limit in limits):
        raise HTTPException(429, "Too many attempts. Wait five minutes.", {"Retry-After": "300"})
