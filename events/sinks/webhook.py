"""The webhook sink: HTTP POST requests, signed as Standard Webhooks."""

import base64
from datetime import UTC, datetime
from typing import Any

import httpx2
from standardwebhooks import Webhook

from events.sinks.delivery import DeliveryError, RefusedError
from events.sinks.failures import describe_failure

TIMEOUT_S = 5
MIN_SECRET_BYTES = 24
REFUSAL_STATUSES = (400, 413, 422)


class WebhookSink:
    """Posts each event to one URL."""

    def __init__(self, url: str, secret: str) -> None:
        """Raises ValueError for a secret that is too short, or is not base64."""
        try:
            key = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
        except ValueError:
            key = b""
        if len(key) < MIN_SECRET_BYTES:
            raise ValueError(
                "the secret must be 24 or more bytes in base64, as from `openssl rand -base64 32`"
            )
        self._url, self._signer = url, Webhook(key)
        self._client = httpx2.Client(timeout=TIMEOUT_S)

    def send(self, event: dict[str, Any], body: bytes) -> None:
        now = datetime.now(UTC)
        payload = b'{"type":"%b","timestamp":"%b","data":%b}' % (
            event["type"].encode(),
            event["time"].encode(),
            body,
        )
        headers = {
            "content-type": "application/json",
            "webhook-id": event["id"],
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event["id"], now, payload.decode()),
        }
        try:
            # The answer's body is never read, so an endless one cannot block the delivery.
            with self._client.stream("POST", self._url, content=payload, headers=headers) as reply:
                status = reply.status_code
        except httpx2.HTTPError as error:
            # The cause is dropped, since its text may hold the URL's token.
            raise DeliveryError(describe_failure(error)) from None
        if status in REFUSAL_STATUSES:
            raise RefusedError(f"it answered {status}")
        if not 200 <= status < 300:
            raise DeliveryError(f"it answered {status}")

    def close(self) -> None:
        self._client.close()
