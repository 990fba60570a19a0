"""`doorpost users` and `doorpost keys`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doorpost.cli.terminal import Config, Json, audited, note, opened, print_rows

if TYPE_CHECKING:
    from records.accounts import Kind

users = typer.Typer(no_args_is_help=True, help="People who sign in to the console.")
keys = typer.Typer(no_args_is_help=True, help="Keys for programs that use the API.")

Role = StrEnum("Role", "viewer operator admin")
RoleOption = Annotated[Role, typer.Option()]


@users.command("add")
def add_user(name: str, role: RoleOption = Role.viewer, config: Config = None) -> None:
    """Print a one-time link, with which they choose their password."""
    _add(name, "user", role.value, config)


@keys.command("add")
def add_key(name: str, role: RoleOption = Role.viewer, config: Config = None) -> None:
    """Print a new key. It cannot be shown again."""
    _add(name, "key", role.value, config)


@users.command()
def link(name: str, config: Config = None) -> None:
    """Print a new one-time link, for a password that was forgotten."""
    from records.accounts import Accounts

    with (
        audited(config, "invited a user", detail=name) as host,
        host.database.begin() as connection,
    ):
        print(host.settings.http.invitation(Accounts(connection).invite(name)))


@users.command("list")
@keys.command("list")
def list_accounts(as_json: Json = False, config: Config = None) -> None:
    """All users and keys."""
    from records.accounts import Accounts

    with opened(config) as host, host.database.connect() as connection:
        rows = [asdict(each) for each in Accounts(connection).all()]
    print_rows(rows, as_json, "There are none.")


@users.command()
def remove(name: str, config: Config = None) -> None:
    """They are signed out at once."""
    _remove(name, "user", config)


@keys.command()
def revoke(name: str, config: Config = None) -> None:
    """It stops working at once."""
    _remove(name, "key", config)


def _remove(name: str, kind: "Kind", config: Path | None) -> None:
    from records.accounts import Accounts

    with (
        audited(config, "removed an account", detail=name) as host,
        host.database.begin() as connection,
    ):
        Accounts(connection).remove(name, kind)
    note(f"Removed {name}.")


def _add(name: str, kind: "Kind", role: Any, config: Path | None) -> None:
    from records.accounts import Account, Accounts

    with (
        audited(config, f"added a {kind}", detail=f"{name}, {role}") as host,
        host.database.begin() as connection,
    ):
        secret = Accounts(connection).add(Account(name, kind, role))
    print(secret if kind == "key" else host.settings.http.invitation(secret))
