import itertools
import json
import re
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest

from doorpost.demo.footage import orl_photo
from doorpost.web.state import MAX_STREAMS
from tests.support.command import names
from tests.support.records import passed
from tests.support.servers import certificate
from tests.support.waiting import wait_until

PASSWORD = "correct horse"
OPEN = {("post", "/session"), ("post", "/session/ticket")}
FOR_VIEWERS = {
    "who_am_i",
    "sign_out",
    "list_people",
    "get_person",
    "advise",
    "list_choices",
    "get_today",
    "list_alarms",
    "list_cameras",
    "list_events",
    "follow_events",
    "get_report",
    "get_attendance",
    "get_day",
    "list_review",
    "list_calendar",
    "list_closed_months",
    "list_rules",
    "list_models",
}
FOR_OPERATORS = {
    "add_photo",
    "get_photo",
    "delete_photo",
    "save_person",
    "add_person",
    "retire_person",
    "reinstate_person",
    "import_roster",
    "preview",
    "correct",
    "decide_review",
    "add_to_calendar",
    "add_public_holidays",
    "remove_from_calendar",
    "close_month",
    "punch",
    "list_settings",
    "list_setting_changes",
    "save_setting",
    "remove_setting",
}


def ticket_of(service):
    return wait_until(lambda: re.search(r"#/welcome/(\S+)", service.log))[1]


def test_every_route_asks_for_its_role(host, key, client_of):
    keys = {role: key(role) for role in ("viewer", "operator", "punch")}
    with host.running("serve") as service:
        nobody = client_of(service)
        for path, methods in nobody.get("/openapi.json").json()["paths"].items():
            for method, operation in methods.items():
                route, name = (
                    re.sub("{.*?}", "x", path.removeprefix("/api/v1")),
                    operation["operationId"],
                )
                if (method, route) not in OPEN:
                    assert nobody.request(method, route).status_code == 401, name
                    too_low = (
                        [] if name in FOR_VIEWERS else ["viewer"] if name in FOR_OPERATORS else keys
                    )
                    for role in too_low if name == "punch" else {*too_low, "punch"}:
                        assert (
                            client_of(service, keys[role]).request(method, route).status_code == 403
                        ), name
        viewer = client_of(service, keys["viewer"])
        assert viewer.get("/people").status_code == 200
        host("keys", "revoke", "viewer-key")
        assert viewer.get("/people").status_code == 401
    assert not any(
        keys["operator"].encode() in path.read_bytes() for path in host.data_dir.glob("records*")
    )


def test_the_first_way_in_then_sessions_csrf_and_the_limit_on_guesses(host, client_of):
    with host.running("serve") as service:
        browser, first = client_of(service), {"ticket": ticket_of(service), "password": PASSWORD}
        assert (
            browser.post("/session/ticket", json=first | {"password": "short"}).status_code == 409
        )
        reply = browser.post("/session/ticket", json=first)
        assert re.search("HttpOnly.*SameSite=strict", reply.headers["set-cookie"])
        assert client_of(service).post("/session/ticket", json=first).status_code == 401

        assert browser.patch("/people/a", json={}).status_code == 403
        browser.headers["X-CSRF-Token"] = reply.json()["csrf_token"]
        assert browser.patch("/people/a", json={}).status_code == 200
        assert [entry["action"] for entry in browser.get("/audit").json()] == [
            "added a person",
            "signed in",
            "chose a password",
        ]
        stolen = client_of(service, cookies=dict(browser.cookies))
        browser.delete("/session")
        assert stolen.get("/session").status_code == 401

        assert (
            browser.post("/session", json={"name": "Admin", "password": PASSWORD}).status_code
            == 200
        )
        guesses = [{"name": "admin", "password": word} for word in [*"abcde", PASSWORD]]
        spoofed = [
            browser.post("/session", json=g, headers={"X-Forwarded-For": f"192.0.2.{n}"})
            for n, g in enumerate(guesses)
        ]
        assert [each.status_code for each in spoofed] == [401] * 5 + [429]
    with host.running("serve") as service:
        wait_until(lambda: "The console is at" in service.log)
        assert "welcome" not in service.log


def test_https_a_trusted_proxy_and_the_metrics_token(host, client_of, tmp_path):
    key, chain = certificate(tmp_path)
    host.configure(
        f'[http]\ncertificate_file = "{chain}"\nkey_file = "{key}"\n'
        'trusted_proxies = ["127.0.0.1"]\nmetrics_token = "scrape"'
    )
    with host.running("serve") as service:
        client = client_of(service, verify=ssl.create_default_context(cafile=chain))
        login = {"ticket": ticket_of(service), "password": PASSWORD}
        reply = client.post("/session/ticket", json=login, headers={"X-Forwarded-For": "192.0.2.7"})
        assert "Secure" in reply.headers["set-cookie"]
        assert client.get("/audit").json()[0]["detail"] == "192.0.2.7"
        metrics = client.base_url.join("/metrics")
        assert client.get(metrics).status_code == 401
        assert client.get(metrics, headers={"Authorization": "Bearer scrape"}).status_code == 200


def test_events_are_paged_and_a_live_stream_resumes(host, redis, key, client_of):
    def follow(headers, then):
        with client.stream("GET", "/events/live?type=recognized", headers=headers) as reply:
            then()
            pairs = itertools.pairwise(reply.iter_lines())
            data_line, id_line = next(pair for pair in pairs if pair[0].startswith("data: "))
            return id_line[4:], json.loads(data_line[6:])["person_id"]

    events = [passed(redis, f"p{number % 2}", "2026-03-02T08:00") for number in range(7)]
    with host.running("serve") as service:
        client, found, cursor = client_of(service, key("viewer")), [], {}
        wait_until(lambda: len(client.get("/events").json()["events"]) == 7)
        while cursor is not None:
            page = client.get("/events", params={"person_id": "p0", "limit": 3, **cursor}).json()
            found, cursor = found + page["events"], page["next"] and {"cursor": page["next"]}
        assert sorted(each["id"] for each in found) == sorted(each["id"] for each in events[::2])

        last_id, who = follow(
            {}, lambda: [passed(redis, each, "2026-03-02T09:00") for each in (None, "ana", "bo")]
        )
        assert (who, follow({"Last-Event-ID": last_id}, lambda: None)[1]) == ("ana", "bo")


def test_uploads_are_limited_and_a_stalled_one_delays_no_camera(
    host, redis, key, client_of, camera, stage
):
    secret = key("operator")
    with host.running("run", camera.url) as service:
        client = client_of(service, secret)
        head = "POST /api/v1/people/x/photos HTTP/1.1\r\nHost: a\r\n"
        head += f"Authorization: Bearer {secret}\r\nContent-Length: "
        stalled = [socket.create_connection(("127.0.0.1", client.base_url.port)) for _ in range(51)]
        for number, connection in enumerate(stalled):
            connection.sendall(f"{head}{1000 if number else 10**9}\r\n\r\n".encode())
        assert b" 413 " in stalled[0].recv(100)
        assert client.patch("/people/x", json={"valid_until": 0}).status_code == 422
        assert client.patch("/people/x", content=iter([b" " * 40_000] * 2)).status_code == 413

        for number in (1, 2, 3):
            outcome = client.post(
                "/people/HR%2F7/photos", content=orl_photo(2, number).read_bytes()
            ).json()
            assert (outcome["person_id"], outcome["status"]) == ("HR/7", "enrolled")
        assert "not a JPEG" in client.post("/people/x/photos", content=b"junk").json()["reason"]
        stage.show(2)
        wait_until(lambda: names(redis) == ["HR/7"])
        assert "HR/7" not in service.get("/metrics")[1]


def test_a_mistyped_word_is_refused_and_not_taken_for_something_else(host, key, client_of):
    with host.running("serve") as service:
        client = client_of(service, key("operator"))
        for fields in ({"sites": ["defualt"]}, {"shift": "nope"}, {"groups": ["R&D, Berlin"]}):
            assert client.patch("/people/a", json=fields).status_code in (409, 422)
        assert client.get("/people").json()["total"] == 0
        assert "Did you mean person_id" in client.get("/reports/days?person=a").json()["detail"]
        assert client.get("/events?type=recognised").status_code == 422
        assert client.post("/people/a/photos", files={"photo": b"x"}).status_code == 415


def test_a_site_can_switch_previews_off(host, key, client_of, camera):
    host.configure("[sites.default]\npreview = false")
    with host.running("run", f"front={camera.url}") as service:
        client = client_of(service, key("operator"))
        wait_until(lambda: client.get("/cameras").json()["cameras"])
        assert client.get("/cameras/front/preview").status_code == 403


@pytest.mark.long
@pytest.mark.timeout(600)
def test_the_api_keeps_to_its_spec(host, key, client_of, tmp_path):
    with host.running("serve") as service:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{client_of(service).base_url}openapi.json",
        ]
        command += ["-H", f"Authorization: Bearer {key('admin')}", "--seed=1", "--max-examples=8"]
        # The camera routes would connect to the hosts that it makes up.
        skipped = "/(live|preview|walk-test|camera-streams|camera-trials)$"
        command += ["--phases=examples,coverage,fuzzing", f"--exclude-path-regex={skipped}"]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=host.env | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        assert "Traceback" not in service.log


def test_a_stream_that_is_closed_frees_its_slot_and_its_camera(host, redis, key, client_of, camera):
    def subscribers():
        return redis.pubsub_numsub("doorpost:preview:front")[0][1]

    def is_accepted():
        with client.stream("GET", "/events/live") as reply:
            return reply.status_code == 200

    with host.running("run", f"front={camera.url}") as service:
        client = client_of(service, key("operator"), limits=httpx2.Limits(max_connections=None))
        wait_until(lambda: client.get("/cameras").json()["cameras"])
        with ExitStack() as stack:
            preview = stack.enter_context(client.stream("GET", "/cameras/front/preview"))
            lines = preview.iter_lines()
            frame = next(line for line in lines if line.startswith("data: "))
            assert json.loads(frame[6:]).keys() == {"jpeg", "faces", "zone", "time_s"}
            assert subscribers() == 1
            for _ in range(MAX_STREAMS - 1):
                stack.enter_context(client.stream("GET", "/events/live")).raise_for_status()
            assert not is_accepted()
        wait_until(lambda: is_accepted() and not subscribers())
    assert "Traceback" not in service.log
