"""The console's settings reach running workers, also on a host that has no database."""

from contextlib import closing

import httpx2
import pytest

from doorpost.demo.footage import FPS
from doorpost.demo.rtsp import SimulatedCamera
from stream.worker.status import workers
from tests.support.cameras import digest
from tests.support.command import published
from tests.support.servers import address_of
from tests.support.waiting import wait_until


@pytest.mark.long
def test_a_change_reaches_a_worker_and_leaves_its_other_cameras_running(
    host, make_host, server, redis, camera, stage
):
    host.enrol(2)
    key = host("keys", "add", "installer", "--role", "admin").stdout.strip()
    headers = {"Authorization": f"Bearer {key}"}
    remote = make_host("remote")
    remote.env["DOORPOST_REDIS_URL"] = server.url
    remote.configure(f'[cameras.old]\nurl = "{camera.url}"')

    def running():
        return {each.name: each for worker in workers(redis) for each in worker.cameras if each.up}

    with (
        closing(SimulatedCamera(stage, FPS, session=digest("ann", "s3cret"))) as locked,
        host.running("serve") as main,
        remote.running("worker") as worker,
        httpx2.Client(
            base_url=f"{address_of(main)}/api/v1", headers=headers, trust_env=False
        ) as api,
    ):

        def save(name, value, version=0):
            body = {"value": value, "version": version}
            return api.put(f"/settings/{name}", json=body).raise_for_status().json()

        wait_until(lambda: "old" in running())
        side = save("cameras.side", {"url": locked.url, "username": "ann", "password": "s3cret"})
        wait_until(lambda: "side" in running())
        save("scenes.gate", {"passage_gap_s": 5, "liveness": False})
        rules = {"scene": "gate", "access": [{"groups": ["staff"]}]}
        side = save("cameras.side", side["value"] | rules, side["version"])
        wait_until(lambda: "side" in (now := running()) and now["side"].scene == "gate")
        stage.show(2)
        [event] = wait_until(
            lambda: [each for each in published(redis, "recognized") if each["camera"] == "side"]
        )
        assert event["access"] == "denied"
        api.delete(f"/settings/cameras.side?version={side['version']}").raise_for_status()
        wait_until(lambda: list(running()) == ["old"])

        assert [each["camera"] for each in published(redis, "camera_up")].count("old") == 1
        assert "s3cret" not in main.log + worker.log
    assert not (remote.data_dir / "records.sqlite").exists()
