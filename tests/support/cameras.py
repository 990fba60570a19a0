"""Cameras on loopback that speak TLS, or HTTP, or check a login."""

import hashlib
import itertools
import ssl
from base64 import b64encode
from contextlib import closing, contextmanager, suppress
from typing import ClassVar
from urllib.request import parse_http_list, parse_keqv_list

import cv2

from doorpost.demo.footage import hallway
from doorpost.demo.rtsp import Session, SimulatedCamera

QUICK_FPS = 100


class Mjpeg(Session):
    """HTTP's requests have the same form as RTSP's."""

    login = None

    def answer(self, method, headers):
        if self.login and headers.get("authorization") != f"Basic {b64encode(self.login).decode()}":
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="a"\r\n\r\n')
            return False
        kind = b"Content-Type: multipart/x-mixed-replace; boundary=cut"
        self.wfile.write(b"HTTP/1.0 200 OK\r\n%b\r\n\r\n" % kind)
        for image in self.server.film():
            jpeg = cv2.imencode(".jpg", image)[1].tobytes()
            head = b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d" % len(jpeg)
            self.wfile.write(b"%b\r\n\r\n%b\r\n" % (head, jpeg))
        return False


def basic(username, password):
    return type("Basic", (Mjpeg,), {"login": f"{username}:{password}".encode()})


def is_right_digest(authorization, method, username, password, algorithms=("MD5",)):
    """For the realm "a" and the nonce "n"."""
    given = parse_keqv_list(parse_http_list(authorization.removeprefix("Digest ")))
    algorithm = given.get("algorithm", "MD5")

    def hashed(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    expected = hashed(hashed(username, "a", password), "n", hashed(method, given["uri"]))
    return algorithm in algorithms and given["response"] == expected


def digest(username, password, algorithms=("MD5",)):
    """The session's `refused` lists the wrong logins that it got."""

    class Digest(Session):
        refused: ClassVar = []

        def answer(self, method, headers):
            if given := headers.get("authorization"):
                if is_right_digest(given, method, username, password, algorithms):
                    return super().answer(method, headers)
                self.refused.append(given)
            challenge = 'WWW-Authenticate: Digest realm="a", nonce="n", algorithm={}'
            self.reply(headers, "401 Unauthorized", "\r\n".join(map(challenge.format, algorithms)))
            return True

    return Digest


class TlsCamera(SimulatedCamera):
    def __init__(self, key, chain, *arguments, **options):
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(chain, key)
        super().__init__(*arguments, **options)

    def finish_request(self, request, address):
        with suppress(OSError), self._context.wrap_socket(request, server_side=True) as secure:
            super().finish_request(secure, address)


@contextmanager
def serving(scheme, session=None, key_and_chain=None):
    """Yields the URL of a camera that films the empty hallway."""
    arguments = (lambda: itertools.repeat(hallway())), QUICK_FPS
    session = session or (Mjpeg if scheme.startswith("http") else Session)
    if key_and_chain:
        camera = TlsCamera(*key_and_chain, *arguments, session=session)
    else:
        camera = SimulatedCamera(*arguments, session=session)
    with closing(camera):
        yield camera.url.replace("rtsp", scheme)
