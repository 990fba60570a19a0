import base64
import signal
from datetime import UTC, datetime, timedelta

from events.sinks.delivery import MAX_REFUSALS, RefusedError
from events.sinks.webhook import WebhookSink
from events.tombstones import Tombstones
from tests.support.records import hint, passed
from tests.support.sinks import SECRET, publish_passage, sinks_of
from tests.support.waiting import wait_until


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
    def received():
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
                sorted(received())
                == [("check_in", "08:00"), ("check_in", "09:00"), ("check_out", "17:00")]
            )
        )
        receiver.got["/hr"], before = [], receiver.got["/hr"]
        host("correct", "void", first["id"], "--why", "a visitor", "--by", "kim")
        wait_until(lambda: len(received()) == 3)
    assert received() == [("retraction", "09:00"), ("correction", "09:00"), ("check_in", "09:01")]
    retraction, correction, _ = receiver.got["/hr"]
    assert retraction["target"] in [each["id"] for each in before if each["person_id"] == "ana"]
    assert (correction["by"], correction["reason"]) == ("kim", "a visitor")


def test_sighup_takes_a_rotated_secret_and_ends_a_removed_webhook(host, redis, receiver):
    publish_passage(redis, "from before")
    (file := host.folder / "secret").write_text(SECRET)
    kept = receiver.table("kept").replace(f'secret = "{SECRET}"', f'secret_file = "{file}"')
    host.configure(kept + receiver.table("hr"))
    with host.running("serve") as service:
        service.get("/healthz")
        first = publish_passage(redis, "ana")
        wait_until(lambda: receiver.got == {"/kept": [first], "/hr": [first]})
        receiver.secret = base64.b64encode(b"n" * 32).decode()
        file.write_text(receiver.secret)
        host.configure(kept)
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "hr" not in sinks_of(redis))
        second = publish_passage(redis, "bo")
        wait_until(lambda: receiver.got["/kept"] == [first, second])
    assert "hr" not in sinks_of(redis)


def test_an_unexpected_error_is_logged_and_loses_nothing(
    serving, redis, receiver, monkeypatch, caplog
):
    def fails_once(*_):
        monkeypatch.setattr(WebhookSink, "send", send)
        raise ZeroDivisionError(SECRET)

    send = WebhookSink.send
    monkeypatch.setattr(WebhookSink, "send", fails_once)
    with serving(receiver.table("hr")):
        events = [publish_passage(redis, who) for who in ("ana", "bo")]
        wait_until(lambda: receiver.got.get("/hr") == events)
    assert "ZeroDivisionError" in caplog.text
    assert SECRET not in caplog.text


def test_refusals_of_one_event_do_not_count_against_the_next(serving, redis, receiver, monkeypatch):
    def refusing(sink, event, body):
        tries.append(who := event["person_id"])
        if who == "ana" and len(tries) == MAX_REFUSALS - 1:
            Tombstones([Tombstones().new("ana", 1)]).save(redis)
        if tries.count(who) < MAX_REFUSALS:
            raise RefusedError("it answered 400")
        send(sink, event, body)

    tries, send = [], WebhookSink.send
    monkeypatch.setattr(WebhookSink, "send", refusing)
    with serving(receiver.table("hr")):
        _, bo = (publish_passage(redis, who) for who in ("ana", "bo"))
        wait_until(lambda: receiver.got.get("/hr") == [bo])
    assert tries == ["ana"] * (MAX_REFUSALS - 1) + ["bo"] * MAX_REFUSALS


def test_an_unknown_that_waited_goes_out_without_its_hint_at_an_erased_person(
    serving, redis, receiver
):
    receiver.answers["/app"] = 503
    with serving(receiver.table("app")):
        wait_until(lambda: sinks_of(redis))
        publish_passage(redis, "holds up the rest")
        erased, kept = (
            passed(redis, None, "2026-03-02T08:00", nearest=hint(who)) for who in ("ana", "bo")
        )
        Tombstones([Tombstones().new("ana", 1)]).save(redis)
        receiver.answers.clear()
        wait_until(lambda: len(receiver.got.get("/app", ())) == 3)
    del erased["nearest"]
    assert receiver.got["/app"][1:] == [erased, kept]
