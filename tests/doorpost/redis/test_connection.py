"""Redis behind passwords, TLS and Sentinel."""

from contextlib import ExitStack, closing

import pytest
from redis.backoff import NoBackoff
from redis.retry import Retry

from doorpost.redis.connection import connect
from gallery.store import GalleryStore
from stream.worker.status import workers
from tests.support import servers
from tests.support.command import names
from tests.support.servers import RedisServer, program
from tests.support.waiting import wait_until


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def serve(name, *lines, **options):
            server = RedisServer(tmp_path / name, *lines, binary=program("redis-server"), **options)
            return stack.enter_context(closing(server))

        yield serve


def test_tls_with_a_password_file_and_a_certificate_that_is_checked(doorpost, serve, tmp_path):
    key, certificate = servers.certificate(tmp_path)
    tls = ["port 0", "tls-port {port}", "tls-auth-clients no", f'tls-key-file "{key}"']
    server = serve("tls", *tls, f'tls-cert-file "{certificate}"', "requirepass hunter#2")
    url = f"rediss://127.0.0.1:{server.port}"

    doorpost.env["DOORPOST_REDIS_URL"] = url
    assert "certificate" in doorpost("status", status=1).stderr
    doorpost.env["DOORPOST_REDIS_URL"] = f"{url}?ssl_ca_cert={certificate}"
    assert "spelling" in doorpost("status", status=2).stderr
    doorpost.env["DOORPOST_REDIS_URL"] = f"{url}?ssl_ca_certs={certificate}"
    assert "uthentication" in doorpost("status", status=1).stderr
    (tmp_path / "password").write_text("hunter#2\n")
    doorpost.env["DOORPOST_REDIS_PASSWORD_FILE"] = str(tmp_path / "password")
    doorpost.enrol(2)
    assert "1 people" in doorpost("status").stdout


def test_a_failover_that_loses_writes_loses_no_event(doorpost, serve, camera, stage):
    secured = ("requirepass data", "masterauth data", "repl-diskless-sync-delay 0")
    primary = serve("primary", *secured)
    replica = serve("replica", *secured, f"replicaof 127.0.0.1 {primary.port}")
    old, new = (connect(each.url, 10, "data") for each in (primary, replica))
    new.set_retry(Retry(NoBackoff(), 1))  # Sentinel cuts off the clients of the one it promotes
    wait_until(lambda: new.info()["master_link_status"] == "up")
    sentinel = serve(
        "sentinel",
        "requirepass watch",
        f"sentinel monitor doors 127.0.0.1 {primary.port} 1",
        "sentinel auth-pass doors data",
        "sentinel down-after-milliseconds doors 3000",
        sentinel=True,
    )
    wait_until(lambda: connect(sentinel.url, 10, "watch").sentinel_slaves("doors"))
    doorpost.env["DOORPOST_REDIS_URL"] = (
        f"redis+sentinel://:data@127.0.0.1:{sentinel.port}/doors?sentinel_password=watch"
    )

    doorpost.enrol(2, 3)
    with doorpost.running("run", f"a={camera.url}", f"b={camera.url}", "--workers", 2) as service:
        service.await_cameras(2)
        new.config_set("masterauth", "cut off")
        old.client_kill_filter(_type="replica")
        doorpost.enrol(4)
        wait_until(lambda: service.metric("gallery_templates") == 2 * 9)
        stage.show(2)
        wait_until(lambda: names(old) == ["s2", "s2"])
        assert names(new) == []

        primary.close()
        stage.show(3)
        wait_until(lambda: sorted(names(new)) == ["s2", "s2", "s3", "s3"])
        wait_until(lambda: service.metric("gallery_templates") == 2 * 6)
        serial = GalleryStore(new).head().serial
        wait_until(lambda: [worker.gallery_serial for worker in workers(new)] == [serial] * 2)
        assert service.metric("worker_restarts_total") == 0
