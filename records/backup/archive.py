"""The backup file: all of Redis and SQL as a zip of JSON Lines, which suits any server."""

import base64
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from redis import Redis
from sqlalchemy import Column, Connection, Date, MetaData, Table, inspect

from events.consumer_groups import oldest_unread_ms
from events.history import PAGE, pages
from events.publishing.publisher import POSITIONS
from events.schema import STREAM
from events.tombstones import Tombstone, Tombstones
from gallery.errors import DamagedGalleryError
from gallery.head import Version
from gallery.store import HEAD, LOG
from records.database import tables
from records.database.backend import REVISION, drop_tables, insert_new, migrate
from records.errors import RecordsError

FORMAT = 1
MANIFEST = "manifest.json"
REDIS = "redis.jsonl"
TRANSIENT_KEYS = (
    "doorpost:workers",
    "doorpost:leases",
    "doorpost:sink-turn",
    "doorpost:erased",
    "doorpost:swap",
    "doorpost:alarm",
    "doorpost:restore",
    "doorpost:unfinished",
    "doorpost:camera-keys",
    LOG,
)
"""Prefixes of keys that are left out: processes recreate them, and SQL holds the tombstones.
Without the camera keys, a backup gives away no camera's password."""

COPY_ORDER = {POSITIONS: -1, STREAM: 1, HEAD: 2}
"""The positions are copied before the stream, since workers replay only what lies past them.
An event that is published in between is thus repeated after a restore, and never lost."""

ITEMS_PER_COMMAND = 200
Line = list[Any]
"""A Redis command with its arguments."""


def write(file: IO[bytes], redis: Redis, connection: Connection, made_ms: int) -> bool:
    """Writes a backup. Returns False if the gallery changed meanwhile, which spoils the copy."""
    head, counts = redis.get(HEAD), {}
    members: dict[str, Iterable[Any]] = {REDIS: _redis_lines(redis)}
    members |= {
        f"{table.name}.jsonl": _rows(connection, table)
        for table in tables.metadata.sorted_tables
        if table is not tables.pending
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, lines in members.items():
            counts[name] = 0
            with archive.open(name, "w", force_zip64=True) as member:
                for line in lines:
                    member.write(json.dumps(line, default=_encoded).encode() + b"\n")
                    counts[name] += 1
            if name == REDIS and redis.get(HEAD) != head:
                return False
        manifest = {"format": FORMAT, "revision": REVISION, "made_ms": made_ms, "lines": counts}
        archive.writestr(MANIFEST, json.dumps(manifest))
    return True


class Archive:
    """A backup that is open for restoring."""

    def __init__(self, path: Path) -> None:
        """Reads the whole file, so that a damaged one is refused before anything changes."""
        try:
            self._zip = zipfile.ZipFile(path)
            manifest = json.loads(self._zip.read(MANIFEST))
            if manifest["format"] > FORMAT or int(manifest["revision"]) > int(REVISION):
                raise RecordsError(f"{path} was made by a newer Doorpost. Upgrade Doorpost.")
            self.made_ms: int = manifest["made_ms"]
            self._revision: str = manifest["revision"]
            self._counts: dict[str, int] = manifest["lines"]
            is_intact = REDIS in self._counts and all(
                sum(1 for _ in self._lines(name)) == count for name, count in self._counts.items()
            )
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            LookupError,
            TypeError,
            ValueError,
            NotImplementedError,
            RuntimeError,
            AttributeError,
            DamagedGalleryError,
        ):
            is_intact = False
        if not is_intact:
            raise RecordsError(f"{path} is damaged, or is no Doorpost backup. Nothing was changed.")

    def tombstones(self) -> Tombstones:
        return Tombstones(Tombstone(**row) for row in self._lines("tombstones.jsonl"))

    def replace_tables(self, connection: Connection) -> None:
        """Recreates the tables at the backup's revision, fills them, and then migrates them."""
        drop_tables(connection)
        migrate(connection, self._revision)
        for table in _stored_tables(connection):
            if f"{table.name}.jsonl" not in self._counts:
                continue
            connection.execute(table.delete())
            dates = [column.name for column in table.c if isinstance(column.type, Date)]
            for rows in batched(self._lines(f"{table.name}.jsonl"), 5000):
                for row in rows:
                    row |= {name: date.fromisoformat(row[name]) for name in dates if row[name]}
                insert_new(connection, table, rows)
        migrate(connection, "head")

    def commands(self) -> Iterator[Line]:
        """The Redis commands that write the backup's keys."""
        return ([*map(_decoded, line)] for line in self._lines(REDIS))

    def close(self) -> None:
        self._zip.close()

    def _lines(self, name: str) -> Iterator[Any]:
        if name not in self._counts:
            return
        with self._zip.open(name) as member:
            for line in map(json.loads, member):
                if name == REDIS and not _is_allowed(line):
                    raise ValueError
                if name == REDIS and line[:2] == ["SET", HEAD]:
                    Version.of(_decoded(line[2]))  # refuses a newer gallery
                yield line


def _stored_tables(connection: Connection) -> list[Table]:
    """With only their columns. Reflecting an index of expressions would print a warning."""
    return [
        Table(name, MetaData(), *(Column(each["name"], each["type"]) for each in columns))
        for (_, name), columns in inspect(connection).get_multi_columns().items()
    ]


def _rows(connection: Connection, table: Table) -> Iterator[dict[str, Any]]:
    yield from map(
        dict, connection.execute(table.select().execution_options(yield_per=5000)).mappings()
    )


def stored_keys(redis: Redis) -> set[bytes]:
    """The Redis keys that a backup holds, and that a restore replaces."""
    transient = tuple(map(str.encode, TRANSIENT_KEYS))
    return {
        key for key in redis.scan_iter("doorpost:*", count=PAGE) if not key.startswith(transient)
    }


def _redis_lines(redis: Redis) -> Iterator[Line]:
    """Each line is a command that writes part of a key."""
    # A garbled name decodes to that of a key that does not exist, and so is skipped.
    names = (key.decode(errors="replace") for key in stored_keys(redis))
    for key in sorted(names, key=lambda key: COPY_ORDER.get(key, 0)):
        kind: Any = redis.type(key)
        if kind == b"string" and (value := redis.get(key)) is not None:
            yield ["SET", key, value]
        elif kind == b"hash":
            yield from _batched_commands("HSET", key, redis.hscan_iter(key, count=PAGE))
        elif kind == b"set":
            yield from _batched_commands(
                "SADD", key, ([member] for member in redis.sscan_iter(key))
            )
        elif kind == b"zset":
            yield from _batched_commands(
                "ZADD", key, (pair[::-1] for pair in redis.zscan_iter(key))
            )
        elif kind == b"list":
            yield from (["RPUSH", key, redis.lindex(key, n)] for n in range(redis.llen(key)))
        elif kind == b"stream":
            yield from _stream_lines(redis, key)
        if (expires_ms := redis.pexpiretime(key)) > 0:
            yield ["PEXPIREAT", key, expires_ms]


def _stream_lines(redis: Redis, key: str) -> Iterator[Line]:
    unread = oldest_unread_ms(redis, key)
    ends = {
        group["name"].decode(errors="replace"): group["last-delivered-id"]
        for group in redis.xinfo_groups(key)
    }
    for entry_id, fields in chain.from_iterable(pages(redis, key)):
        yield ["XADD", key, entry_id, *chain.from_iterable(fields.items())]
    for name, unread_ms in unread.items():
        start = ends[name] if unread_ms is None else f"{unread_ms - 1}-{2**64 - 1}"
        yield ["XGROUP", "CREATE", key, name, start, "MKSTREAM"]


def _batched_commands(command: str, key: str, items: Iterable[Iterable[Any]]) -> Iterator[Line]:
    for batch in batched(items, ITEMS_PER_COMMAND):
        yield [command, key, *chain.from_iterable(batch)]


def batched(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def key_index(line: Line) -> int:
    """Which word of a command is its key."""
    return 2 if line[0] == "XGROUP" else 1


def _is_allowed(line: Line) -> bool:
    """Whether a command only writes one of our own keys. An archive may do nothing else."""
    command, key = " ".join(line[: key_index(line)]), line[key_index(line)]
    writes = ("SET", "HSET", "SADD", "ZADD", "RPUSH", "XADD", "PEXPIREAT", "XGROUP CREATE")
    return command in writes and isinstance(key, str) and key.startswith("doorpost:")


def _encoded(value: bytes | date) -> Any:
    if isinstance(value, bytes):
        return {"base64": base64.b64encode(value).decode()}
    return value.isoformat()


def _decoded(word: Any) -> Any:
    return base64.b64decode(word["base64"]) if isinstance(word, dict) else word
