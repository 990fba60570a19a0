"""A receiver that cannot be had is reported with the cause."""

import base64
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bench.mediamtx import free_port, is_listening
from events.sinks import mqtt
from events.sinks.delivery import DeliveryError
from events.sinks.settings import MqttSettings
from events.sinks.webhook import WebhookSink
from tests.support.servers import certificate, program
from tests.support.waiting import wait_until

EVENT = {"id": "1", "type": "recognized", "time": "2026-03-02T08:00:00Z", "camera": "door"}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("own"))


def outcome(sink):
    try:
        sink.send(EVENT, b"{}")
    except DeliveryError as error:
        return str(error)
    return "delivered"


@pytest.fixture(scope="module")
def ports(own):
    """Of one Mosquitto, whose plain listener lets nobody in."""
    key, chain = own
    ports = {"tls": free_port(), "plain": free_port(), "closed": free_port()}
    lines = ["user root", "per_listener_settings true"]  # as root, it must still read the key
    lines += [f"listener {ports['tls']} 127.0.0.1", "allow_anonymous true"]
    lines += [f"certfile {chain}", f"keyfile {key}", f"listener {ports['plain']} 127.0.0.1"]
    (settings := key.with_name("broker.conf")).write_text("\n".join(lines))
    with subprocess.Popen([program("mosquitto"), "-c", settings]) as broker:
        try:
            wait_until(lambda: is_listening(ports["tls"]) and is_listening(ports["plain"]))
            yield ports
        finally:
            broker.kill()


@pytest.mark.parametrize(
    ("host", "port", "tls", "has_ca", "expected"),
    [
        ("127.0.0.1", "tls", True, True, "delivered"),
        ("127.0.0.1", "tls", True, False, "certificate is not trusted: self-signed"),
        ("localhost", "tls", True, True, "certificate is not trusted: Hostname mismatch"),
        ("127.0.0.1", "tls", False, False, "check the settings port and tls"),
        ("127.0.0.1", "plain", False, False, "the broker says: Not authorized"),
        ("127.0.0.1", "closed", False, False, "connection refused"),
    ],
)
def test_mqtt(ports, own, monkeypatch, host, port, tls, has_ca, expected):
    monkeypatch.setattr(mqtt, "TIMEOUT_S", 0.1)
    settings = MqttSettings(
        host=host, port=ports[port], tls=tls, ca_file=own[1] if has_ca else None
    )
    with closing(mqtt.MqttSink(settings, None, [])) as sink:
        wait_until(lambda: expected in outcome(sink), timeout_s=20)


def test_mqtt_settings_that_can_never_work_are_refused():
    with pytest.raises(ValueError, match="not a host's name"):
        mqtt.MqttSink(MqttSettings(host="broker..example"), None, [])
    with pytest.raises(ValueError, match=r"cannot use .*none\.pem"):
        mqtt.MqttSink(MqttSettings(host="127.0.0.1", tls=True, ca_file="none.pem"), None, [])


@contextmanager
def receiver(key, chain):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain, key)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def test_a_webhook_gives_the_cause_and_never_its_url(own, monkeypatch):
    def posted(port):
        secret = base64.b64encode(b"k" * 32).decode()
        with closing(WebhookSink(f"https://127.0.0.1:{port}/?token=hunter2", secret)) as sink:
            return outcome(sink)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert posted(free_port()) == "connection refused"
    with receiver(*own) as port:
        assert posted(port) == "its certificate is not trusted: self-signed certificate"
        monkeypatch.setenv("SSL_CERT_FILE", str(own[1]))
        assert posted(port) == "delivered"
