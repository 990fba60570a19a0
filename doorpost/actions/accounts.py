"""Users, API keys, signing in to the console, and the audit log."""

from dataclasses import dataclass, replace
from typing import Any

from common.errors import ServiceError, UsageError
from common.texts import tidy
from doorpost.installation import Installation
from records import audit
from records.accounts import Account, Accounts, Kind, TokenKind
from records.database.backend import Transaction
from records.scope import Scope


@dataclass(frozen=True)
class Session:
    account: Account
    secret: str


def list_accounts(host: Installation) -> list[Account]:
    with host.database.connect() as connection:
        return Accounts(connection).all()


def add_account(host: Installation, actor: str, account: Account) -> str:
    """Returns a key's secret, or the ticket of a user's one-time link."""
    scope, account = _checked(host, account.scope), replace(account, name=tidy(account.name))
    with host.database.begin() as connection:
        secret = Accounts(connection).add(account.limited_to(scope))
        detail = f"{account.name}, {account.role}"
        if scope.is_limited:
            detail += f", {scope.described()}"
        host.audit(actor, f"added a {account.kind}", None, detail, connection)
    return secret


def limit_account(
    host: Installation, actor: str, name: str, scope: Scope, kind: Kind | None = None
) -> Account:
    """Replaces an account's limit, or with an empty one lifts it."""
    scope = _checked(host, scope)
    with host.database.begin() as connection:
        before = Accounts(connection).require(name, kind).scope
        account = Accounts(connection).limit(name, scope, kind)
        detail = f"{account.name}: from “{before.described()}” to “{scope.described()}”"
        host.audit(actor, "changed an account's limit", None, detail, connection)
    return account


def invite(host: Installation, actor: str, name: str) -> str:
    """Returns the ticket of a one-time link, with which the user chooses a new password."""
    with host.database.begin() as connection:
        ticket = Accounts(connection).invite(name)
        host.audit(actor, "invited a user", None, name.strip(), connection)
    return ticket


def invite_first_admin(host: Installation) -> str | None:
    """Returns a ticket for the user `admin`, as long as nobody has a password."""
    with host.database.begin() as connection:
        return Accounts(connection).first_invitation()


def remove_account(host: Installation, actor: str, name: str, kind: Kind | None = None) -> None:
    """Without `kind`, the account may be a user or a key."""
    with host.database.begin() as connection:
        account = Accounts(connection).require(name, kind)
        if account.name.casefold() == actor.casefold():
            raise ServiceError("You cannot remove yourself. Ask another admin.")
        Accounts(connection).remove(account.name)
        host.audit(actor, "removed an account", None, account.name, connection)


def read_audit_log(host: Installation, before_ms: int, limit: int) -> list[dict[str, Any]]:
    with host.database.connect() as connection:
        return audit.newest(connection, before_ms, limit)


def account_of(host: Installation, secret: str, kind: TokenKind) -> Account | None:
    """The account that a key or a session belongs to, while that is valid."""
    with host.database.connect() as connection:
        return Accounts(connection).account_of(secret, kind)


def sign_in(host: Installation, name: str, password: str, address: str) -> Session | None:
    """Returns None if the name or the password is wrong."""
    with host.database.connect() as connection:
        account = Accounts(connection).check_password(name, password)
    if account is None:
        # The log leaves the name out, because people type their password there by mistake.
        host.audit("-", "failed to sign in", None, address)
        return None
    with host.database.begin() as connection:
        return _start_session(host, connection, account, address)


def use_ticket(
    host: Installation, ticket: str, new_password: str | None, address: str
) -> Session | None:
    """Signs in with a one-time link. Returns None if the link is used up or has expired."""
    with host.database.begin() as connection:
        accounts = Accounts(connection)
        account = accounts.use_up(ticket, "entry" if new_password is None else "invitation")
        if account is None:
            return None
        if new_password is not None:
            accounts.set_password(account.name, new_password)
            host.audit(account.name, "chose a password", connection=connection)
        return _start_session(host, connection, account, address)


def sign_out(host: Installation, secret: str) -> None:
    with host.database.begin() as connection:
        Accounts(connection).use_up(secret, "session")


def _checked(host: Installation, scope: Scope) -> Scope:
    """The limit without repeats, and with each department spelt as a roster would store it."""
    sites = tuple(dict.fromkeys(map(tidy, scope.sites)))
    for site in sites:
        host.require_site(site)
    departments = {name.casefold(): name for name in map(tidy, scope.departments)}
    if not all(name and name.isprintable() for name in departments):
        raise UsageError(
            "A department's name is empty or not plain text. Give it as in the roster."
        )
    return Scope(tuple(departments.values()), sites)


def _start_session(
    host: Installation, connection: Transaction, account: Account, address: str
) -> Session:
    secret = Accounts(connection).issue(account.name, "session")
    host.audit(account.name, "signed in", None, address, connection)
    return Session(account, secret)
