"""Which hosts serve which sinks. A sink's group goes when the last of them lets go of it.

A group that nobody reads would hold back the trimming of its stream for ever. Hosts may differ in
their settings, though, and one that is stopped still counts on its sinks' events.
Only this module makes and removes those groups, in one transaction with the claims.
"""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redis import Redis
from redis.client import Pipeline

from events.consumer_groups import Position
from events.schema import ATTENDANCE, STREAM
from events.sinks.start_positions import group_start

GROUP_PREFIX = "doorpost-sink-"
CLAIMS = "doorpost:sink-claims"
"""For each claim, the rounds since its host was last heard from."""

BYSTANDERS = "doorpost:sink-claims:bystanders"
"""For each host that has run without a sink, whether another has been seen to serve it since."""

PATIENCE = 5
"""How many renewals a host waits for the others that claim a sink to show that they still run."""

ROUND = "doorpost:sink-claims:round"
ROUND_S = 60
LAPSE_ROUNDS = 30 * 86_400 // ROUND_S
"""A host that is gone for good. Rounds are counted, so no outage or jump of a clock ends it."""

UNKNOWN_HOST = "-"
"""Stands in until a host claims the group, which may be from a backup or an older Doorpost."""

log = logging.getLogger(__name__)


class Subscription(NamedTuple):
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


Records = dict[Subscription, dict[str, int]]
"""One of the two hashes, by sink and host."""


@dataclass
class _Standing:
    """Who serves one sink, and who runs without it."""

    claims: dict[str, int]
    bystanders: dict[str, int]

    def leave(self, host: str) -> None:
        self.claims.pop(host, None)
        self.bystanders.setdefault(host, False)

    def is_interrupted(self, host: str) -> bool:
        """The host has run without the sink, and knows of no other that served it meanwhile."""
        return not self.bystanders.get(host, True)

    def serve(self, host: str) -> None:
        self.claims.pop(UNKNOWN_HOST, None)
        self.claims[host] = 0
        self.bystanders = {each: True for each in self.bystanders if each != host}


@dataclass
class _Plan:
    claims: Records = field(default_factory=dict)
    bystanders: Records = field(default_factory=dict)
    ended: list[Subscription] = field(default_factory=list)
    starts: dict[Subscription, str] = field(default_factory=dict)
    waited: dict[Subscription, int] = field(default_factory=dict)


class Claims:
    """One host's side."""

    def __init__(self, redis: Redis, host: str) -> None:
        self._redis, self._host = redis, host
        self._waited: dict[Subscription, int] = {}

    def renew(
        self, served: Mapping[Subscription, Position], missed: Collection[Subscription]
    ) -> set[Subscription]:
        """Withdraws the host's other claims. Returns the sinks whose group is ready to be read.

        `missed` are those that the host has run without, perhaps before Redis learnt of it.
        """
        aged = int(bool(self._redis.set(ROUND, 1, nx=True, ex=ROUND_S)))

        plan = _Plan()

        def settle(pipe: Pipeline) -> None:
            nonlocal plan
            claims, bystanders = _load(pipe, CLAIMS), _load(pipe, BYSTANDERS)
            plan, groups = _Plan(), _groups(pipe)
            for outlet in groups | served.keys():
                rounds = {host: n + aged for host, n in claims.get(outlet, {}).items()}
                rounds = rounds or ({UNKNOWN_HOST: 0} if outlet in groups else {})
                standing = _Standing(
                    {host: n for host, n in rounds.items() if n < LAPSE_ROUNDS},
                    dict(bystanders.get(outlet, {})),
                )
                if outlet in missed or outlet not in served:
                    standing.leave(self._host)
                if outlet in missed and outlet not in served:
                    standing.claims.pop(UNKNOWN_HOST, None)  # it stood in for this host
                anew = standing.is_interrupted(self._host)
                if outlet in served and anew and self._must_wait(pipe, outlet, standing):
                    plan.waited[outlet] = self._waited.get(outlet, 0) + 1
                elif outlet in served:
                    standing.serve(self._host)
                    if anew or outlet not in groups:
                        plan.starts[outlet] = group_start(pipe, outlet.stream, served[outlet])
                if outlet in groups and (outlet in plan.starts or not standing.claims):
                    plan.ended.append(outlet)
                if standing.claims:
                    plan.claims[outlet] = standing.claims
                    plan.bystanders[outlet] = standing.bystanders
            pipe.multi()
            _store(pipe, CLAIMS, claims, plan.claims)
            _store(pipe, BYSTANDERS, bystanders, plan.bystanders)
            for outlet in plan.ended:
                pipe.xgroup_destroy(outlet.stream, outlet.group)
            for outlet, start in plan.starts.items():
                pipe.xgroup_create(outlet.stream, outlet.group, start, mkstream=True)

        self._redis.transaction(settle, CLAIMS, BYSTANDERS)
        for outlet in plan.ended:
            log.info("No host went on serving %s, so its old group is removed.", outlet.name)
        self._waited = plan.waited
        return served.keys() - self._waited.keys()

    def _must_wait(self, redis: Redis, outlet: Subscription, standing: _Standing) -> bool:
        """Another host may still run. One of an older Doorpost shows that only by its turn."""
        patient = self._waited.get(outlet, 0) < PATIENCE
        return bool(standing.claims and (patient or redis.exists(outlet.turn)))


def _load(redis: Redis, key: str) -> Records:
    stored: Any = redis.hgetall(key)
    records: Records = {}
    for label, number in stored.items():
        host, stream, name = label.decode().split(" ", 2)
        records.setdefault(Subscription(stream, name), {})[host] = int(number)
    return records


def _store(pipe: Pipeline, key: str, before: Records, after: Records) -> None:
    old, new = (
        {" ".join((host, *outlet)): n for outlet in each for host, n in each[outlet].items()}
        for each in (before, after)
    )
    for label in old.keys() - new.keys():
        pipe.hdel(key, label)
    for label, number in new.items() - old.items():
        pipe.hset(key, label, int(number))


def _groups(redis: Redis) -> set[Subscription]:
    names = (
        (stream, group["name"].decode(errors="replace"))
        for stream in (STREAM, ATTENDANCE)
        if redis.exists(stream)
        for group in redis.xinfo_groups(stream)
    )
    return {
        Subscription(stream, name.removeprefix(GROUP_PREFIX))
        for stream, name in names
        if name.startswith(GROUP_PREFIX)
    }
