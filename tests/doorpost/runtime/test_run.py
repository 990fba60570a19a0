"""The service, with a camera in front of it and a plain Redis consumer behind it."""

import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bench.films import write_video
from bench.mediamtx import Player, free_port, mediamtx
from events.history import coverage
from stream.worker.status import workers
from tests.support.command import names, published
from tests.support.films import passing
from tests.support.servers import RedisServer, program
from tests.support.waiting import wait_until


def test_from_mediamtx_through_redis_to_the_consumer_in_the_docs(doorpost, tmp_path):
    program("mediamtx")
    clip = write_video(tmp_path / "clip.mp4", passing(1, 31, 2))
    docs = (Path(__file__).parents[3] / "docs/events.md").read_text()
    (tmp_path / "consumer.py").write_text(re.search(r"```python\n(.*?)```", docs, re.DOTALL)[1])
    with (
        closing(RedisServer(tmp_path / "redis", binary=program("redis-server"))) as server,
        mediamtx(viewer=("viewer", "s3cret#@!")) as url,
        closing(Player(clip, f"{url}/door")) as player,
    ):
        doorpost.env["DOORPOST_REDIS_URL"] = server.url
        doorpost.configure(
            f'[cameras.front]\nurl = "{url}/door"\ndirection = "in"\n'
            'username = "viewer"\npassword = "s3cret#@!"'
        )
        doorpost.enrol(1, 2)
        with doorpost.running("run") as service:
            service.await_cameras()
            player.play()
            wait_until(lambda: len(names(server.client())) == 3)
            shown = service.log + service.get("/metrics")[1] + doorpost("status", "--json").stdout
        command = [sys.executable, tmp_path / "consumer.py", server.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as consumer:
            lines = [consumer.stdout.readline() for _ in range(2)]
            consumer.terminate()
        events = published(server.client())

    assert ["s1" in lines[0], "s2" in lines[1]] == [True, True]
    assert [event["type"] for event in events].count("unknown") == 1
    assert {event.get("direction", "in") for event in events} == {"in"}
    assert "s3cret" not in shown + str(events)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_loses_nothing_and_leaves_no_process(doorpost, camera, stage, number):
    with doorpost.running("run", f"front={camera.url}") as service:
        service.await_cameras()
        stage.show(31)
        wait_until(lambda: service.metric("stage_seconds_count", stage="embed") >= 2)
        service.stop(number)
    assert doorpost.processes() == []
    assert [event["type"] for event in doorpost.json("events")] == ["camera_up", "unknown"]


def test_workers_end_with_a_supervisor_that_is_killed(doorpost, camera):
    with doorpost.running("run", camera.url) as service:
        service.await_cameras()
        service.process.kill()
        wait_until(lambda: doorpost.processes() == [])


def test_enrolment_and_erasure_reach_a_running_worker(host, redis, camera, stage):
    with host.running("run", camera.url) as service:
        service.await_cameras()
        host.enrol(2, 3)
        stage.show(2)
        wait_until(lambda: names(redis) == ["s2"])
        host("people", "erase", "s2", "--yes")
        wait_until(lambda: names(redis) == [None])
    with closing(sqlite3.connect(host.data_dir / "outbox/0.sqlite")) as outbox:
        assert outbox.execute("SELECT DISTINCT person_id FROM messages").fetchall() == [(None,)]


def test_a_killed_worker_is_replaced_and_gives_no_second_event(host, redis, camera, stage):
    host.configure("[scenes.attendance]\npassage_gap_s = 120")  # however slow the restart is here
    host.enrol(2, 3)
    stage.show(2)
    with host.running("run", f"front={camera.url}") as service:
        wait_until(lambda: names(redis) and coverage(redis, "front"))
        service.workers()[0].kill()
        wait_until(lambda: service.metric("worker_restarts_total") == 1)
        wait_until(lambda: service.metric("events_total", type="recognized") == 1)
        stage.show(3)
        wait_until(lambda: "s3" in names(redis))
    assert names(redis) == ["s2", "s3"]
    assert len(coverage(redis, "front")) >= 2


@pytest.mark.parametrize("fault", ["frozen", "away"])
def test_recognition_goes_on_without_redis(host, server, redis, camera, stage, fault):
    host.enrol(2)
    with host.running("run", camera.url) as service:
        service.await_cameras()
        with getattr(server, fault)():
            stage.show(2)
            wait_until(lambda: service.metric("events_total", type="recognized") == 1)
            wait_until(lambda: service.metric("gallery_lag_seconds") > 3)
            wait_until(lambda: service.metric("outbox_backlog") >= 1)
            assert service.get("/readyz")[0] == 200
            back = datetime.now(UTC)
        wait_until(lambda: service.metric("outbox_backlog") == 0)
    [event] = published(server.client(), "recognized")
    assert datetime.fromisoformat(event["time"]) < back


def test_a_vanished_gallery_is_an_alarm_and_no_day_of_unknowns(
    host, make_host, redis, camera, stage
):
    host.enrol(2)
    with host.running("run", camera.url) as service:
        service.await_cameras()
        redis.flushall()
        wait_until(lambda: service.get("/readyz")[0] == 503)
        stage.show(31)
        wait_until(lambda: service.metric("stage_seconds_count", stage="embed") >= 3)
        assert "vanished" in host("status").stdout
        newcomer = make_host("newcomer")
        newcomer.env["DOORPOST_REDIS_URL"] = host.env["DOORPOST_REDIS_URL"]
        with newcomer.running("run", camera.url):
            wait_until(lambda: [each.gallery for each in workers(redis)] == ["vanished"] * 2)
    assert names(redis) == []


def test_one_metrics_page_covers_all_workers(host, camera, engine):
    dead = f"rtsp://127.0.0.1:{free_port()}/none"
    host.env["DOORPOST_SCENES__ATTENDANCE__REST"] = "false"
    with host.running("run", f"a={camera.url}", f"b={dead}", "--workers", "2") as service:
        service.await_frames(3, camera="a")
        wait_until(lambda: len(service.samples("camera_up")) == 2)
        up = {s.labels["camera"]: s.value for s in service.samples("camera_up")}
        assert up == {"a": 1, "b": 0}
        assert service.metric("frames_decoded_total") > service.metric("frames_analysed_total")
        labels = {"model": engine.model_id, "provider": "CPUExecutionProvider"}
        wait_until(lambda: service.metric("model_info", **labels) == 2)
        wait_until(lambda: service.get("/readyz")[0] == 200)
        assert service.get("/healthz")[0] == 200
        assert "connection refused" in host("status").stdout
