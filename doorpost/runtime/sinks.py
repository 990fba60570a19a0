"""The webhooks and the MQTT broker in the settings, kept running as the settings change."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from redis import Redis

from common.errors import UsageError
from common.secret_files import read_secret
from doorpost.settings import Settings
from events.sinks.claim_renewal import ClaimRenewer
from events.sinks.claims import Subscription
from events.sinks.delivery import Delivery, Sink
from events.sinks.mqtt import MqttSink
from events.sinks.settings import MqttSettings, WebhookSettings
from events.sinks.webhook import WebhookSink

STOP_S = 0.7
LEDGER = "sinks.json"
Table = WebhookSettings | MqttSettings


@dataclass(frozen=True)
class _Recipe:
    """A table with the content of the files that it names. A sink restarts when this changes."""

    table: Table
    secret: str | None = field(repr=False)
    authority: bytes | None = None

    @classmethod
    def read(cls, table: Table) -> Self:
        if isinstance(table, WebhookSettings):
            return cls(table, read_secret(table.secret, table.secret_file))
        authority = table.ca_file.read_bytes() if table.tls and table.ca_file else None
        return cls(table, read_secret(table.password, table.password_file), authority)

    def sink(self, settings: Settings) -> Sink:
        if isinstance(self.table, MqttSettings):
            return MqttSink(self.table, self.secret, settings.cameras)
        return WebhookSink(str(self.table.url.get_secret_value()), self.secret or "")


class Sinks:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._recipes: dict[str, _Recipe] = {}
        self._keeper: ClaimRenewer | None = None
        self.deliveries: dict[str, Delivery] = {}

    def apply(self, settings: Settings) -> None:
        """Raises UsageError, and then changes nothing. Redis may be away."""
        recipes, fresh = self._prepare(settings)
        self._keeper = keeper = self._keeper or ClaimRenewer(
            self._redis, settings.data_dir / LEDGER
        )
        outlets = {
            name: Subscription(recipe.table.stream, name) for name, recipe in recipes.items()
        }
        for name, delivery in self.deliveries.items():
            if name in fresh or name not in recipes:
                delivery.stop()
        keeper.keep(outlets.values())
        started = {}
        for name, sink in fresh.items():
            outlet, types = outlets[name], recipes[name].table.types
            is_placed = partial(keeper.is_placed, outlet)
            started[name] = Delivery(self._redis, outlet, sink, types, is_placed)
        self._recipes = recipes
        self.deliveries = {name: started.get(name) or self.deliveries[name] for name in recipes}
        for delivery in started.values():
            delivery.start()

    def close(self) -> None:
        deadline_s = time.monotonic() + STOP_S
        if self._keeper:
            self._keeper.close()
        for delivery in self.deliveries.values():
            delivery.stop()
        for delivery in self.deliveries.values():
            delivery.join(deadline_s)

    def _prepare(self, settings: Settings) -> tuple[dict[str, _Recipe], dict[str, Sink]]:
        """The recipes of all sinks, and the sinks whose recipe is new."""
        tables: dict[str, Table] = {
            f"webhook-{name}": each for name, each in settings.webhooks.items()
        }
        # It comes last, since its client connects as soon as it is made.
        tables |= {"mqtt": settings.mqtt} if settings.mqtt else {}
        recipes, fresh = {}, {}
        for name, table in tables.items():
            try:
                recipes[name] = _Recipe.read(table)
                if recipes[name] != self._recipes.get(name):
                    fresh[name] = recipes[name].sink(settings)
            except (ValueError, OSError) as error:
                raise UsageError(f"{name}: {error}.") from None
        return recipes, fresh
