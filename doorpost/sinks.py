"""The webhooks and the MQTT broker in the settings, kept running as the settings change."""

import time
from contextlib import suppress

from redis import Redis, RedisError

from doorpost.errors import UsageError
from doorpost.settings import Settings
from events.sinks.delivery import GROUP, Delivery, Sink
from events.sinks.mqtt import MqttSink
from events.sinks.settings import MqttSettings, WebhookSettings
from events.sinks.webhook import WebhookSink
from stream.cameras import secret_of

STOP_S = 0.7
Table = WebhookSettings | MqttSettings


class Sinks:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._tables: dict[str, Table] = {}
        self.deliveries: dict[str, Delivery] = {}

    def apply(self, settings: Settings) -> None:
        """Raises UsageError, and then changes nothing."""
        tables: dict[str, Table] = {
            f"webhook-{name}": each for name, each in settings.webhooks.items()
        }
        tables |= {"mqtt": settings.mqtt} if settings.mqtt else {}
        fresh = {
            name: _sink(name, each, settings)
            for name, each in tables.items()
            if self._tables.get(name) != each
        }
        for name, old in self._tables.items():
            if tables.get(name) != old:
                self.deliveries[name].stop()
            if name not in tables or tables[name].stream != old.stream:
                with suppress(RedisError):  # its group would hold back the trimming for ever
                    self._redis.xgroup_destroy(old.stream, GROUP.format(name=name))
        started = {
            name: Delivery(self._redis, name, sink, tables[name]) for name, sink in fresh.items()
        }
        for delivery in started.values():
            delivery.start()
        self._tables = tables
        self.deliveries = {name: started.get(name) or self.deliveries[name] for name in tables}

    def close(self) -> None:
        deadline_s = time.monotonic() + STOP_S
        for delivery in self.deliveries.values():
            delivery.stop()
        for delivery in self.deliveries.values():
            delivery.join(deadline_s)


def _sink(name: str, table: Table, settings: Settings) -> Sink:
    try:
        if isinstance(table, MqttSettings):
            return MqttSink(table, secret_of(table.password, table.password_file), settings.cameras)
        secret = secret_of(table.secret, table.secret_file)
        return WebhookSink(str(table.url.get_secret_value()), secret or "")
    except (ValueError, OSError) as error:
        raise UsageError(f"{name}: {error}.") from None
