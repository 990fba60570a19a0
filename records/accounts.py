"""The users and API keys that may use the API and the console. Secrets are stored as hashes."""

import hashlib
import json
import re
import secrets
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, Literal

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection

from common.times import HOUR_MS, now_ms
from records.database.tables import accounts, tokens
from records.errors import RecordsError
from records.scope import Scope

Role = Literal["viewer", "operator", "admin", "punch"]
INCLUDED_ROLES: dict[Role, tuple[Role, ...]] = {
    "operator": ("viewer",),
    "admin": ("viewer", "operator"),
}
Kind = Literal["user", "key"]
TokenKind = Literal["key", "session", "invitation", "entry"]
"""An `invitation` lets a user set their password once. An `entry` signs them in once."""

NAME = r"^[\w][\w.@ -]{0,63}$"
MIN_PASSWORD_CHARS = 10
LIFETIMES_MS: dict[TokenKind, int] = {
    "key": 2**60,
    "session": 12 * HOUR_MS,
    "invitation": 24 * HOUR_MS,
    "entry": HOUR_MS,
}


@dataclass(frozen=True)
class Account:
    """A user, or an API key."""

    name: str
    kind: Kind
    role: Role
    departments: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()

    @property
    def scope(self) -> Scope:
        return Scope(self.departments, self.sites)

    def limited_to(self, scope: Scope) -> "Account":
        return replace(self, departments=scope.departments, sites=scope.sites)

    def may(self, role: Role) -> bool:
        """Whether the account has this role, or a higher one."""
        return role == self.role or role in INCLUDED_ROLES.get(self.role, ())


@dataclass(frozen=True)
class Accounts:
    """Reads and changes accounts and their tokens, in the caller's transaction."""

    connection: Connection

    def all(self) -> list[Account]:
        rows = self.connection.execute(accounts.select().order_by(accounts.c.name))
        return [_account(row) for row in rows]

    def require(self, name: str, kind: Kind | None = None) -> Account:
        return _account(self._required(name, kind))

    def add(self, account: Account) -> str:
        """Creates the account. Returns the secret of a key, or the invitation of a user."""
        if not re.fullmatch(NAME, account.name):
            raise RecordsError("A name is up to 64 letters, digits, spaces, '.', '@', '_' and '-'.")
        if self._row(account.name):
            raise RecordsError(f"The name {account.name} is taken. Choose another.")
        if (account.kind, account.role) == ("user", "punch"):
            raise RecordsError("The role punch is for a device. Add a key, or choose another role.")
        self.connection.execute(accounts.insert(), _row_of(account))
        return self.issue(account.name, "key" if account.kind == "key" else "invitation")

    def limit(self, name: str, scope: Scope, kind: Kind | None = None) -> Account:
        """Replaces the account's limit. If `kind` is given, it must be of that kind."""
        row = self._required(name, kind)
        account = _account(row).limited_to(scope)
        self.connection.execute(accounts.update().where(accounts.c.id == row.id), _row_of(account))
        return account

    def remove(self, name: str, kind: Kind | None = None) -> None:
        """Deletes the account and its tokens. If `kind` is given, it must be of that kind."""
        row = self._required(name, kind)
        self.connection.execute(tokens.delete().where(tokens.c.account == row.id))
        self.connection.execute(accounts.delete().where(accounts.c.id == row.id))

    def invite(self, name: str) -> str:
        """A new invitation, as for a forgotten password. Earlier ones stop working."""
        row = self._required(name, "user")
        self.connection.execute(
            tokens.delete().where(tokens.c.account == row.id, tokens.c.kind == "invitation")
        )
        return self.issue(row.name, "invitation")

    def first_invitation(self) -> str | None:
        """An invitation for the user `admin`, or None once anyone has a password."""
        if self.connection.execute(
            accounts.select().where(accounts.c.password.is_not(None))
        ).first():
            return None
        if (row := self._row("admin")) is None:
            return self.add(Account("admin", "user", "admin"))
        return self.invite("admin") if row.kind == "user" else None

    def issue(self, name: str, kind: TokenKind) -> str:
        """Creates a token for the account, and returns its secret."""
        secret = f"dp_{secrets.token_urlsafe(32)}"
        row = {"id": _digest(secret), "account": name.casefold(), "kind": kind}
        self.connection.execute(
            tokens.insert(), row | {"expires_ms": now_ms() + LIFETIMES_MS[kind]}
        )
        return secret

    def account_of(self, secret: str, kind: TokenKind) -> Account | None:
        """The account that a token belongs to, or None if it is unknown or has expired."""
        query = accounts.select().join(tokens, tokens.c.account == accounts.c.id)
        valid = (
            tokens.c.id == _digest(secret),
            tokens.c.kind == kind,
            tokens.c.expires_ms > now_ms(),
        )
        row = self.connection.execute(query.where(*valid)).first()
        return _account(row) if row else None

    def use_up(self, secret: str, kind: TokenKind) -> Account | None:
        """Uses up a token. If two callers race with one secret, only one gets the account."""
        account = self.account_of(secret, kind)
        spent = tokens.delete().where(tokens.c.id == _digest(secret), tokens.c.kind == kind)
        return account if self.connection.execute(spent).rowcount else None

    def set_password(self, name: str, password: str) -> None:
        """Sets the password, and ends the user's sessions and invitations."""
        if len(password) < MIN_PASSWORD_CHARS:
            raise RecordsError(f"A password needs {MIN_PASSWORD_CHARS} characters or more.")
        hashed = PasswordHasher().hash(password)
        self.connection.execute(
            accounts.update().where(accounts.c.id == name.casefold()), {"password": hashed}
        )
        self.connection.execute(tokens.delete().where(tokens.c.account == name.casefold()))

    def check_password(self, name: str, password: str) -> Account | None:
        """The account, if the password is right. An unknown name takes just as long to refuse."""
        row = self._row(name)
        try:
            PasswordHasher().verify((row and row.password) or _dummy_hash(), password)
        except VerificationError:
            return None
        return _account(row)

    def _required(self, name: str, kind: Kind | None) -> Any:
        if (row := self._row(name)) is None:
            raise RecordsError(f"There is no {kind or 'user or key'} {name!r}.")
        if kind not in (None, row.kind):
            raise RecordsError(f"There is no {kind} {name!r}. That is the name of a {row.kind}.")
        return row

    def _row(self, name: str) -> Any:
        """Ignores spaces around the name, unless an account was stored with just those."""
        spellings = accounts.c.id.in_([name.casefold(), name.strip().casefold()])
        query = accounts.select().where(spellings).order_by(accounts.c.id != name.casefold())
        return self.connection.execute(query).first()


def _account(row: Any) -> Account:
    limit = json.loads(row.scope or "{}")
    departments, sites = tuple(limit.get("departments", ())), tuple(limit.get("sites", ()))
    return Account(row.name, row.kind, row.role, departments, sites)


def _row_of(account: Account) -> dict[str, str | None]:
    if account.role == "admin" and account.scope.is_limited:
        raise RecordsError(
            "An admin cannot be limited, since they could lift the limit. Choose the role operator."
        )
    return {
        "id": account.name.casefold(),
        "name": account.name,
        "kind": account.kind,
        "role": account.role,
        "scope": json.dumps(asdict(account.scope)) if account.scope.is_limited else None,
    }


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@cache
def _dummy_hash() -> str:
    return PasswordHasher().hash(secrets.token_hex())
