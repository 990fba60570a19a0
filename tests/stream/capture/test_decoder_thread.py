import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from bench.films import write_video
from doorpost.demo.footage import FPS
from stream.address import Address
from stream.cameras import Camera
from stream.capture import decoder_thread
from stream.capture.decoder_thread import DecodingLimit
from stream.capture.quiet import QuietDecoder
from stream.capture.sampling import Sampler
from stream.capture.source import Source
from stream.metrics import Metrics
from stream.scenes import BUILT_IN
from tests.support.films import empty, standing
from tests.support.waiting import wait_until


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Plays a film on a fake clock. The decoder stalls over the frame numbers `held_up`."""
    clock_s = [0]
    monkeypatch.setattr(decoder_thread, "time", SimpleNamespace(monotonic=lambda: clock_s[0]))

    def play(held_up, film=None, may_rest=False, limit=None):
        path = write_video(tmp_path / "a.ts", film or empty(2))
        camera = Camera("a", Address.parse(str(path)), BUILT_IN["attendance"])
        delivered, free, metrics, sampler = [], threading.Event(), Metrics(), Sampler()
        sampler.is_needed = not may_rest

        def count(name):
            return metrics.registry.get_sample_value(
                f"doorpost_frames_{name}_total", {"camera": "a"}
            )

        def deliver(sample, is_behind):
            delivered.append(round(sample.time_s * FPS))
            if delivered[-1] in held_up:
                free.wait()

        def is_stalled_or_idle():
            frame = sys._current_frames()[thread._thread.ident]
            is_idle = frame.f_code.co_name == "_run" and thread._queue.empty()
            return is_idle or (not free.is_set() and delivered[-1:] and delivered[-1] in held_up)

        with Source(camera) as source:
            decoder = QuietDecoder(source, camera, sampler, metrics.camera("a"))
            thread = decoder_thread.DecoderThread(
                source, decoder, sampler, metrics.camera("a"), limit or DecodingLimit(), deliver
            )
            with closing(thread):
                for number, packet in enumerate(filter(lambda p: p.size, source.packets())):
                    clock_s[0] = number / FPS
                    thread.put(packet)
                    if number == held_up.stop:
                        free.set()
                    wait_until(is_stalled_or_idle)
                free.set()
        return delivered, count("decoded")

    return play


def test_frames_between_the_last_sample_and_a_keyframe_are_not_decoded(play):
    assert play(held_up=range(0)) == ([*range(0, 30, 3)], 26)


def test_a_decoder_that_falls_behind_skips_to_the_next_keyframe(play):
    delivered, _ = play(held_up=range(11))
    assert delivered == [0, *range(15, 30, 3)]


def test_a_camera_that_wakes_loses_no_frame_however_slowly_it_catches_up(play):
    delivered, _ = play(held_up=range(12, 50), film=empty(1.5) + standing(1, 2.5), may_rest=True)
    assert {*range(12, 48, 3)} <= {*delivered}


def test_a_catch_up_never_takes_the_turn_of_a_camera_that_is_awake(play):
    class Turns:
        taken = 0

        def __enter__(self):
            self.taken += 1

        def __exit__(self, *_):
            pass

    limit = SimpleNamespace(awake=Turns(), behind=Turns())
    play(held_up=range(0), limit=limit)
    assert (bool(limit.awake.taken), limit.behind.taken) == (True, 0)
    limit.awake.taken = 0
    play(held_up=range(0), may_rest=True, limit=limit)
    assert limit.awake.taken <= 2 < limit.behind.taken
