"""What deploy/nginx.conf promises, beyond the browser tests that run behind it."""

import re
import ssl
from contextlib import contextmanager

import httpx2
import pytest

from bench.mediamtx import free_port
from tests.support.factory import PASSWORD
from tests.support.nginx import nginx
from tests.support.records import passed
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long


@contextmanager
def proxied(host):
    """The public address, and a client for it, before the service starts."""
    host.env["DOORPOST_HTTP__PORT"] = port = str(free_port())
    with nginx(f"http://127.0.0.1:{port}") as proxy:
        verify = ssl.create_default_context(cafile=proxy.certificate)
        options = {"verify": verify, "trust_env": False, "timeout": 60}
        with httpx2.Client(base_url=proxy.address, **options) as client:
            yield proxy.address, client


def sign_in(client, service, **headers):
    link = wait_until(lambda: re.search(r"(http\S+)/#/welcome/(\S+)", service.log))
    login = {"ticket": link[2], "password": PASSWORD}
    reply = client.post("/api/v1/session/ticket", json=login, headers=headers)
    client.headers["X-CSRF-Token"] = reply.json()["csrf_token"]
    return link[1]


def cookies_of(client):
    return [(cookie.path, cookie.secure) for cookie in client.cookies.jar]


def test_ids_uploads_streams_and_the_cookie_pass_without_any_setting(host, redis):
    with proxied(host) as (address, client):
        away = client.get("/")
        assert (away.status_code, away.headers["Refresh"]) == (502, "5")
        with host.running("serve") as service:
            assert client.get(address).headers["Location"] == "/door/"
            sign_in(client, service)
            assert cookies_of(client) == [("/door/", True)]
            assert (service.get("/metrics")[0], client.get("/metrics").status_code) == (200, 404)

            roster = "id,name\na/b,One\na//b,Two\nb?%,Three"
            client.post("/api/v1/roster", content=roster).raise_for_status()
            for encoded, name in (("a%2Fb", "One"), ("a%2F%2Fb", "Two"), ("b%3F%25", "Three")):
                assert client.get(f"/api/v1/people/{encoded}").json()["name"] == name
            refusal = client.post("/api/v1/roster", content=bytes(110_000_000))
            assert refusal.json() == {"detail": "The request is larger than 50 MB."}

            with client.stream("GET", "/api/v1/events/live") as stream:
                passed(redis, "a/b", "2026-03-02T08:00")
                assert "One" in next(each for each in stream.iter_lines() if "data:" in each)
            client.delete("/api/v1/session")
            assert cookies_of(client) == []


def test_with_the_manual_s_settings_links_are_public_and_no_client_names_its_own_address(host):
    with proxied(host) as (address, client):
        host.configure(f'[http]\npublic_url = "{address}"\ntrusted_proxies = ["127.0.0.1"]')
        with host.running("serve") as service:
            assert sign_in(client, service, **{"X-Forwarded-For": "192.0.2.7"}) == address
            assert cookies_of(client) == [("/door", True)]
            assert client.get("/api/v1/audit").json()[0]["detail"] == "127.0.0.1"
            client.delete("/api/v1/session")
            assert cookies_of(client) == []
