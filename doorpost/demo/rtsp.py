"""A simulated RTSP camera on loopback. It answers RTSP itself, and FFmpeg packs the video."""

import socketserver
import struct
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av

from engine.arrays import Pixels

RTP_PACKET_BYTES = 1400
RTCP_TYPES = range(200, 205)
# For each encoder: its RTP payload type and name, its pixel format, and its options.
CODECS = {
    "libx264": ("96 H264", "yuv420p", {"preset": "ultrafast", "tune": "zerolatency"}),
    "libx265": (
        "96 H265",
        "yuv420p",
        {"preset": "ultrafast", "tune": "zerolatency", "x265-params": "log-level=none"},
    ),
    "mjpeg": ("26 JPEG", "yuvj420p", {"huffman": "default", "force_duplicated_matrix": "1"}),
}


class Session(socketserver.StreamRequestHandler):
    """One client. RTP is interleaved in the RTSP connection."""

    server: "SimulatedCamera"

    def handle(self) -> None:
        with suppress(OSError, av.FFmpegError):
            while request := self.rfile.readline().decode():
                headers = {}
                while line := self.rfile.readline().decode().strip():
                    name, _, value = line.partition(":")
                    headers[name.lower()] = value.strip()
                if not self.answer(request.split()[0], headers):
                    return

    def answer(self, method: str, headers: dict[str, str]) -> bool:
        """Answers one request. Returns whether the connection stays open for another."""
        if method == "DESCRIBE":
            payload = CODECS[self.server.codec][0]
            lines = ["v=0", f"m=video 0 RTP/AVP {payload[:2]}", f"a=rtpmap:{payload}/90000", ""]
            self.reply(headers, "200 OK", "Content-Type: application/sdp", "\r\n".join(lines))
        elif method == "SETUP":
            self.reply(headers, "200 OK", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
        else:
            self.reply(headers, "200 OK", "Public: DESCRIBE, SETUP, PLAY")
        if method == "PLAY":
            self.play()
        return method != "PLAY"

    def reply(self, request: dict[str, str], status: str, header: str, body: str = "") -> None:
        # We do not read while we play, so the session asks for no keep-alives.
        head = [f"RTSP/1.0 {status}", f"CSeq: {request.get('cseq')}", "Session: 1;timeout=86400"]
        lines = [*head, header, f"Content-Length: {len(body)}", "", body]
        self.wfile.write("\r\n".join(lines).encode())

    def play(self) -> None:
        camera = self.server
        _, pixel_format, options = CODECS[camera.codec]
        sink: Any = self
        with av.open(sink, "w", format="rtp", buffer_size=RTP_PACKET_BYTES) as muxer:
            stream: Any = muxer.add_stream(camera.codec, camera.fps, options)
            encoder: Any = None
            started_s = time.monotonic()
            for number, image_bgr in enumerate(camera.film()):
                height, width = image_bgr.shape[:2]
                if encoder is None:
                    context = stream.codec_context
                    context.width, context.height, context.pix_fmt = width, height, pixel_format
                if encoder is None or (encoder.width, encoder.height) != (width, height):
                    encoder = camera.encoder(width, height)
                if camera.closed.wait(started_s + number / camera.fps - time.monotonic()):
                    return
                frame = av.VideoFrame.from_ndarray(image_bgr, "bgr24")
                frame.pts = number
                for packet in encoder.encode(frame):
                    packet.stream = stream
                    self.send(muxer, packet)

    def send(self, muxer: av.container.OutputContainer, packet: Any) -> None:
        muxer.mux(packet)

    def write(self, packet: bytes) -> None:
        """Sends one RTP or RTCP packet. The muxer calls this, taking the session for a file."""
        channel = int(packet[1] in RTCP_TYPES)
        self.wfile.write(struct.pack(">cBH", b"$", channel, len(packet)) + packet)


class SimulatedCamera(socketserver.ThreadingTCPServer):
    """Plays `film()`, a sequence of BGR images, to each client in real time."""

    daemon_threads = True
    allow_reuse_address = True

    def __init__(
        self,
        film: Callable[[], Iterable[Pixels]],
        fps: int,
        codec: str = "libx264",
        keyframe_interval_s: float = 1,
        session: type[Session] = Session,
    ) -> None:
        super().__init__(("127.0.0.1", 0), session)
        self.film, self.fps, self.codec = film, fps, codec
        self._keyframe_interval_s = keyframe_interval_s
        self.url = f"rtsp://127.0.0.1:{self.server_address[1]}/door"
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def encoder(self, width: int, height: int) -> Any:
        _, pixel_format, options = CODECS[self.codec]
        encoder: Any = av.CodecContext.create(self.codec, "w")
        encoder.width, encoder.height, encoder.pix_fmt = width, height, pixel_format
        encoder.time_base = Fraction(1, self.fps)
        encoder.gop_size = round(self._keyframe_interval_s * self.fps)
        encoder.thread_count = 1
        encoder.bit_rate = 4 * width * height
        encoder.options = dict(options)
        return encoder

    def close(self) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()
