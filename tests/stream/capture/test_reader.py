"""Readers against RTSP cameras that misbehave."""

import itertools
import logging
from contextlib import ExitStack, closing, suppress

import cv2
import pytest

from bench.mediamtx import free_port
from doorpost.demo.footage import FPS, hallway
from doorpost.demo.rtsp import Session, SimulatedCamera
from stream.address import Address
from stream.cameras import Camera
from stream.capture.decoder_thread import DecoderThread, DecodingLimit
from stream.capture.errors import SourceError
from stream.capture.quiet import QuietDecoder
from stream.capture.reader import Reader, ReaderOptions
from stream.capture.sampling import Sampler
from stream.capture.source import Source, Timeouts
from stream.metrics import Metrics
from stream.scenes import BUILT_IN
from tests.support.waiting import wait_until


def for_ever():
    return itertools.repeat(hallway())


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    def serve(film=for_ever, fps=FPS, **options):
        return stack.enter_context(closing(SimulatedCamera(film, fps, **options))).url

    return serve


@pytest.fixture
def read(stack, tmp_path):
    def read(url, password=None, timeouts=None):
        address = Address.parse(url, password and "admin", password)
        camera = Camera("front", address, BUILT_IN["attendance"])
        metrics = Metrics().camera("front")
        reader = Reader(
            camera,
            Sampler(),
            metrics,
            ReaderOptions(tmp_path, lambda: None, timeouts or Timeouts()),
        )
        reader.start()
        stack.callback(reader.stop)
        return reader

    return read


def states(reader, count):
    wait_until(lambda: len(reader.changes) >= count)
    return [change.up for change in reader.changes][:count]


def frames(reader, count):
    return [wait_until(reader.take_newest) for _ in range(count)]


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mjpeg"])
def test_each_codec_gives_the_image_that_was_sent(serve, read, codec):
    frame = frames(read(serve(codec=codec)), 3)[-1]
    assert cv2.absdiff(frame.crop_bgr((0, 0, 640, 480), (640, 480)), hallway()).mean() < 4


def test_a_silent_end_is_reported_and_the_camera_reconnects(serve, read):
    reader = read(serve(lambda: [hallway()] * FPS))
    assert states(reader, 3) == [True, False, True]
    assert reader.changes[1].reason == "the stream ended"


def test_a_frozen_stream_is_given_up_and_opened_again(serve, read):
    class Freezing(Session):
        def play(self):
            super().play()
            self.server.closed.wait()

    url = serve(lambda: [hallway()] * FPS, session=Freezing)
    reader = read(url, timeouts=Timeouts(read_s=1))
    assert states(reader, 3) == [True, False, True]
    assert reader.changes[1].reason == "it has stopped answering"


def pausing(held_up):
    """A camera whose video is held up for 4 s, or else lost for as long."""

    class Pausing(Session):
        def send(self, muxer, packet):
            self.number = getattr(self, "number", 0) + 1
            if held_up and self.number == 2 * FPS:
                self.server.closed.wait(4)
            if held_up or not 2 * FPS < self.number <= 6 * FPS:
                super().send(muxer, packet)

    return Pausing


@pytest.mark.parametrize("held_up", [True, False])
def test_old_video_is_never_dated_as_new_but_a_camera_may_pause(serve, read, held_up):
    reader = read(serve(lambda: [hallway()] * 8 * FPS, session=pausing(held_up)))
    assert states(reader, 2) == [True, False]
    assert ("held up" if held_up else "ended") in reader.changes[1].reason


@pytest.mark.parametrize("held_up", [True, False], ids=["held up", "lost"])
def test_not_one_frame_from_before_a_pause_is_dated_after_it(serve, held_up):
    """It would stretch a passage over the pause, until that swallows the person's next one."""

    def deliver(sample, _):
        if sample.av_frame.time is not None:
            delays_s.append(sample.time_s - sample.av_frame.time)

    url, delays_s = serve(lambda: [hallway()] * 8 * FPS, session=pausing(held_up)), []
    camera = Camera("front", Address.parse(url), BUILT_IN["attendance"])
    with Source(camera) as source, suppress(SourceError):
        sampler, metrics = Sampler(), Metrics().camera("front")
        decoder = QuietDecoder(source, camera, sampler, metrics)
        with closing(
            DecoderThread(source, decoder, sampler, metrics, DecodingLimit(), deliver)
        ) as thread:
            for packet in source.packets():
                thread.put(packet)
    assert max(delays_s) - min(delays_s) < 2


class Keyless(Session):
    def send(self, muxer, packet):
        if not packet.is_keyframe:
            super().send(muxer, packet)


def test_waiting_for_a_frame_that_never_comes_ends_too(serve):
    """As `doctor` does."""
    camera = Camera("front", Address.parse(serve(session=Keyless)), BUILT_IN["attendance"])
    with (
        Source(camera, Timeouts(frame_s=1)) as source,
        pytest.raises(SourceError, match="no frame"),
    ):
        next(source.timed_frames())


def test_a_login_file_that_cannot_be_locked_takes_the_camera_down_only_meanwhile(
    serve, read, monkeypatch
):
    def refuse(_):
        raise PermissionError

    with monkeypatch.context() as broken:
        broken.setattr("stream.capture.login_throttle.FileLock", refuse)
        reader = read(serve(), "secret")
        assert states(reader, 1) == [False]
    assert states(reader, 2) == [False, True]


def test_packets_that_never_give_a_frame_count_as_down(serve, read):
    reader = read(serve(session=Keyless), timeouts=Timeouts(frame_s=1))
    assert states(reader, 1) == [False]
    assert "no frame could be decoded" in reader.changes[0].reason


def test_ten_seconds_between_keyframes_is_no_failure(serve, read):
    class JoinedLate(Session):
        def send(self, muxer, packet):
            if packet.pts > 0:
                super().send(muxer, packet)

    reader = read(serve(session=JoinedLate, keyframe_interval_s=10))
    frames(reader, 3)
    assert [change.up for change in reader.changes] == [True]


def test_a_lost_packet_shows_in_the_metric(serve, tmp_path, stack):
    class Losing(Session):
        def send(self, muxer, packet):
            if packet.pts % FPS != 2:
                super().send(muxer, packet)

    address, metrics = Address.parse(serve(codec="libx265", session=Losing)), Metrics()
    camera, options = Camera("front", address, BUILT_IN["attendance"]), ReaderOptions(tmp_path, int)
    reader = Reader(camera, Sampler(), metrics.camera("front"), options)
    reader.start()
    stack.callback(reader.stop)
    name = "doorpost_packets_damaged_total"
    wait_until(lambda: metrics.registry.get_sample_value(name, {"camera": "front"}))


def test_a_change_of_resolution_needs_no_new_connection(serve, read):
    small = cv2.resize(hallway(), (320, 240))
    reader = read(serve(lambda: itertools.chain([hallway()] * 3 * FPS, itertools.repeat(small))))
    assert wait_until(reader.take_newest).size_wh == (640, 480)
    wait_until(lambda: wait_until(reader.take_newest).size_wh == (320, 240))
    assert len(reader.changes) == 1


def test_timestamps_that_jump_back_do_not_move_our_clock(serve, read):
    jumped = []

    class Rewinding(Session):
        sent = 0

        def write(self, packet):
            self.sent += 1
            if self.sent > 40 and packet[1] & 0x7F == 96:
                jumped.append(True)
                stamp = (int.from_bytes(packet[4:8]) - 3600 * 90_000) % 2**32
                packet = packet[:4] + stamp.to_bytes(4) + packet[8:]
            super().write(packet)

    reader = read(serve(session=Rewinding))
    before = wait_until(reader.take_newest)
    wait_until(lambda: len(jumped) > 10)
    times_s = [frame.time_s for frame in (before, *frames(reader, 4))]
    assert all(earlier < later for earlier, later in itertools.pairwise(times_s))
    assert len(reader.changes) == 1


def test_a_wrong_password_is_tried_once_for_all_cameras_and_never_shown(serve, read, caplog):
    attempts = []

    class Guarded(Session):
        def answer(self, method, headers):
            if "authorization" in headers:
                attempts.append(headers["authorization"])
            self.reply(headers, "401 Unauthorized", 'WWW-Authenticate: Basic realm="nvr"')
            return True

    caplog.set_level(logging.DEBUG)
    url = serve(session=Guarded)
    readers = [read(f"{url}{number}", "hunter#2") for number in range(4)]
    reasons = [wait_until(lambda reader=reader: reader.state).reason for reader in readers]
    assert reasons.count("the username or password was refused") == len(attempts) == 1
    assert "refused" in caplog.text
    assert "hunter" not in caplog.text


def test_cameras_that_are_dead_or_mute_do_not_delay_another(serve, read):
    class Mute(Session):
        def handle(self):
            self.server.closed.wait()

    mute = read(serve(session=Mute), timeouts=Timeouts(open_s=120, read_s=120))
    dead = read(f"rtsp://127.0.0.1:{free_port()}/none")
    frames(read(serve()), 3)
    assert mute.state is None
    assert states(dead, 1) == [False]
