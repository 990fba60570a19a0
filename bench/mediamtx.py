"""A real RTSP server on loopback, and recordings played into it in real time."""

import json
import random
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av

OTHER_PROTOCOLS = ("rtmp", "hls", "webrtc", "srt")
PORTS = range(12_000, 32_000)
"""These lie below the ports that the kernel gives to outgoing connections."""

CLAIMS_KEPT = 50
_claims: list[socket.socket] = []
"""A UDP socket claims the number, and leaves the TCP port free."""


def free_port() -> int:
    """A free port that no other caller gets, even while its server has yet to start."""
    while True:
        port, claim = random.SystemRandom().choice(PORTS), socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        if len(_claims) > CLAIMS_KEPT:
            _claims.pop(0).close()
        return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _udp_pair() -> tuple[str, str]:
    """An even port and the next, as RTP wants them. `free_port` claims neither."""
    port = PORTS.stop + 2 * (free_port() % 350)
    return f"127.0.0.1:{port}", f"127.0.0.1:{port + 1}"


@contextmanager
def mediamtx(
    viewer: tuple[str, str] | None = None, port: int = 0, transport: str = "tcp"
) -> Iterator[str]:
    """Yields the server's URL. With a `viewer`, reading needs that username and password."""
    port = port or free_port()
    settings: dict[str, Any] = dict.fromkeys(OTHER_PROTOCOLS, False)
    settings |= {
        "logLevel": "error",
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": [transport],
        "writeQueueSize": 4096,
        "paths": {"all_others": {}},
    }
    if transport == "udp":
        settings |= dict(zip(("rtpAddress", "rtcpAddress"), _udp_pair(), strict=True))
    if viewer:
        settings["authInternalUsers"] = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": viewer[0], "pass": viewer[1], "permissions": [{"action": "read"}]},
        ]
    with TemporaryDirectory() as folder:
        Path(folder, "mediamtx.yml").write_text(json.dumps(settings))
        with subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder) as server:
            try:
                while not is_listening(port):
                    if server.poll() is not None:
                        raise RuntimeError("MediaMTX did not start.")
                    time.sleep(0.02)
                yield f"rtsp://127.0.0.1:{port}"
            finally:
                server.kill()


class Player:
    """Publishes a recording's packets as they are, at their own pace.

    Until `play`, and after it, it repeats the first keyframe: a camera that shows a still scene.
    """

    STILL_S = 0.1

    def __init__(self, video: Path, url: str, transport: str = "tcp") -> None:
        self._video, self._url, self._transport = video, url, transport
        self._delays_s: list[float] = []
        self._closing = threading.Event()
        self.starts_s: list[float] = []
        """The Unix time at which each playback began."""
        self.idle = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def play(self, delays_s: Sequence[float] = (0,)) -> None:
        """Plays the recording once after each delay. `idle` is set when that is over."""
        self._delays_s.extend(delays_s)
        self.idle.clear()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        with ExitStack() as stack:
            source = stack.enter_context(av.open(str(self._video)))
            packets = [packet for packet in source.demux(video=0) if packet.size]
            options = {"rtsp_transport": self._transport}
            self._sink = stack.enter_context(av.open(self._url, "w", "rtsp", options=options))
            self._stream = self._sink.add_stream_from_template(source.streams.video[0])
            self._started_s, self._position_s = time.monotonic(), 0.0
            while not self._closing.is_set():
                if not self._delays_s:
                    self._send(packets[:1])
                    if not self._delays_s:
                        self.idle.set()
                    continue
                until_s = self._position_s + self._delays_s[0]
                while self._position_s < until_s:
                    self._send(packets[:1])
                ahead_s = self._started_s + self._position_s - time.monotonic()
                self.starts_s.append(time.time() + ahead_s)
                self._send(packets)
                self._delays_s.pop(0)

    def _send(self, packets: Sequence[Any]) -> None:
        time_base = packets[0].time_base
        shift = round(self._position_s / time_base) - packets[0].dts
        for packet in packets:
            due_s = self._started_s + (packet.dts + shift) * time_base
            if self._closing.wait(due_s - time.monotonic()):
                break
            copy: Any = av.Packet(bytes(packet))
            copy.stream, copy.time_base = self._stream, time_base
            copy.pts, copy.dts = packet.pts + shift, packet.dts + shift
            copy.is_keyframe = packet.is_keyframe
            self._sink.mux(copy)
        self._position_s = float((packets[-1].dts + shift) * time_base) + self.STILL_S
