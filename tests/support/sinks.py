"""What the tests of webhooks, MQTT and their consumer groups share."""

import base64

from events.schema import STREAM
from events.sinks import claims
from tests.support.records import passed
from tests.support.waiting import wait_until

SECRET = "whsec_" + base64.b64encode(b"k" * 32).decode()


def sinks_of(redis, stream=STREAM):
    """The names of the stream's consumer groups, with a webhook's prefix taken off."""
    groups = redis.xinfo_groups(stream) if redis.exists(stream) else []
    return {group["name"].decode().removeprefix("doorpost-sink-webhook-") for group in groups}


def await_claims(redis, count):
    wait_until(lambda: redis.hlen(claims.CLAIMS) == count)


def publish_passage(redis, who):
    return passed(redis, who, "2026-03-02T08:00")
