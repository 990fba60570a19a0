import threading
import tomllib
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from doorpost.runtime.sinks import Sinks
from doorpost.settings import Settings
from tests.support.sinks import SECRET


@pytest.fixture
def receiver(host, monkeypatch):
    """A webhook server. `got` has the events by path, and `answers` sets a path's status."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            message = Webhook(server.secret).verify(body, dict(self.headers))
            status = server.answers.get(self.path, 200)
            if status == 200:
                server.got.setdefault(self.path, []).append(message["data"])
            self.send_response(status)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.answers, server.secret = {}, {}, SECRET
        server.table = lambda name, more="": (
            f'[webhooks.{name}]\nurl = "http://127.0.0.1:{server.server_port}/{name}"\n'
            f'secret = "{SECRET}"\n{more}\n'
        )
        host.env["no_proxy"] = "127.0.0.1"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def serving(server, tmp_path, monkeypatch):
    """One run of a host's sinks. It yields a function that applies other settings."""
    monkeypatch.setattr("events.sinks.claim_renewal.RENEW_S", 0.02)
    monkeypatch.setattr("events.consumer_groups.BLOCK_MS", 100)
    monkeypatch.setattr("events.sinks.delivery.LOCK_RETRY_S", 0.05)
    monkeypatch.setattr("events.sinks.delivery.LAST_RETRY_S", 0.05)

    @contextmanager
    def serving(toml, host="a"):
        def apply(toml):
            sinks.apply(Settings(**tomllib.loads(toml), data_dir=tmp_path / host))

        (tmp_path / host).mkdir(exist_ok=True)
        with closing(server.client()) as redis, closing(Sinks(redis)) as sinks:
            apply(toml)
            yield apply

    return serving
