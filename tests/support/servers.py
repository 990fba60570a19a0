"""Real Redis servers on loopback, which a test may stop, freeze and start again."""

import re
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager

import pytest
from redis import BusyLoadingError, Redis, RedisError

from bench.mediamtx import free_port, is_listening
from bench.postgres import Postgres, initdb
from doorpost.redis.connection import connect
from doorpost.redis.embedded_server import server_binary
from tests.support.waiting import wait_until

DURABLE = ('save ""', "appendonly yes")


def program(name):
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def address_of(service):
    return wait_until(lambda: re.search(r"(https?://\S+)/metrics", service.log))[1]


def certificate(folder):
    """A key, and a self-signed certificate for 127.0.0.1."""
    key, chain = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", chain]
    subprocess.run(command, check=True, capture_output=True)
    return key, chain


class RedisServer:
    def __init__(self, folder, *lines, binary=None, sentinel=False):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        common = ["bind 127.0.0.1", f"port {self.port}", f'dir "{folder}"', "logfile server.log"]
        lines = [*common, *(line.format(port=self.port) for line in lines or DURABLE)]
        (folder / "server.conf").write_text("\n".join(lines))
        self._command = [binary or server_binary(), folder / "server.conf"]
        self._command += ["--sentinel"] if sentinel else []
        self.start()

    def client(self, timeout_s=10):
        return connect(self.url, timeout_s)

    def start(self):
        self.process = subprocess.Popen([str(word) for word in self._command])
        wait_until(lambda: is_listening(self.port) and not self._is_loading())

    def _is_loading(self):
        """Redis listens before it has read its files. Any other refusal is the test's to meet."""
        try:
            with Redis("127.0.0.1", self.port, retry=None, socket_timeout=10) as client:
                client.ping()
        except RedisError as error:
            return isinstance(error, BusyLoadingError)
        return False

    def close(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    @contextmanager
    def away(self):
        self.close()
        try:
            yield
        finally:
            self.start()


def postgres():
    program(initdb())
    return closing(Postgres())
