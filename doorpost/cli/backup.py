"""`doorpost backup`, `doorpost restore` and `doorpost reset`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from common.errors import UsageError
from doorpost.cli.terminal import actor, note, opened, opened_unchecked

Store = Literal["redis", "database"]


def backup(file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Write all that is stored to one archive. It holds faces, and is not encrypted."""
    from doorpost.actions.backups import back_up

    with opened() as host:
        back_up(host, actor(), file)
        note(f"Wrote {file}, with {host.gallery.count_people()} people.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Replace what is stored here.")] = False,
    only: Annotated[
        Store | None, typer.Option(help="Restore only this store, and keep the other as it is.")
    ] = None,
) -> None:
    """Load a backup into this installation's Redis and database, also if they are damaged."""
    from doorpost.actions import restoring
    from doorpost.stores import damaged_files

    stores = {only} if only else restoring.BOTH
    with opened_unchecked() as host:
        before = damaged_files.folders(host)
        erased = restoring.restore(host, actor(), file, replace=yes, stores=stores)
        note(f"Restored. People: {host.gallery.count_people()}. Erased since the backup: {erased}.")
        _point_to(set(damaged_files.folders(host)) - set(before))


def reset(
    store: Store,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete what it holds.")] = False,
) -> None:
    """Start anew with a store that is damaged or has vanished, if you have no backup."""
    from doorpost.actions import restoring
    from doorpost.stores import damaged_files

    if not yes:
        raise UsageError("This deletes all that the store holds. Add --yes to go ahead.")
    with opened_unchecked() as host:
        before = damaged_files.folders(host)
        restoring.reset(host, actor(), store)
        note("The store starts anew. The events of the last days come back by themselves.")
        _point_to(set(damaged_files.folders(host)) - set(before))


def _point_to(folders: set[Path]) -> None:
    from doorpost.stores.damaged_files import KEPT_DAYS

    for folder in sorted(folders):
        note(f"The damaged files are in {folder}, for {KEPT_DAYS} days.")
