import getpass
import json
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from bench.mediamtx import free_port, is_listening
from common.errors import UsageError
from common.times import iso_utc
from events.consumer_groups import oldest_unread_ms
from events.schema import STREAM
from tests.support.records import passed
from tests.support.servers import certificate, program
from tests.support.sinks import publish_passage
from tests.support.waiting import wait_until


@pytest.mark.parametrize("rotated", ["password", "authority.pem"])
def test_mqtt_rereads_its_files(serving, redis, tmp_path, rotated):
    (tmp_path / "other").mkdir()
    (key, chain), port = certificate(tmp_path), free_port()
    right = {"password": "right", "authority.pem": chain.read_text()}
    wrong = {"password": "wrong", "authority.pem": certificate(tmp_path / "other")[1].read_text()}
    for name, text in (right | {rotated: wrong[rotated]}).items():
        (tmp_path / name).write_text(text)
    add_user = [program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "door", "right"]
    subprocess.run(add_user, check=True)
    (tmp_path / "broker.conf").write_text(
        f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\ncertfile {chain}\nkeyfile {key}\n"
        f"password_file {tmp_path}/users"
    )
    table = (
        f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\ntls = true\nusername = "door"\n'
        f'password_file = "{tmp_path}/password"\nca_file = "{tmp_path}/authority.pem"'
    )
    with subprocess.Popen([program("mosquitto"), "-c", tmp_path / "broker.conf"]) as broker:
        try:
            wait_until(lambda: is_listening(port))
            with serving(table) as apply:
                (tmp_path / rotated).unlink()
                with pytest.raises(UsageError, match=rotated):
                    apply(table)
                (tmp_path / rotated).write_text(right[rotated])
                apply(table)
                publish_passage(redis, "ana")
                wait_until(lambda: oldest_unread_ms(redis, STREAM) == {"doorpost-sink-mqtt": None})
        finally:
            broker.kill()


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


def test_mqtt_waits_for_its_broker_retains_nothing_and_announces_its_cameras(host, redis, tmp_path):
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
                    spoof = passed(
                        redis, "cy", datetime.now(UTC), type="spoof", actionable_until=soon
                    )
                    [live] = wait_until(lambda: on("doorpost/door/live")[1:])
                    assert (live["event_type"], live["person_id"]) == ("spoof", None)
                    assert on("doorpost/door/spoof") == [spoof]
                    assert "spoof" in on("/config")[0]["event_types"]
                    client.publish("homeassistant/status", "online")
                    wait_until(lambda: len(on("/config")) == 2)
                    assert on("/config")[1]["state_topic"] == "doorpost/door/live"
                with listening(port) as (_, messages):
                    assert [each.topic for each in messages] == ["marker"]
            finally:
                broker.kill()
