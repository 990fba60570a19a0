"""The service starts in any order with its stores, and stops rather than limp."""

import json
from contextlib import ExitStack, closing, suppress

import psutil
import pytest
from filelock import FileLock

from bench.history import downgrade
from bench.outages import frozen
from bench.postgres import Postgres, initdb
from gallery.store import HEAD
from records.database.backend import engine_for
from tests.support.command import names
from tests.support.servers import program
from tests.support.waiting import wait_until


def with_patch(host, code):
    """It runs at the start of each of the host's processes."""
    (folder := host.folder / "patch").mkdir()
    (folder / "sitecustomize.py").write_text(code)
    host.env["PYTHONPATH"] = ":".join(filter(None, (str(folder), host.env.get("PYTHONPATH"))))


def test_it_waits_for_redis_and_records_once_the_database_is_there(
    host, server, redis, camera, stage
):
    program(initdb())
    with closing(Postgres()) as postgres:
        host.env["DOORPOST_DATABASE_URL"] = f"{postgres.url}/postgres"
        host.enrol(2)
        postgres.stop()
        server.close()
        stage.show(2)
        with host.running("run", camera.url) as service:
            wait_until(lambda: service.get("/readyz") == (503, "waiting for Redis\n"))
            server.start()
            wait_until(lambda: service.get("/readyz")[0] == 200)
            wait_until(lambda: names(redis) == ["s2"])
            wait_until(lambda: service.metric("alarm", kind="database"))
            postgres.start()
            wait_until(lambda: "#/welcome" in service.log and not service.metric("alarm"))
            wait_until(lambda: service.metric("group_lag_seconds") == 0)
        assert len(host.json("report", "--from", "yesterday", "--kind", "passages", "--json")) == 1


def test_a_database_that_freezes_is_an_alarm(host):
    program(initdb())
    with_patch(host, "import doorpost.runtime.background_jobs as jobs; jobs.SILENT_S = 5")
    with closing(Postgres()) as postgres:
        host.env["DOORPOST_DATABASE_URL"] = f"{postgres.url}/postgres"
        with host.running("serve") as service:
            wait_until(lambda: "#/welcome" in service.log and not service.metric("alarm"))
            with ExitStack() as stack:
                for backend in psutil.Process(postgres.pid).children():
                    with suppress(psutil.NoSuchProcess):  # its connection has closed meanwhile
                        stack.enter_context(frozen(backend))
                wait_until(lambda: service.metric("alarm", kind="database"))
            wait_until(lambda: not service.metric("alarm"))


@pytest.mark.long
def test_a_slow_migration_is_no_fault_and_costs_no_event(host, redis, camera, stage):
    host.enrol(2)
    downgrade(database := engine_for(path := host.data_dir / "records.sqlite"))
    database.dispose()
    with_patch(host, "import doorpost.runtime.background_jobs as jobs; jobs.SILENT_S = 3")
    stage.show(2)
    with FileLock(f"{path}.upgrade.lock") as migrating, host.running("run", camera.url) as service:
        wait_until(lambda: service.get("/readyz")[0] == 200 and names(redis) == ["s2"])
        wait_until(lambda: service.metric("group_lag_seconds") > 4)
        assert "Upgrading the database" in service.log
        assert not service.metric("alarm")
        migrating.release()
        wait_until(lambda: service.metric("group_lag_seconds") == 0)
        assert "ERROR" not in service.log
    assert len(host.json("report", "--from", "yesterday", "--kind", "passages", "--json")) == 1


def test_it_can_be_stopped_while_it_waits(host, server, camera):
    with server.away(), host.running("run", camera.url) as service:
        wait_until(lambda: "Waiting for Redis" in service.log)
        service.stop()


def test_it_is_not_ready_before_its_sites_are_loaded(host, camera):
    host.enrol(2)
    gate = host.folder / "gate"
    with_patch(
        host,
        f"""
import os, time
from gallery.search.replica import Replica
load = Replica._load
def slowly(*arguments):
    open("loading", "w").close()
    while not os.path.exists({str(gate)!r}):
        time.sleep(0.02)
    return load(*arguments)
Replica._load = slowly
""",
    )
    with host.running("run", camera.url) as service:
        wait_until(lambda: (host.folder / "loading").exists() and service.metric("worker_up"))
        assert service.get("/readyz") == (503, "worker 0: gallery loading\n")
        gate.touch()
        wait_until(lambda: service.get("/readyz")[0] == 200)


def test_an_outbox_that_cannot_be_opened_is_an_alarm_and_stops_no_event(host, redis, camera, stage):
    host.enrol(2)
    for number in (0, 9):
        (host.data_dir / f"outbox/{number}.lock").mkdir(parents=True)
        (host.data_dir / f"outbox/{number}.sqlite").touch()
    with host.running("run", camera.url) as service:
        wait_until(lambda: service.metric("alarm", kind="outbox"))
        stage.show(2)
        wait_until(lambda: names(redis) == ["s2"])
        assert "0.sqlite" in host.alarms()


@pytest.mark.parametrize("where", ["worker", "service"])
def test_a_thread_that_dies_takes_its_process_with_it(host, camera, where):
    victim = {
        "worker": "stream.worker.preview.Previews._subscribed",
        "service": "uvicorn.Server.main_loop",
    }
    with_patch(host, f"from unittest.mock import patch\npatch({victim[where]!r}, None).start()")
    with host.running("run", camera.url) as service:
        if where == "worker":
            wait_until(lambda: service.metric("worker_restarts_total"))
        else:
            assert service.process.wait(60) == 1
        assert "'NoneType' object is not callable" in service.log


def test_a_newer_gallery_stops_the_service_with_a_message(host, redis, camera):
    host.enrol(2)
    with host.running("run", camera.url) as service:
        service.await_cameras()
        redis.set(HEAD, json.dumps(json.loads(redis.get(HEAD)) | {"format": 99}))
        assert service.process.wait(60) == 1
    assert ("Upgrade Doorpost" in service.log, "Traceback" in service.log) == (True, False)
    assert "newer Doorpost" in host("run", camera.url, status=1).stderr
