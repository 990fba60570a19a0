"""Several hosts on one Redis."""

import signal
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from bench.films import write_video
from bench.mediamtx import Player, mediamtx
from doorpost.actions.worker_alarms import worker_alarms
from events.history import coverage
from stream.worker.status import workers
from tests.support.command import names, published
from tests.support.films import empty
from tests.support.servers import program
from tests.support.waiting import wait_until


@pytest.fixture
def start(make_host, server):
    with ExitStack() as stack:

        def start(name, toml, *options):
            host = make_host(name)
            host.env["DOORPOST_REDIS_URL"] = server.url
            host.configure(toml)
            return stack.enter_context(host.running("worker", *options))

        yield start


def cameras(url, *names, extra=""):
    return "".join(f'[cameras.{name}]\nurl = "{url}"\n{extra}\n' for name in names)


def watching(redis):
    return sorted(sorted(c.name for c in each.cameras if c.up) for each in workers(redis))


@pytest.mark.long
def test_cameras_are_shared_without_a_gap_and_taken_over_from_the_dead(start, host, redis, camera):
    host.enrol(2)
    toml = cameras(camera.url, *"abcd")
    first = start("one", toml)
    wait_until(lambda: watching(redis) == [list("abcd")])
    second = start("two", toml)
    wait_until(lambda: list(map(len, watching(redis))) == [2, 2])
    for name in [each.labels["camera"] for each in second.samples("camera_up")]:
        wait_until(lambda name=name: len(coverage(redis, name)) > 1)
        *_, before, after = coverage(redis, name)
        assert after.start_ms < before.end_ms

    for process in (*first.workers(), first.process):
        process.kill()
    wait_until(lambda: watching(redis) == [list("abcd")])
    assert published(redis, "camera_down") == []


def test_a_camera_that_one_host_cannot_open_goes_to_another(start, redis):
    program("mediamtx")
    with (
        mediamtx(viewer=("viewer", "right")) as url,
        TemporaryDirectory() as folder,
        closing(Player(write_video(Path(folder, "a.mp4"), empty(1)), f"{url}/a")),
    ):
        start("one", cameras(f"{url}/a", "a"))
        wait_until(lambda: published(redis, "camera_down"))
        start("two", cameras(f"{url}/a", "a", extra='username = "viewer"\npassword = "right"'))
        wait_until(lambda: watching(redis) == [[], ["a"]])


def test_a_worker_takes_only_the_cameras_of_its_sites(start, redis, camera):
    toml = cameras(camera.url, *"abc", extra='site = "north"') + cameras(camera.url, "z")
    start("one", toml)
    start("two", toml, "--site", "default")
    wait_until(lambda: watching(redis) == [list("abc"), ["z"]])


@pytest.mark.long
def test_a_paused_worker_that_lost_its_lease_causes_no_second_event(
    start, host, redis, camera, stage
):
    host.enrol(2, 3)
    first = start("one", cameras(camera.url, "a"))
    first.await_cameras()
    second = start("two", cameras(camera.url, "a"))
    wait_until(lambda: len(workers(redis)) == 2)

    [paused] = first.workers()
    paused.suspend()
    stage.show(2)
    wait_until(lambda: names(redis) == ["s2"])
    stage.clear()
    second.await_watching(11)  # the passage is over, and its video waits in the paused one's socket
    paused.resume()

    wait_until(lambda: watching(redis) == [[], ["a"]])
    stage.show(3)
    wait_until(lambda: "s3" in names(redis))
    first.stop()
    assert names(redis) == ["s2", "s3"]


def test_workers_keep_their_cameras_through_an_outage_of_redis(start, server, redis, camera):
    services = [start(name, cameras(camera.url, "a", "b")) for name in ("one", "two")]
    wait_until(lambda: watching(redis) == [["a"], ["b"]])
    before = len(published(redis))
    with server.frozen():
        for service in services:
            service.await_watching(3)
    for service in services:
        service.await_watching(3)
    assert watching(redis) == [["a"], ["b"]]
    assert len(published(redis)) == before


def test_status_flags_settings_and_clocks_that_disagree(start, host, redis, camera):
    host.enrol(2)
    start("one", cameras(camera.url, "a", "b"))
    start("two", cameras(camera.url, "a") + cameras(camera.url, "b", extra='direction = "in"'))

    def both_at_work():
        at_work = [w for w in workers(redis) if w.cameras and not worker_alarms([w], [], w.model)]
        return len(at_work) == 2 and at_work

    one, two = wait_until(both_at_work)
    [alarm] = host.json("status", "--json")[0]["alarms"]
    assert "in cameras.b. Give each" in alarm

    late = two.model_copy(update={"clock_ahead_s": -30, "settings": one.settings})
    [alarm] = worker_alarms([one, late], [], one.model)
    assert f"{two.host} is 30.0 s behind" in alarm.problem


def test_sighup_applies_what_changed_and_keeps_the_rest(host, redis, camera, stage):
    host.enrol(2, options=("--site", "north"))
    host.configure(cameras(camera.url, "same", "gone", "edited"))
    with host.running("run") as service:
        service.await_cameras(3)
        host.configure(cameras(camera.url, "same", extra="colour = 1"))
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "stay as they were" in service.log)
        assert "cameras.same.colour" in service.log
        assert service.metric("camera_up") == 3

        north = cameras(camera.url, "edited", extra='site = "north"')
        host.configure(cameras(camera.url, "same", "new") + north)
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: watching(redis) == [["edited", "new", "same"]])
        stage.show(2)
        [event] = wait_until(lambda: published(redis, "recognized"))
    assert (event["camera"], event["site"]) == ("edited", "north")
    assert [event["camera"] for event in published(redis, "camera_up")].count("same") == 1
