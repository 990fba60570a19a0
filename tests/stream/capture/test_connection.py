"""Cameras that bend the rules of HTTP and RTSP, as cheap ones do."""

import itertools
import re
import struct
from contextlib import closing, contextmanager, suppress

import cv2
import numpy as np
import pytest

from bench.films import write_video
from bench.mediamtx import Player, mediamtx
from doorpost.demo.footage import hallway
from doorpost.demo.rtsp import Session, SimulatedCamera
from stream.cameras import CameraSettings
from stream.capture import cures
from stream.capture.errors import LoginRefusedError, SourceError
from stream.capture.source import Source, Timeouts
from stream.capture.survey import Survey
from stream.scenes import BUILT_IN
from tests.support.cameras import is_right_digest, serving
from tests.support.servers import program
from tests.support.waiting import wait_until

STEP = 8
HEAD = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
BRIEF = Timeouts(open_s=0.4, read_s=0.2)


def source_of(url, timeouts=None, **table):
    camera = CameraSettings(url=url, **table).resolve("front", BUILT_IN["attendance"])
    return Source(camera, timeouts)


def jpeg(number):
    """A picture whose brightness is its number."""
    noise = np.random.default_rng(0).integers(0, 3, (120, 160, 3), np.uint8)
    return cv2.imencode(".jpg", noise + STEP * (number % 30))[1].tobytes()


def numbers(source, count):
    frames = (source.to_frame(f, 0, 0) for _, f in itertools.islice(source.timed_frames(), count))
    return [round(frame.crop_bgr((0, 0, 160, 120), (4, 4)).mean() / STEP) for frame in frames]


def without_huffman_tables(data):
    while (start := data.find(b"\xff\xc4")) > 0:
        data = data[:start] + data[start + 2 + struct.unpack_from(">H", data, start + 2)[0] :]
    return data


def streaming(part, boundary=b"cut", pause_s=0):
    class Streaming(Session):
        def answer(self, method, headers):
            kind = b"Content-Type: multipart/x-mixed-replace; boundary=" + boundary
            self.wfile.write(b"HTTP/1.0 200 OK\r\n%b\r\n\r\n" % kind)
            for number in itertools.count():
                self.wfile.write(part(jpeg(number)))
                if self.server.closed.wait(pause_s):
                    break

    return Streaming


def by_the_book(data):
    return b"--cut\r\n" + HEAD % len(data) + data + b"\r\n"


MJPEG = {
    "by the book": streaming(by_the_book),
    "boundary last": streaming(lambda data: HEAD % len(data) + data + b"\r\n--cut\r\n"),
    "quoted boundary": streaming(by_the_book, b'"cut"'),
    "another boundary": streaming(by_the_book, b"other"),
    "no dashes": streaming(lambda data: by_the_book(data)[2:]),
    "no length": streaming(lambda data: b"--cut\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % data),
    "short length": streaming(lambda data: by_the_book(data[:-9])[:-2] + data[-9:] + b"\r\n"),
    "no type": streaming(lambda data: b"--cut\r\n\r\n%b\r\n" % data),
    "padding": streaming(lambda data: by_the_book(data) + bytes(7) + b"\r\n"),
    "only pictures": streaming(lambda data: data),
    "no Huffman tables": streaming(lambda data: by_the_book(without_huffman_tables(data))),
}


@pytest.mark.parametrize("name", MJPEG)
def test_mjpeg_plays_whatever_lies_between_its_pictures(name):
    with serving("http", MJPEG[name]) as url, source_of(url + ".jpg") as source:
        first, *rest = numbers(source, 8)
    assert rest == list(range(first + 1, first + 8))
    assert source.damaged_packets == 0


@pytest.mark.long
@pytest.mark.parametrize("name", ["by the book", "boundary last"])
def test_the_rate_of_mjpeg_is_measured(name):
    part = (
        by_the_book if name == "by the book" else lambda data: by_the_book(data)[7:] + b"--cut\r\n"
    )
    with serving("http", streaming(part, pause_s=0.25)) as url, source_of(url) as source:
        survey = Survey(source)
        next(frame for frame in survey.frames() if frame.time_s > 2)
    assert 2 < survey.fps < 4.5


def test_an_endless_reply_without_pictures_is_not_searched_for_one():
    sent = itertools.count()

    def part(_):
        return b"%063d\n" % next(sent) * 1024

    with serving("http", streaming(part)) as url, pytest.raises(SourceError, match="no video"):
        source_of(url)
    assert next(sent) < 1000


def snapshots(pictures, password=None, has_length=True):
    class Snapshots(Session):
        def answer(self, method, headers):
            given = headers.get("authorization")
            if password and not (given and is_right_digest(given, method, "viewer", password[0])):
                challenge = b'WWW-Authenticate: Digest realm="a", nonce="n"'
                self.wfile.write(b"HTTP/1.0 401 No\r\n%b\r\n\r\n" % challenge)
            else:
                data = jpeg(next(pictures))
                head = HEAD % len(data) if has_length else b"\r\n"
                self.wfile.write(b"HTTP/1.0 200 OK\r\n" + head + data)
            return False

    return Snapshots


@pytest.mark.parametrize(("suffix", "has_length"), [("", True), (".jpg", True), ("", False)])
def test_a_snapshot_is_polled_and_each_new_picture_comes_once(suffix, has_length):
    twice = (number // 2 for number in itertools.count())
    with (
        serving("http", snapshots(twice, None, has_length)) as url,
        source_of(url + suffix) as source,
    ):
        assert numbers(source, 2) == [1, 2]


def test_polling_takes_a_digest_login_and_ends_at_its_first_refusal():
    password = ["hunter2"]
    with (
        serving("http", snapshots(itertools.count(), password)) as url,
        source_of(url, username="viewer", password="hunter2") as source,
    ):
        packets = source.packets()
        assert source.is_restart_point(packet := next(packets))
        assert source.decode(packet)
        password[0] = "changed"
        with pytest.raises(LoginRefusedError) as caught:
            next(packets)
    assert caught.value.__context__ is None


def test_a_still_picture_never_passes_for_a_camera():
    with (
        serving("http", snapshots(itertools.repeat(1))) as url,
        source_of(url, Timeouts(open_s=0.5)) as source,
        pytest.raises(SourceError, match="same still picture"),
    ):
        next(source.packets())


def first_packet(url):
    with source_of(url, BRIEF) as source:
        return next(source.packets())


class Mute(Session):
    def handle(self):
        self.server.closed.wait()


class MuteAfterPlay(Session):
    def play(self):
        self.server.closed.wait()


class MuteAfterHeaders(Session):
    def answer(self, method, headers):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        self.server.closed.wait()


@pytest.mark.parametrize(
    ("scheme", "session"), [("http", Mute), ("http", MuteAfterHeaders), ("rtsp", MuteAfterPlay)]
)
def test_a_camera_that_stays_mute_is_said_to_have_sent_nothing(scheme, session):
    with (
        serving(scheme, session) as url,
        pytest.raises(SourceError, match="sent nothing") as caught,
    ):
        first_packet(url)
    assert caught.value.cure == cures.MUTE


def test_udp_is_used_where_tcp_is_refused(tmp_path):
    def gives_video():
        with (
            suppress(SourceError),
            source_of(f"{url}/door") as source,
        ):
            return next(source.timed_frames())[1].width == 640

    program("mediamtx")
    clip = write_video(tmp_path / "clip.mp4", [hallway()] * 3)
    with mediamtx(transport="udp") as url, closing(Player(clip, f"{url}/door", "udp")):
        wait_until(gives_video)


def test_an_offer_of_udp_is_taken_up_and_a_firewall_gets_the_blame():
    asked = []

    class OffersUdp(MuteAfterPlay):
        def answer(self, method, headers):
            if method != "SETUP":
                return super().answer(method, headers)
            asked.append(headers["transport"].partition(";")[0])
            self.reply(headers, "200 OK", "Transport: RTP/AVP;unicast")
            return True

    with serving("rtsp", OffersUdp) as url, pytest.raises(SourceError) as caught:
        first_packet(url)
    assert asked == ["RTP/AVP/TCP", "RTP/AVP/UDP"]
    assert caught.value.cure == cures.NO_UDP


@contextmanager
def spoilt(codec, spoil):
    """A camera whose packets pass through `spoil`, with their numbers."""

    class Spoiling(Session):
        def send(self, muxer, packet):
            if data := spoil(packet.pts, bytes(packet)):
                changed = type(packet)(data)
                changed.stream, changed.time_base = packet.stream, packet.time_base
                changed.pts = changed.dts = packet.pts
                super().send(muxer, changed)

    scene = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8), (320, 240))
    film = [np.roll(scene, number**2, 1) for number in range(30)]
    camera = SimulatedCamera(lambda: film, 100, codec, 0.1, Spoiling)
    with closing(camera), source_of(camera.url) as source:
        yield source


BAD_SEI = b"\0\0\1\x4e\x01\x05\xf0" + b"\x77" * 8
"""A maker's own data, which is shorter than it claims."""
DAMAGE = {
    "cut short": lambda number, data: data[: len(data) // 2] if number % 10 == 5 else data,
    "lost": lambda number, data: b"" if number == 15 else data,
}


@pytest.mark.parametrize(
    ("codec", "damage"), [("libx265", "cut short"), ("libx265", "lost"), ("libx264", "cut short")]
)
def test_damage_is_counted_and_survived(codec, damage):
    with spoilt(codec, DAMAGE[damage]) as source:
        positions_s = [position_s for position_s, _ in source.timed_frames()]
    assert source.damaged_packets > 0
    assert positions_s[-1] > 0.2


def test_malformed_data_before_a_sound_picture_costs_no_frame_and_is_no_damage():
    def spoil(_, data):
        return re.sub(rb"(?=\x00\x00\x01[\x00-\x3f])", lambda _: BAD_SEI, data, count=1)

    with spoilt("libx265", spoil) as source:
        assert len(list(source.timed_frames())) == 30
    assert source.damaged_packets == 0
