"""How hosts agree on when a sink's consumer group is created, and when it is removed.

Each sink reads its stream through a consumer group of its own. A group that nobody reads would
keep the stream from being trimmed, so it must go when its sink leaves the settings. But hosts may
have different settings, and a host that is only stopped still wants its events. Hence:

1. A host *claims* each sink in its settings, and renews its claims every second (`claim_renewal`).
   It withdraws a claim when it runs without that sink, but not when it stops.
2. A group is removed with its last claim. The claim of a host that never returns lapses after
   30 days.
3. A new group starts where the stream was when the host added the sink (`start_positions`). The
   host keeps that position on its disk (`state_file`), since Redis may be down at that moment, or
   be emptied later.
4. A sink that is removed and added again must not get the events from in between, unless another
   host served it all along. So a host that runs without a sink is noted as its *bystander*, and
   each host that renews a claim confirms these notes. A bystander that adds the sink keeps the
   group if its note is confirmed. If not, it gives the hosts that still hold a claim a few seconds
   to confirm it, and then replaces the group.

Only `Claims.renew` creates and removes these groups, in one transaction with the claims.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from redis import Redis
from redis.client import Pipeline

from common.times import DAY_S
from events.consumer_groups import Position
from events.schema import ATTENDANCE, STREAM
from events.sinks.start_positions import group_start

GROUP_PREFIX = "doorpost-sink-"
CLAIMS = "doorpost:sink-claims"
"""A hash from "HOST STREAM SINK" to the number of rounds since that claim was renewed."""

BYSTANDERS = "doorpost:sink-claims:bystanders"
"""A hash from "HOST STREAM SINK" to 1 if another host has served the sink since, or else 0."""

MAX_WAITS = 5
"""For how many of its own renewals a returning bystander waits for another host to confirm."""

ROUND = "doorpost:sink-claims:round"
"""This key expires after each round. The host that sets it again ages all claims by one."""

ROUND_S = 60
LAPSE_ROUNDS = 30 * DAY_S // ROUND_S
"""Age is counted in rounds, so that neither an outage nor a jump of a clock makes a claim lapse."""

UNKNOWN_HOST = "-"
"""Claims a group that is found without a claim, as after a restore or an upgrade."""

log = logging.getLogger(__name__)


class Subscription(NamedTuple):
    """One sink on one stream."""

    stream: str
    name: str

    @property
    def group(self) -> str:
        return GROUP_PREFIX + self.name

    @property
    def lock_key(self) -> str:
        """The key of the lock that a host holds while it delivers."""
        return f"doorpost:sink-turn:{self.name}" + self.stream.replace(STREAM, "")


_Hash = Mapping[Subscription, dict[str, int]]
"""The content of `CLAIMS` or `BYSTANDERS`, by subscription and then by host."""


@dataclass
class _Hosts:
    """One subscription's entries in `CLAIMS` and `BYSTANDERS`, by host."""

    claims: dict[str, int]
    bystanders: dict[str, int]

    def age(self, rounds: int) -> None:
        aged = {host: age + rounds for host, age in self.claims.items()}
        self.claims = {host: age for host, age in aged.items() if age < LAPSE_ROUNDS}

    def claim(self, host: str) -> None:
        self.claims.pop(UNKNOWN_HOST, None)
        self.claims[host] = 0
        self.bystanders = {other: 1 for other in self.bystanders if other != host}

    def withdraw(self, host: str) -> None:
        self.claims.pop(host, None)
        self.bystanders.setdefault(host, 0)

    def is_unconfirmed_bystander(self, host: str) -> bool:
        return self.bystanders.get(host) == 0


class Claims:
    """One host's claims in Redis."""

    def __init__(self, redis: Redis, host: str) -> None:
        self._redis, self._host = redis, host
        self._waits: dict[Subscription, int] = {}

    def renew(
        self, served: Mapping[Subscription, Position], missed: Collection[Subscription]
    ) -> set[Subscription]:
        """Claims `served`, withdraws all other claims, and returns those whose group can be read.

        `served` gives the position at which a new group would start. `missed` are the
        subscriptions that the host has run without since Redis last heard from it.
        """
        rounds = 1 if self._redis.set(ROUND, 1, nx=True, ex=ROUND_S) else 0
        update: Any = partial(self._update, served=served, missed=missed, rounds=rounds)
        result: Any = self._redis.transaction(update, CLAIMS, BYSTANDERS, value_from_callable=True)
        removed, waiting = result
        for each in removed:
            log.info("No host went on serving %s, so its old group is removed.", each.name)
        self._waits = {each: self._waits.get(each, 0) + 1 for each in waiting}
        return served.keys() - self._waits.keys()

    def _update(
        self,
        pipe: Pipeline,
        served: Mapping[Subscription, Position],
        missed: Collection[Subscription],
        rounds: int,
    ) -> tuple[set[Subscription], set[Subscription]]:
        """One try at the transaction. Returns the groups that it removes, and those that wait."""
        claims, bystanders, groups = _load(pipe, CLAIMS), _load(pipe, BYSTANDERS), _groups(pipe)
        claimed: dict[Subscription, _Hosts] = {}
        starts, waiting = {}, set()
        for each in groups | served.keys():
            hosts = _Hosts(dict(claims[each]), dict(bystanders[each]))
            hosts.age(rounds)
            if each in groups and not claims[each]:
                hosts.claims[UNKNOWN_HOST] = 0
            if each in missed or each not in served:
                hosts.withdraw(self._host)

            if each in served:
                was_interrupted = hosts.is_unconfirmed_bystander(self._host)
                if was_interrupted and hosts.claims and self._may_be_served(pipe, each):
                    waiting.add(each)
                else:
                    hosts.claim(self._host)
                    if was_interrupted or each not in groups:
                        starts[each] = group_start(pipe, each.stream, served[each])
            elif each in missed:
                hosts.claims.pop(UNKNOWN_HOST, None)  # we had this sink, so that claim was ours
            if hosts.claims:
                claimed[each] = hosts
        removed = {each for each in groups if each in starts or each not in claimed}

        pipe.multi()
        _store(pipe, CLAIMS, claims, {each: claimed[each].claims for each in claimed})
        _store(pipe, BYSTANDERS, bystanders, {each: claimed[each].bystanders for each in claimed})
        for each in removed:
            pipe.xgroup_destroy(each.stream, each.group)
        for each, start in starts.items():
            pipe.xgroup_create(each.stream, each.group, start, mkstream=True)
        return removed, waiting

    def _may_be_served(self, redis: Redis, subscription: Subscription) -> bool:
        """Whether to go on waiting for another host. An older Doorpost shows only by its lock."""
        is_early = self._waits.get(subscription, 0) < MAX_WAITS
        return is_early or bool(redis.exists(subscription.lock_key))


def _load(redis: Redis, key: str) -> _Hash:
    stored: Any = redis.hgetall(key)
    content: _Hash = defaultdict(dict)
    for field, number in stored.items():
        host, stream, name = field.decode().split(" ", 2)
        content[Subscription(stream, name)][host] = int(number)
    return content


def _store(pipe: Pipeline, key: str, before: _Hash, after: _Hash) -> None:
    """Writes only what has changed, since each write makes other hosts' transactions retry."""
    old, new = _fields(before), _fields(after)
    for field in old.keys() - new.keys():
        pipe.hdel(key, field)
    for field, number in new.items() - old.items():
        pipe.hset(key, field, number)


def _fields(content: _Hash) -> dict[str, int]:
    return {
        f"{host} {stream} {name}": number
        for (stream, name), by_host in content.items()
        for host, number in by_host.items()
    }


def _groups(redis: Redis) -> set[Subscription]:
    """The subscriptions that have a consumer group."""
    found = set()
    for stream in filter(redis.exists, (STREAM, ATTENDANCE)):
        for group in redis.xinfo_groups(stream):
            name = group["name"].decode(errors="replace")
            if name.startswith(GROUP_PREFIX):
                found.add(Subscription(stream, name.removeprefix(GROUP_PREFIX)))
    return found
