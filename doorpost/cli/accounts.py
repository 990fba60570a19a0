"""`doorpost users` and `doorpost keys`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Literal

import typer

from doorpost.cli.terminal import Json, actor, note, opened, print_rows

if TYPE_CHECKING:
    from records.accounts import Kind

users = typer.Typer(no_args_is_help=True, help="People who sign in to the console.")
keys = typer.Typer(no_args_is_help=True, help="Keys for programs that use the API.")

Role = Literal["viewer", "operator", "admin"]


@users.command("add")
def add_user(name: str, role: Role = "viewer") -> None:
    """Print a one-time link, with which they choose their password."""
    _add(name, "user", role)


@keys.command("add")
def add_key(name: str, role: Role = "viewer") -> None:
    """Print a new key. It cannot be shown again."""
    _add(name, "key", role)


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


def _add(name: str, kind: "Kind", role: Role) -> None:
    from doorpost.actions import accounts
    from records.accounts import Account

    with opened() as host:
        secret = accounts.add_account(host, actor(), Account(name, kind, role))
    print(secret if kind == "key" else host.settings.http.invitation(secret))
