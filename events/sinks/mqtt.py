"""The MQTT sink. It retains no message, so an old match cannot fire when a client connects."""

import hashlib
import json
import sys
import threading
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from events.sinks.delivery import DeliveryError
from events.sinks.failures import describe_failure
from events.sinks.settings import MqttSettings

TIMEOUT_S = 5
NO_ANSWER = "the broker does not answer"
DISCONNECTED = "the broker closed the connection; check the settings port and tls"


class MqttSink:
    """Publishes each event to a broker, and optionally as a Home Assistant event entity."""

    def __init__(
        self, settings: MqttSettings, password: str | None, cameras: Iterable[str]
    ) -> None:
        """Starts to connect in the background. Raises ValueError for settings that cannot work."""
        try:
            settings.host.encode("idna")
        except UnicodeError:  # the client's thread would die of the same error
            raise ValueError(f"{settings.host!r} is not a host's name") from None
        self._settings = settings
        self._cameras = set(cameras)
        self._connected = threading.Event()
        self._failure = NO_ANSWER
        self._refusal: str | None = None
        self._unconfirmed: tuple[str, MQTTMessageInfo] | None = None
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect, client.on_message = self._on_connect, self._on_home_assistant_status
        client.on_connect_fail, client.on_disconnect = self._on_connect_fail, self._on_disconnect
        client.username_pw_set(settings.username, password)
        if settings.tls:
            try:
                client.tls_set(str(settings.ca_file) if settings.ca_file else None)
            except OSError as error:
                raise ValueError(f"cannot use {settings.ca_file}: {error.strerror}") from None
        client.reconnect_delay_set(1, 10)
        client.connect_async(settings.host, settings.port or (8883 if settings.tls else 1883))
        client.loop_start()

    def send(self, event: dict[str, Any], body: bytes) -> None:
        if not self._connected.wait(TIMEOUT_S):
            raise DeliveryError(self._failure)
        camera = event.get("camera") or "attendance"
        # The client resends an unconfirmed message by itself, so a retry only waits for that one.
        if self._unconfirmed is None or self._unconfirmed[0] != event["id"]:
            topic = f"{self._settings.prefix}/{_topic_level(camera)}/{event['type']}"
            self._unconfirmed = event["id"], self._client.publish(topic, body, qos=1)
        try:
            self._unconfirmed[1].wait_for_publish(TIMEOUT_S)
        except (RuntimeError, ValueError):
            self._unconfirmed = None
        if self._unconfirmed is None or not self._unconfirmed[1].is_published():
            raise DeliveryError("the broker did not confirm")
        self._unconfirmed = None
        if self._settings.home_assistant and _is_actionable(event):
            self._publish_live(camera, event)

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _publish_live(self, camera: str, event: dict[str, Any]) -> None:
        if camera not in self._cameras:
            self._cameras = self._cameras | {camera}
            self._announce(camera)
        state = {"event_type": event["type"], **event}
        if event["type"] != "recognized":
            # Automations read the entity's `person_id` as the last person who came.
            state["person_id"] = None
        self._client.publish(self._live_topic(camera), json.dumps(state))

    def _on_connect(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            self._refusal = f"the broker says: {reason}"
            return
        if self._settings.home_assistant:
            client.subscribe(f"{self._settings.discovery_prefix}/status")
            for camera in self._cameras:
                self._announce(camera)
        self._connected.set()

    def _on_connect_fail(self, *_: Any) -> None:
        # The client passes no cause, but calls this while it handles the exception.
        error = sys.exception()
        self._failure = (
            f"the broker cannot be reached: {describe_failure(error)}" if error else NO_ANSWER
        )

    def _on_disconnect(self, *_: Any) -> None:
        self._failure, self._refusal = self._refusal or DISCONNECTED, None
        self._connected.clear()

    def _on_home_assistant_status(self, _: Client, __: Any, message: MQTTMessage) -> None:
        """Announces the cameras again when Home Assistant starts, since nothing is retained."""
        if message.payload == b"online":
            for camera in self._cameras:
                self._announce(camera)

    def _announce(self, camera: str) -> None:
        """Publishes the camera's Home Assistant discovery message."""
        key = "doorpost_" + hashlib.sha256(self._live_topic(camera).encode()).hexdigest()[:12]
        entity = {
            "name": "Passage",
            "unique_id": key,
            "state_topic": self._live_topic(camera),
            "event_types": ["recognized", "unknown", "spoof"],
            "device": {"identifiers": [key], "name": f"Doorpost {camera}"},
        }
        topic = f"{self._settings.discovery_prefix}/event/{key}/config"
        self._client.publish(topic, json.dumps(entity), qos=1)

    def _live_topic(self, camera: str) -> str:
        return f"{self._settings.prefix}/{_topic_level(camera)}/live"


def _topic_level(name: str) -> str:
    return name.translate(str.maketrans("/+#\0", "____"))


def _is_actionable(event: dict[str, Any]) -> bool:
    try:
        return datetime.fromisoformat(event["actionable_until"]) > datetime.now(UTC)
    except (KeyError, TypeError, ValueError):
        return False
