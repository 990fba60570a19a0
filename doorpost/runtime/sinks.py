"""The webhooks and the MQTT broker in the settings, kept running as the settings change."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from redis import Redis

from common.errors import UsageError
from common.secret_files import read_secret
from doorpost.settings import Settings
from events.sinks.claim_renewal import ClaimRenewer
from events.sinks.claims import Subscription
from events.sinks.delivery import Delivery, Sink
from events.sinks.mqtt import MqttSink
from events.sinks.settings import MqttSettings, SinkSettings, WebhookSettings
from events.sinks.webhook import WebhookSink

STOP_S = 0.7
STATE_FILE = "sinks.json"


@dataclass(frozen=True)
class _SinkSpec:
    """How to open one sink. The sink is restarted when its settings or its credentials change."""

    settings: SinkSettings
    credentials: tuple[str | bytes | None, ...] = field(repr=False)
    """The secrets and certificates themselves, since a file may change under the same name."""
    open: Callable[[], Sink] = field(compare=False, repr=False)


def _configured_sinks(settings: Settings) -> Iterator[tuple[str, Callable[[], _SinkSpec]]]:
    """Each sink's name, and the function that reads its spec. A new kind of sink is added here."""
    for name, webhook in settings.webhooks.items():
        yield f"webhook-{name}", partial(_webhook_spec, webhook)
    if settings.mqtt:
        yield "mqtt", partial(_mqtt_spec, settings.mqtt, settings.cameras)


def _webhook_spec(webhook: WebhookSettings) -> _SinkSpec:
    secret = read_secret(webhook.secret, webhook.secret_file) or ""
    url = str(webhook.url.get_secret_value())
    return _SinkSpec(webhook, (secret,), partial(WebhookSink, url, secret))


def _mqtt_spec(mqtt: MqttSettings, cameras: Iterable[str]) -> _SinkSpec:
    authority = mqtt.ca_file.read_bytes() if mqtt.tls and mqtt.ca_file else None
    password = read_secret(mqtt.password, mqtt.password_file)
    return _SinkSpec(mqtt, (password, authority), partial(MqttSink, mqtt, password, cameras))


class Sinks:
    """This host's sinks, each with the thread that delivers to it."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._specs: dict[str, _SinkSpec] = {}
        self._renewer: ClaimRenewer | None = None
        self.deliveries: dict[str, Delivery] = {}

    def apply(self, settings: Settings) -> None:
        """Starts, restarts and stops sinks to match the settings, even while Redis is down.

        If any sink's settings cannot work, it raises UsageError and changes nothing.
        """
        specs, opened = self._open_changed(settings)
        if self._renewer is None:
            self._renewer = ClaimRenewer(self._redis, settings.data_dir / STATE_FILE)
        for name, delivery in self.deliveries.items():
            if name in opened or name not in specs:
                delivery.stop()
        subscriptions = {name: Subscription(specs[name].settings.stream, name) for name in specs}
        self._renewer.serve(set(subscriptions.values()))
        new = {}
        for name, sink in opened.items():
            subscription, types = subscriptions[name], specs[name].settings.types
            is_ready = partial(self._renewer.is_ready, subscription)
            new[name] = Delivery(self._redis, subscription, sink, types, is_ready)
        self._specs = specs
        self.deliveries = {name: new.get(name) or self.deliveries[name] for name in specs}
        for delivery in new.values():
            delivery.start()

    def close(self) -> None:
        deadline_s = time.monotonic() + STOP_S
        if self._renewer:
            self._renewer.close()
        for delivery in self.deliveries.values():
            delivery.stop()
        for delivery in self.deliveries.values():
            delivery.join(deadline_s)

    def _open_changed(self, settings: Settings) -> tuple[dict[str, _SinkSpec], dict[str, Sink]]:
        """Returns the specs of all sinks, and a newly opened sink for each spec that changed."""
        specs, opened = {}, {}
        with ExitStack() as on_failure:
            for name, read_spec in _configured_sinks(settings):
                try:
                    specs[name] = read_spec()
                    if specs[name] != self._specs.get(name):
                        opened[name] = specs[name].open()
                        on_failure.callback(opened[name].close)
                except (ValueError, OSError) as error:
                    raise UsageError(f"{name}: {error}.") from None
            on_failure.pop_all()
        return specs, opened
