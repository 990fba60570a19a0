"""The list of alarms, from a running service."""

import pytest

from tests.support.waiting import wait_until

pytestmark = pytest.mark.long


def test_the_api_and_the_command_give_one_list_and_a_limited_key_only_its_share(
    host, server, redis, camera, key, client_of
):
    def alarms(client):
        return client.get("/alarms").raise_for_status().json()["alarms"]

    def kinds(client):
        return sorted(each["kind"] for each in alarms(client))

    admin_key = key("admin")
    limited_key = host("keys", "add", "lee", "--site", "default").stdout.strip()
    with host.running("run") as service:
        admin, limited = client_of(service, admin_key), client_of(service, limited_key)
        wait_until(lambda: service.get("/readyz")[0] == 200)
        wait_until(lambda: alarms(admin) == [])

        for name, value in {
            "sites.annex": {},
            "cameras.back": {"url": camera.url, "site": "annex"},
        }.items():
            admin.put(f"/settings/{name}", json={"value": value, "version": 0}).raise_for_status()
        service.await_cameras()
        wait_until(lambda: kinds(admin) == ["people"])
        camera.close()
        redis.xadd("doorpost:events", {"json": "no event"})
        (host.data_dir / "backups").touch()
        schedule = {"value": {"daily_at": "02:00"}, "version": 0}
        admin.put("/settings/backups", json=schedule).raise_for_status()
        wait_until(lambda: kinds(admin) == ["backup", "camera", "events", "people"])
        assert service.metric("alarm", kind="backup") == 1
        assert alarms(limited) == []

        wait_until(lambda: host.json("status", "--json")[0]["all_alarms"] == alarms(admin))
        assert "ALARM: The camera back is down: " in host("status").stdout
        sentences = [f"{a['problem']} {a['cure']}" for a in alarms(admin) if a["kind"] != "camera"]
        assert admin.get("/cameras").json()["alarms"] == sentences

        with server.away():
            wait_until(lambda: kinds(admin) == ["redis"])
            assert str(server.port) in alarms(admin)[0]["problem"]
            [told] = alarms(limited)
            assert told["problem"] == "Doorpost cannot read the state of the cameras."
        wait_until(lambda: "backup" in kinds(admin) and "redis" not in kinds(admin))
