"""Learnt templates through the commands and the service, with the real networks."""

import json
import signal
import time
import zipfile
from datetime import UTC, datetime, timedelta

from bench.films import write_video
from common.times import DAY_S
from doorpost.actions import learning
from gallery.access import Permit
from gallery.learning import Lesson
from gallery.store import learnt_key
from tests.support.command import names
from tests.support.crowds import MODEL, crowd, enrol, named
from tests.support.films import passing
from tests.support.waiting import wait_until

FRONT = '[cameras.front]\nurl = "rtsp://camera.example/stream1"\n'


def learners(store):
    return sorted(key.decode() for key in store.redis.hkeys(learnt_key(store.head().active)))


def test_a_recorded_scan_teaches_and_a_plain_one_only_uses_that(host, store, tmp_path):
    host.configure(FRONT)
    host.enrol(2, 3)
    scan = "scan", write_video(tmp_path / "a.mp4", passing(2, 31, 3)), "--camera", "front"
    record = *scan, "--record", "--start", "2026-03-02T08:00"

    def scores(*command):
        return {e["person_id"]: e["score"] for e in host.json(*command) if e["person_id"]}

    before = scores(*scan)
    assert learners(store) == []
    recorded = {event["person_id"]: event["id"] for event in host.json(*record)}
    assert learners(store) == ["s2", "s3"]
    assert all(score > before[who] for who, score in scores(*scan).items())

    host("people", "show", "s2", "--export")
    with zipfile.ZipFile(host.folder / "s2.zip") as export:
        learnt = json.loads(export.read(f"learnt/{store.head().active.model_id}.json"))
    assert (len(learnt["mean"]), learnt["passages"]) == (128, 1)

    host("backup", "a.zip")
    host("correct", "void", recorded["s2"], "--reason", "someone else")
    host(*record)
    assert learners(store) == ["s3"]
    host("restore", "a.zip", "--yes", "--only", "redis")
    assert learners(store) == []
    host("restore", "a.zip", "--yes")
    assert learners(store) == ["s2", "s3"]


def test_a_worker_learns_until_the_setting_turns_that_off_and_deletes_it(
    host, store, redis, stage, camera
):
    host.enrol(2, 3)
    with host.running("run", camera.url) as service:
        stage.show(2)
        wait_until(lambda: learners(store) == ["s2"])
        host.configure("learning = false")
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: learners(store) == [])
        service.await_watching(1)
        stage.show(3)
        wait_until(lambda: names(redis) == ["s2", "s3"])
    assert learners(store) == []


def test_only_those_who_may_be_recognised_learn_and_keep_it(site, store):
    photos, now_s = named(crowd(3)), time.time()
    in_a_month = (datetime.now(UTC) + timedelta(30)).date().isoformat()
    for (who, photo), until in zip(photos.items(), [None, in_a_month, "2020-01-01"], strict=True):
        enrol(store, {who: photo}, permit=Permit(valid_until=until))
    lessons = [Lesson(MODEL.model_id, who, photo[None], 0.5, 0) for who, photo in photos.items()]
    learning.learn(site, lessons)
    assert learners(store) == ["p0", "p1"]
    assert learning.forget_lapsed(site, now_s + 40 * DAY_S) == 1
    assert learners(store) == ["p0"]
    site.settings = site.settings.model_copy(update={"require_consent": True})
    learning.forget_lapsed(site, now_s)
    assert learners(store) == []
