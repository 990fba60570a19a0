import base64
import json
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from standardwebhooks import Webhook

from bench.mediamtx import free_port, is_listening
from events.schema import iso_utc
from tests.support.records import passed
from tests.support.servers import program
from tests.support.waiting import wait_until

SECRET = "whsec_" + base64.b64encode(b"k" * 32).decode()


@pytest.fixture
def receiver(host):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            message = Webhook(SECRET).verify(body, dict(self.headers))
            status = server.answers.get(self.path, 200)
            if status == 200:
                server.got.setdefault(self.path, []).append(message["data"])
            self.send_response(status)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.answers = {}, {}
        server.table = lambda name, more="": (
            f'[webhooks.{name}]\nurl = "http://127.0.0.1:{server.server_port}/{name}"\n'
            f'secret = "{SECRET}"\n{more}\n'
        )
        host.env["no_proxy"] = "127.0.0.1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_dead_receiver_holds_up_nothing_else_and_misses_nothing(host, redis, receiver):
    passed(redis, "from before", "2026-03-02T07:00")
    receiver.answers["/dead"] = 503
    host.configure(receiver.table("dead") + receiver.table("live", 'types = ["recognized"]'))
    with host.running("serve") as service:
        service.get("/healthz")
        events = [passed(redis, who, "2026-03-02T08:00") for who in ("张伟", None, "bo")]
        wait_until(lambda: receiver.got.get("/live") == events[::2])
        wait_until(lambda: service.metric("group_lag_seconds", group="doorpost-sink-webhook-dead"))
        assert SECRET not in service.log
    receiver.answers.clear()
    with host.running("serve"):
        wait_until(lambda: receiver.got.get("/dead") == events)
    assert receiver.got["/live"] == events[::2]


def test_an_hr_system_gets_check_ins_check_outs_and_corrections(host, redis, receiver):
    def told():
        return [(each["type"], each["time"][11:16]) for each in receiver.got.get("/hr", [])]

    host.configure('timezone = "UTC"\n' + receiver.table("hr", 'feed = "attendance"'))
    (host.folder / "staff.csv").write_text("id\nana\nbo")
    host("enroll", "--roster", "staff.csv")
    day = str(datetime.now(UTC).date() - timedelta(3))
    with host.running("serve") as service:
        service.get("/healthz")
        first = passed(redis, "ana", f"{day}T09:00Z", "in", "left")
        passed(redis, "ana", f"{day}T09:01Z", "in", "right")
        for time in ("08:00", "12:00", "17:00"):
            passed(redis, "bo", f"{day}T{time}Z")
        wait_until(
            lambda: (
                sorted(told())
                == [("check_in", "08:00"), ("check_in", "09:00"), ("check_out", "17:00")]
            )
        )
        receiver.got["/hr"], before = [], receiver.got["/hr"]
        host("correct", "void", first["id"], "--why", "a visitor", "--by", "kim")
        wait_until(lambda: len(told()) == 3)
    assert told() == [("retraction", "09:00"), ("correction", "09:00"), ("check_in", "09:01")]
    retraction, correction, _ = receiver.got["/hr"]
    assert retraction["target"] in [each["id"] for each in before if each["person_id"] == "ana"]
    assert (correction["by"], correction["reason"]) == ("kim", "a visitor")


@contextmanager
def listening(port):
    client, messages = Client(CallbackAPIVersion.VERSION2), []
    client.on_connect = lambda *_: client.subscribe("#", qos=1)
    client.on_subscribe = lambda *_: client.publish("marker", "{}")
    client.on_message = lambda _, __, message: messages.append(message)
    client.connect("127.0.0.1", port)
    client.loop_start()
    wait_until(lambda: any(each.topic == "marker" for each in messages))
    yield client, messages
    client.disconnect()
    client.loop_stop()


def test_mqtt_waits_for_its_broker_retains_nothing_and_greets_home_assistant(host, redis, tmp_path):
    def on(suffix):
        return [json.loads(each.payload) for each in messages if each.topic.endswith(suffix)]

    port, soon = free_port(), iso_utc(datetime.now(UTC) + timedelta(hours=1))
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true")
    host.configure(f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\nhome_assistant = true')
    with host.running("serve") as service:
        service.get("/healthz")
        passed(redis, "early", "2026-03-02T07:00")
        with subprocess.Popen([program("mosquitto"), "-c", tmp_path / "broker.conf"]) as broker:
            try:
                wait_until(lambda: is_listening(port))
                wait_until(
                    lambda: (
                        not redis.xpending("doorpost:events", "doorpost-sink-mqtt")["pending"]
                        and redis.xinfo_groups("doorpost:events")[-1]["lag"] == 0
                    )
                )
                with listening(port) as (client, messages):
                    old = passed(
                        redis, "ana", "2026-03-02T08:00", actionable_until="2026-03-02T07:00:05Z"
                    )
                    new = passed(redis, "bo", datetime.now(UTC), actionable_until=soon)
                    [live] = wait_until(lambda: on("doorpost/door/live"))
                    assert on("doorpost/door/recognized") == [old, new]
                    assert (live["event_type"], live["person_id"]) == ("recognized", "bo")
                    client.publish("homeassistant/status", "online")
                    wait_until(lambda: len(on("/config")) == 2)
                    assert on("/config")[1]["state_topic"] == "doorpost/door/live"
                with listening(port) as (_, messages):
                    assert [each.topic for each in messages] == ["marker"]
            finally:
                broker.kill()
