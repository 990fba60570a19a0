"""`doorpost users` and `doorpost keys`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from common.errors import UsageError
from doorpost.cli.terminal import Json, actor, note, opened, print_rows
from records.scope import Scope

if TYPE_CHECKING:
    from records.accounts import Kind

users = typer.Typer(no_args_is_help=True, help="People who sign in to the console.")
keys = typer.Typer(no_args_is_help=True, help="Keys for programs that use the API.")

UserRole = Literal["viewer", "operator", "admin"]
KeyRole = Literal["viewer", "operator", "admin", "punch"]
Departments = Annotated[
    list[str] | None, typer.Option("--department", help="Only its people. Repeat it for more.")
]
Sites = Annotated[
    list[str] | None,
    typer.Option("--site", help="Only its people and cameras. Repeat it for more."),
]
Everyone = Annotated[bool, typer.Option("--everyone", help="Lift the limit.")]


@users.command("add")
def add_user(
    name: str, role: UserRole = "viewer", departments: Departments = None, sites: Sites = None
) -> None:
    """Print a one-time link, with which they choose their password."""
    _add(name, "user", role, _scope(departments, sites))


@keys.command("add")
def add_key(
    name: str, role: KeyRole = "viewer", departments: Departments = None, sites: Sites = None
) -> None:
    """Print a new key. It cannot be shown again."""
    _add(name, "key", role, _scope(departments, sites))


@users.command("limit")
def limit_user(
    name: str, departments: Departments = None, sites: Sites = None, everyone: Everyone = False
) -> None:
    """Replace the departments and sites that a user may see. It holds at once."""
    _limit(name, "user", _scope(departments, sites), everyone)


@keys.command("limit")
def limit_key(
    name: str, departments: Departments = None, sites: Sites = None, everyone: Everyone = False
) -> None:
    """Replace the departments and sites that a key may see. It holds at once."""
    _limit(name, "key", _scope(departments, sites), everyone)


@users.command()
def link(name: str) -> None:
    """Print a new one-time link, for a password that was forgotten."""
    from doorpost.actions import accounts

    with opened() as host:
        print(host.settings.http.invitation(accounts.invite(host, actor(), name)))


@users.command("list")
@keys.command("list")
def list_accounts(as_json: Json = False) -> None:
    """List all users and keys."""
    from doorpost.actions import accounts

    with opened() as host:
        rows = [asdict(each) for each in accounts.list_accounts(host)]
    print_rows(rows, as_json, "There are none.")


@users.command()
def remove(name: str) -> None:
    """Remove a user. They are signed out at once."""
    _remove(name, "user")


@keys.command()
def revoke(name: str) -> None:
    """Remove a key. It stops working at once."""
    _remove(name, "key")


def _remove(name: str, kind: "Kind") -> None:
    from doorpost.actions import accounts

    with opened() as host:
        accounts.remove_account(host, actor(), name, kind)
    note(f"Removed {name}.")


def _scope(departments: list[str] | None, sites: list[str] | None) -> Scope:
    return Scope(tuple(departments or ()), tuple(sites or ()))


def _limit(name: str, kind: "Kind", scope: Scope, everyone: bool) -> None:
    from doorpost.actions import accounts

    if scope.is_limited == everyone:
        raise UsageError("Give --department or --site, or else --everyone to lift the limit.")
    with opened() as host:
        account = accounts.limit_account(host, actor(), name, scope, kind)
    note(f"{account.name} now has access to {account.scope.described()}.")


def _add(name: str, kind: "Kind", role: KeyRole, scope: Scope) -> None:
    from doorpost.actions import accounts
    from records.accounts import Account

    with opened() as host:
        secret = accounts.add_account(host, actor(), Account(name, kind, role).limited_to(scope))
    print(secret if kind == "key" else host.settings.http.invitation(secret))
