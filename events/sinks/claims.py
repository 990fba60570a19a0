"""Which hosts serve which sinks. A sink's group goes when the last of them lets go of it.

A group that nobody reads would hold back the trimming of its stream for ever. Hosts may differ in
their settings, though, and one that is stopped still counts on its sinks' events.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from redis import Redis
from redis.client import Pipeline

from events.schema import ATTENDANCE, STREAM

GROUP_PREFIX = "doorpost-sink-"
CLAIMS = "doorpost:sink-claims"
"""For each claim, the rounds since its host was last heard from."""

ROUND = "doorpost:sink-claims:round"
ROUND_S = 60
LAPSE_ROUNDS = 30 * 86_400 // ROUND_S
"""A host that is gone for good. Rounds are counted, so no outage or jump of a clock ends it."""

UNKNOWN_HOST = "-"
"""Stands in until a host claims the group, which may be from a backup or an older Doorpost."""


class Outlet(NamedTuple):
    """One sink on one stream."""

    stream: str
    name: str

    @property
    def group(self) -> str:
        return GROUP_PREFIX + self.name

    @property
    def turn(self) -> str:
        """The key that a host holds while it delivers."""
        return f"doorpost:sink-turn:{self.name}" + self.stream.replace(STREAM, "")


def claim(redis: Redis, host: str, served: Mapping[Outlet, bool]) -> list[Outlet]:
    """Renews the host's claims and withdraws its others. Returns those whose group it removed.

    `served` is False for a sink that the host has dropped, perhaps before Redis learnt of it.
    """
    outlets = {outlet for outlet in served if served[outlet]}
    aged = int(bool(redis.set(ROUND, 1, nx=True, ex=ROUND_S)))

    unserved: list[Outlet] = []

    def settle(pipe: Pipeline) -> None:
        stored: Any = pipe.hgetall(CLAIMS)
        claims: dict[Outlet, dict[str, int]] = {}
        for field, rounds in stored.items():
            holder, stream, name = field.decode().split(" ", 2)
            claims.setdefault(Outlet(stream, name), {})[holder] = int(rounds) + aged
        kept: dict[bytes, int] = {}
        unserved.clear()
        for outlet in _groups(pipe) | outlets:
            before = claims.get(outlet, {UNKNOWN_HOST: 0})
            own = (host, UNKNOWN_HOST) if outlet in served else (host,)
            after = {each: n for each, n in before.items() if each not in own and n < LAPSE_ROUNDS}
            after |= {host: 0} if outlet in outlets else {}
            if not after:
                pipe.watch(outlet.turn)  # type: ignore[no-untyped-call]
                # A reader that is still at work would make its group again.
                after = before if pipe.exists(outlet.turn) else {}
            if not after:
                unserved.append(outlet)
            kept |= {" ".join((holder, *outlet)).encode(): n for holder, n in after.items()}
        pipe.multi()
        for field in stored.keys() - kept.keys():
            pipe.hdel(CLAIMS, field)
        for field, rounds in kept.items():
            if stored.get(field) != b"%d" % rounds:
                pipe.hset(CLAIMS, field, rounds)
        for outlet in unserved:
            pipe.xgroup_destroy(outlet.stream, outlet.group)

    redis.transaction(settle, CLAIMS)
    return unserved


def _groups(redis: Redis) -> set[Outlet]:
    names = (
        (stream, group["name"].decode(errors="replace"))
        for stream in (STREAM, ATTENDANCE)
        if redis.exists(stream)
        for group in redis.xinfo_groups(stream)
    )
    return {
        Outlet(stream, name.removeprefix(GROUP_PREFIX))
        for stream, name in names
        if name.startswith(GROUP_PREFIX)
    }
