import base64
import errno
import getpass
import json
import signal
import subprocess
import threading
import time
import tomllib
from contextlib import closing, contextmanager, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from redis import RedisError
from standardwebhooks import Webhook

from bench.mediamtx import free_port, is_listening
from doorpost.errors import UsageError
from doorpost.settings import Settings
from doorpost.sinks import Sinks
from events.groups import oldest_unread_ms
from events.schema import ATTENDANCE, STREAM, iso_utc
from events.sinks import claims
from events.sinks.webhook import WebhookSink
from tests.support.records import passed
from tests.support.servers import certificate, program
from tests.support.waiting import wait_until

SECRET = "whsec_" + base64.b64encode(b"k" * 32).decode()


@pytest.fixture
def receiver(host, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            message = Webhook(server.secret).verify(body, dict(self.headers))
            status = server.answers.get(self.path, 200)
            if status == 200:
                server.got.setdefault(self.path, []).append(message["data"])
            self.send_response(status)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.answers, server.secret = {}, {}, SECRET
        server.table = lambda name, more="": (
            f'[webhooks.{name}]\nurl = "http://127.0.0.1:{server.server_port}/{name}"\n'
            f'secret = "{SECRET}"\n{more}\n'
        )
        host.env["no_proxy"] = "127.0.0.1"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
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
        for hour in ("08:00", "12:00", "17:00"):
            passed(redis, "bo", f"{day}T{hour}Z")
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


@pytest.fixture
def serving(server, tmp_path, monkeypatch):
    """One run of a host's sinks. It yields a function that applies other settings."""
    monkeypatch.setattr("events.sinks.keeper.RENEW_S", 0.02)
    monkeypatch.setattr("events.groups.BLOCK_MS", 100)
    monkeypatch.setattr("events.sinks.delivery.LAST_RETRY_S", 0.05)

    @contextmanager
    def serving(toml, host="a"):
        def apply(toml):
            sinks.apply(Settings(**tomllib.loads(toml), data_dir=tmp_path / host))

        (tmp_path / host).mkdir(exist_ok=True)
        with closing(server.client()) as redis, closing(Sinks(redis)) as sinks:
            apply(toml)
            yield apply

    return serving


def sinks_of(redis, stream=STREAM):
    groups = redis.xinfo_groups(stream) if redis.exists(stream) else []
    return {group["name"].decode().removeprefix("doorpost-sink-webhook-") for group in groups}


def await_claims(redis, count):
    wait_until(lambda: redis.hlen(claims.CLAIMS) == count)


def passes(redis, who):
    return passed(redis, who, "2026-03-02T08:00")


def test_sighup_takes_a_rotated_secret_and_ends_a_removed_webhook(host, redis, receiver):
    passes(redis, "from before")
    (file := host.folder / "secret").write_text(SECRET)
    kept = receiver.table("kept").replace(f'secret = "{SECRET}"', f'secret_file = "{file}"')
    host.configure(kept + receiver.table("hr"))
    with host.running("serve") as service:
        service.get("/healthz")
        first = passes(redis, "ana")
        wait_until(lambda: receiver.got == {"/kept": [first], "/hr": [first]})
        receiver.secret = base64.b64encode(b"n" * 32).decode()
        file.write_text(receiver.secret)
        host.configure(kept)
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "hr" not in sinks_of(redis))
        second = passes(redis, "bo")
        wait_until(lambda: receiver.got["/kept"] == [first, second])
    assert "hr" not in sinks_of(redis)


def test_a_removed_sink_gets_nothing_more_and_a_changed_feed_no_history(serving, redis, receiver):
    passes(redis, "from before")
    with serving(receiver.table("gone") + receiver.table("hr", 'feed = "attendance"')) as apply:
        passes(redis, "ana")
        wait_until(lambda: receiver.got.get("/gone"))
        await_claims(redis, 2)
        apply(receiver.table("hr"))
        event = passes(redis, "bo")
        wait_until(lambda: (sinks_of(redis), sinks_of(redis, ATTENDANCE)) == ({"hr"}, set()))
        wait_until(lambda: receiver.got.get("/hr") == [event])
    assert [each["person_id"] for each in receiver.got["/gone"]] == ["ana"]
    assert sinks_of(redis) == {"hr"}


def test_a_sink_that_is_removed_at_once_leaves_no_group(serving, redis, receiver):
    with serving("") as apply:
        apply(receiver.table("hr"))
        apply("")
        wait_until(lambda: not sinks_of(redis))


def test_settings_that_change_while_redis_is_away(serving, server, redis, receiver):
    passes(redis, "from before")
    with serving(receiver.table("old")) as apply:
        await_claims(redis, 1)
        with server.away():
            apply(receiver.table("new"))
        wait_until(lambda: loaded(redis))
        event = passes(redis, "ana")
        wait_until(lambda: receiver.got.get("/new"))
        wait_until(lambda: sinks_of(redis) == {"new"})
    assert receiver.got == {"/new": [event]}


def loaded(redis):
    with suppress(RedisError):
        return redis.ping()


def test_a_sink_counts_from_when_it_was_added_whatever_befalls_redis(
    serving, server, redis, receiver
):
    passes(redis, "from before")
    with server.away(), serving(receiver.table("hr")):
        pass
    wait_until(lambda: loaded(redis))
    events = [passes(redis, "ana")]
    with serving(receiver.table("hr")):
        wait_until(lambda: receiver.got.get("/hr") == events)
        redis.flushall()
        events.append(passes(redis, "replayed"))
        wait_until(lambda: receiver.got["/hr"] == events)
    redis.flushall()
    events.append(passes(redis, "replayed between two runs"))
    with serving(receiver.table("hr")):
        wait_until(lambda: receiver.got["/hr"] == events)


def test_a_group_stays_until_the_last_host_has_dropped_its_sink(serving, redis, receiver):
    with serving(receiver.table("hr") + receiver.table("own"), "a"):
        await_claims(redis, 2)
    with serving(receiver.table("hr"), "b"):
        await_claims(redis, 3)
    event = passes(redis, "ana")
    with serving("", "a"):
        await_claims(redis, 1)
    assert (sinks_of(redis), receiver.got) == ({"hr"}, {})
    with serving(receiver.table("hr"), "b"):
        wait_until(lambda: receiver.got.get("/hr") == [event])
    with serving("", "b"):
        wait_until(lambda: not sinks_of(redis))


def test_the_group_of_a_host_that_never_returns_lapses(redis, monkeypatch):
    monkeypatch.setattr(claims, "LAPSE_ROUNDS", 3)
    claimed, unclaimed = (claims.Outlet(STREAM, f"webhook-{name}") for name in "ab")
    for group in (claimed.group, unclaimed.group, "app"):
        redis.xgroup_create(STREAM, group, mkstream=True)
    claims.Claims(redis, "gone").renew({claimed: (0, 0)}, ())
    staying = claims.Claims(redis, "staying")
    for _ in range(3):
        staying.renew({}, ())
        assert sinks_of(redis) == {"a", "b", "app"}
        redis.delete(claims.ROUND)
    staying.renew({}, ())
    assert sinks_of(redis) == {"app"}


HR = claims.Outlet(STREAM, "webhook-hr")


def assert_gets(receiver, redis, earlier=()):
    """Those events and one more, with nothing else before it."""
    last = passes(redis, "last")
    wait_until(lambda: last in receiver.got.get("/hr", []))
    assert receiver.got["/hr"] == [*earlier, last]


@pytest.mark.parametrize("added_by", ["reload", "restart"])
@pytest.mark.parametrize("host_now", ["a", "new data folder"])
def test_a_sink_that_the_host_ran_without_starts_anew(serving, redis, receiver, host_now, added_by):
    with serving(receiver.table("hr")):
        pass
    redis.set(HR.turn, "a holder that was killed", px=500)
    with serving("", host_now) as apply:
        passes(redis, "while removed")
        if added_by == "reload":
            apply(receiver.table("hr"))
            assert_gets(receiver, redis)
    if added_by == "restart":
        with serving(receiver.table("hr"), host_now):
            assert_gets(receiver, redis)


def test_a_sink_that_is_added_again_at_once_starts_anew(serving, redis, receiver):
    receiver.answers["/hr"] = 503
    with serving(receiver.table("hr")) as apply:
        passes(redis, "never taken")
        wait_until(lambda: redis.xpending(STREAM, HR.group)["pending"])
        redis.set(HR.turn, "a reader that is still at work", px=500)
        apply("")
        passes(redis, "while removed")
        apply(receiver.table("hr"))
        receiver.answers.clear()
        assert_gets(receiver, redis)


def test_a_removal_that_redis_never_saw_is_remembered(serving, server, redis, receiver):
    with serving(receiver.table("hr")):
        pass
    with server.away(), serving(""):
        pass
    wait_until(lambda: loaded(redis))
    passes(redis, "while removed")
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis)


@pytest.mark.parametrize("other", ["runs", "has stopped since"])
def test_a_sink_that_another_host_served_meanwhile_loses_nothing(serving, redis, receiver, other):
    receiver.answers["/hr"] = 503
    with serving(receiver.table("hr"), "b") as apply:
        with serving(receiver.table("hr"), "a"):
            waiting = passes(redis, "ana")
            apply("")
            if other == "runs":
                apply(receiver.table("hr"))
                await_claims(redis, 2)
            else:
                wait_until(lambda: redis.hvals(claims.BYSTANDERS) == [b"1"])
        apply(receiver.table("hr"))
        receiver.answers.clear()
        assert_gets(receiver, redis, [waiting])


@pytest.mark.parametrize("change", ["upgrade", "move", "restore"])
def test_a_sink_that_stays_in_the_settings_loses_nothing(serving, redis, receiver, change):
    if change == "restore":
        with serving(""):  # a trial run of the new installation, before its Redis is filled
            pass
    if change == "upgrade":
        redis.xgroup_create(STREAM, HR.group, mkstream=True)
    else:
        with serving(receiver.table("hr"), "old"):
            pass
    waiting = passes(redis, "ana")
    with serving("", "a bystander"), serving(receiver.table("hr")):
        assert_gets(receiver, redis, [waiting])


def test_a_full_disk_stops_no_start_and_loses_nothing(serving, redis, receiver, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with serving(receiver.table("hr")) as apply:
        monkeypatch.setattr(Path, "write_text", full)
        apply("")
        passes(redis, "while removed")
        apply(receiver.table("hr"))
    waiting = passes(redis, "ana")
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis, [waiting])


@pytest.mark.parametrize("wrong_s", [60.0, 4e9], ids=["1970", "ahead"])
@pytest.mark.parametrize("wrong_run", [0, 1])
@pytest.mark.parametrize("redis_was", ["away", "emptied"])
def test_a_wrong_clock_costs_no_event(
    serving, server, redis, receiver, monkeypatch, wrong_s, wrong_run, redis_was
):
    def set_clock(run):
        wrong = SimpleNamespace(time=lambda: wrong_s, monotonic=time.monotonic)
        monkeypatch.setattr("events.sinks.ledger.time", wrong if run == wrong_run else time)

    set_clock(0)
    with server.away() if redis_was == "away" else nullcontext(), serving(receiver.table("hr")):
        pass
    wait_until(lambda: loaded(redis))
    redis.flushall()
    waiting = passes(redis, "ana")
    set_clock(1)
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis, [waiting])


def test_a_redis_whose_clock_was_ahead_costs_no_event(serving, redis, receiver):
    redis.xadd(STREAM, {"json": "{}"}, id="4000000000000-0")
    passes(redis, "from before")
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis)
    receiver.got.clear()
    redis.flushall()
    replayed = passes(redis, "ana")
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis, [replayed])


def test_a_host_without_sinks_leaves_redis_alone(serving, redis, receiver, monkeypatch):
    def counted(self, served, missed):
        renewals.append(bool(served))
        return renew(self, served, missed)

    renewals, renew = [], claims.Claims.renew
    monkeypatch.setattr(claims.Claims, "renew", counted)
    with serving("", "idle"), serving(receiver.table("hr"), "busy"):
        wait_until(lambda: renewals.count(True) > 10)
    assert renewals.count(False) == 1


def test_an_unexpected_error_is_logged_and_loses_nothing(
    serving, redis, receiver, monkeypatch, caplog
):
    def fails_once(*_):
        monkeypatch.setattr(WebhookSink, "send", send)
        raise ZeroDivisionError(SECRET)

    send = WebhookSink.send
    monkeypatch.setattr(WebhookSink, "send", fails_once)
    with serving(receiver.table("hr")):
        events = [passes(redis, who) for who in ("ana", "bo")]
        wait_until(lambda: receiver.got.get("/hr") == events)
    assert "ZeroDivisionError" in caplog.text
    assert SECRET not in caplog.text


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
                passes(redis, "ana")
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
