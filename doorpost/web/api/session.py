"""Signing in to the console, and out."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, HTTPException, Request, Response
from limits import parse
from pydantic import Field

from doorpost.actions import accounts
from doorpost.actions.accounts import Session
from doorpost.installation import Installation
from doorpost.web.api.schemas import Body, Reply, ShortText
from doorpost.web.auth import COOKIE, SharedState, Viewer, csrf_token
from doorpost.web.state import AppState
from records.accounts import LIFETIMES_MS, Account, Role

# Each attempt counts against all three limits. The tightest is per address and name, so that
# one guesser cannot lock a user out from everywhere.
BY_ADDRESS_AND_NAME = parse("5 per 5 minutes")
BY_ADDRESS = parse("30 per 5 minutes")
BY_NAME = parse("60 per 15 minutes")

router = APIRouter(tags=["session"])

Password = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class Login(Body):
    name: ShortText
    password: Password


class Ticket(Body):
    ticket: ShortText
    password: Password | None = None
    """The new password, if the link is an invitation."""


class Me(Reply):
    name: str
    role: Role
    departments: tuple[str, ...]
    """Those to which the account is limited. Empty sets no limit, as with `sites`."""
    sites: tuple[str, ...]
    csrf_token: str
    timezone: str
    site_timezones: dict[str, str]
    """Of the sites within the limit that have a time zone of their own."""


@router.post("/session")
def sign_in(login: Login, request: Request, response: Response, state: SharedState) -> Me:
    host, address, name = state.host, _address(request), login.name.strip().casefold()
    _count_attempt(
        state, (BY_ADDRESS, address), (BY_ADDRESS_AND_NAME, address, name), (BY_NAME, name)
    )
    with state.hashing:
        session = accounts.sign_in(host, login.name, login.password, address)
    if session is None:
        raise HTTPException(401, "The name or the password is wrong.")
    state.sign_in_attempts.clear(BY_ADDRESS_AND_NAME, address, name)
    return _set_cookie(session, request, response, host)


@router.post("/session/ticket")
def use_ticket(ticket: Ticket, request: Request, response: Response, state: SharedState) -> Me:
    """Signs in with a one-time link."""
    _count_attempt(state, (BY_ADDRESS, _address(request)))
    with state.hashing:
        session = accounts.use_ticket(state.host, ticket.ticket, ticket.password, _address(request))
    if session is None:
        raise HTTPException(401, "This link has been used, or has expired. Ask for a new one.")
    return _set_cookie(session, request, response, state.host)


@router.get("/session")
def who_am_i(caller: Viewer) -> Me:
    return _me(caller.account, caller.secret, caller.host)


@router.delete("/session", status_code=204)
def sign_out(caller: Viewer, response: Response) -> None:
    accounts.sign_out(caller.host, caller.secret)
    response.delete_cookie(COOKIE, _own_path(caller.host))


def _set_cookie(session: Session, request: Request, response: Response, host: Installation) -> Me:
    secure = request.url.scheme == "https" or host.settings.http.link.startswith("https")
    lifetime_s = LIFETIMES_MS["session"] // 1000
    response.set_cookie(
        COOKIE,
        session.secret,
        lifetime_s,
        path=_own_path(host),
        secure=secure,
        httponly=True,
        samesite="strict",
    )
    return _me(session.account, session.secret, host)


def _me(account: Account, secret: str, host: Installation) -> Me:
    return Me(
        name=account.name,
        role=account.role,
        departments=account.departments,
        sites=account.sites,
        csrf_token=csrf_token(secret),
        timezone=str(host.settings.site(None).timezone),
        site_timezones={
            name: str(site.timezone)
            for name, site in host.settings.sites.items()
            if site.timezone and (name in account.sites or not account.sites)
        },
    )


def _own_path(host: Installation) -> str:
    """The cookie's path, which keeps it from other applications behind the same proxy."""
    return urlsplit(host.settings.http.link).path or "/"


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _count_attempt(state: AppState, *limits: tuple[Any, ...]) -> None:
    if not all(state.sign_in_attempts.hit(*limit) for limit in limits):
        raise HTTPException(429, "Too many attempts. Wait five minutes.", {"Retry-After": "300"})
