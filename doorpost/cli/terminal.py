"""What the commands share: options, and ways to print. Users' text is never taken as markup."""

import getpass
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.cells import cell_len
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

if TYPE_CHECKING:
    from doorpost.installation import Installation
    from doorpost.settings import Settings

LOG_PROGRESS_S = 5

Item = TypeVar("Item")
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def read_settings() -> "Settings":
    """From the file that `--config` or DOORPOST_CONFIG names, or else from ./doorpost.toml."""
    from doorpost.settings import load_settings

    path = os.environ.get("DOORPOST_CONFIG")
    return load_settings(Path(path) if path else None)


def opened_unchecked() -> "AbstractContextManager[Installation]":
    """For the commands that must work on damaged stores. It does not wait for Redis."""
    from doorpost.installation import Installation

    return Installation(read_settings()).opened(wait=False)


@contextmanager
def opened(*, with_imports: bool = True) -> "Iterator[Installation]":
    """The installation, with Redis answering and no restore half done."""
    from doorpost.actions.unfinished import prepare_stores

    with opened_unchecked() as host:
        host.await_redis()
        for remark in prepare_stores(host, with_imports=with_imports):
            note(remark)
        try:
            yield host
        finally:
            host.update_gallery_marker()


def actor() -> str:
    """Who runs the command, for the audit log."""
    return f"{getpass.getuser()} (command line)"


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(record: Any) -> None:
    print(json.dumps(record), flush=True)


def printable(text: str) -> str:
    """Escapes what a terminal cannot show. A file name may hold control codes or raw bytes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_pages(headings, [[*rows]])


def print_pages(
    headings: Sequence[str],
    pages: Iterable[Sequence[Sequence[object]]],
    shown: Sequence[str] | None = None,
) -> None:
    """A table whose pages are read twice. `shown` picks columns by their headings."""

    def text_of(cell: object) -> str:
        return "-" if cell is None else printable(str(cell))

    widths = [cell_len(text_of(each)) for each in headings]
    for page in pages:
        for n, cells in enumerate(map(set, zip(*page, strict=True))):
            widths[n] = max(widths[n], *(cell_len(text_of(cell)) for cell in cells))
    picked = range(len(headings)) if shown is None else [*map(headings.index, shown)]
    for page in filter(None, chain([[headings]], pages)):
        columns, padded_columns = [*zip(*page, strict=True)], []
        for n in picked:
            texts = {cell: text_of(cell) for cell in set(columns[n])}
            padded = {c: text + " " * (widths[n] - cell_len(text)) for c, text in texts.items()}
            padded_columns.append([padded[cell] for cell in columns[n]])
        print("\n".join("  ".join(row).rstrip() for row in zip(*padded_columns, strict=True)))


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool, if_none: str = "") -> None:
    def cell(value: object) -> object:
        return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value

    if not rows:
        note(if_none)
    elif as_json:
        for row in rows:
            print_json(row)
    else:
        print_table(list(rows[0]), ([*map(cell, row.values())] for row in rows))


def progress_bar(description: str, total: float | None) -> Progress:
    """A bar on stderr, if that is a terminal. Results printed meanwhile stay on stdout."""
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
    bar.add_task(description, total=total)
    return bar


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function of (what, done, total), which draws a bar, or now and then logs a line."""
    logged_s = time.monotonic()

    def show(description: str, done: int, total: int) -> None:
        nonlocal logged_s
        bar.update(bar.task_ids[0], description=description, completed=done, total=total)
        if bar.disable and time.monotonic() - logged_s >= LOG_PROGRESS_S:
            logged_s = time.monotonic()
            note(f"{description}: {done} of {total}")

    with progress_bar("", None) as bar:
        yield show


def tracked(items: Sequence[Item], description: str) -> Iterator[Item]:
    with progress() as show:
        for done, item in enumerate(items, 1):
            yield item
            show(description, done, len(items))
