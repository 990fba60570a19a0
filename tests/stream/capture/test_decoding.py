import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from bench.films import write_video
from doorpost.demo.footage import FPS
from stream.address import Address
from stream.cameras import Camera
from stream.capture import decoding
from stream.capture.sampling import Sampler
from stream.capture.source import Source
from stream.metrics import Metrics
from stream.scenes import BUILT_IN
from tests.support.films import empty
from tests.support.waiting import wait_until


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Plays two seconds on a fake clock. The decoder stalls over the frame numbers `held_up`."""
    clock_s = [0]
    monkeypatch.setattr(decoding, "time", SimpleNamespace(monotonic=lambda: clock_s[0]))
    camera = Camera(
        "a", Address.parse(str(write_video(tmp_path / "a.ts", empty(2)))), BUILT_IN["access"]
    )

    def play(held_up):
        delivered, free, metrics = [], threading.Event(), Metrics()

        def count(name):
            return metrics.registry.get_sample_value(
                f"doorpost_frames_{name}_total", {"camera": "a"}
            )

        def deliver(av_frame, arrived_s):
            delivered.append(round(av_frame.time * FPS))
            if delivered[-1] in held_up:
                free.wait()

        with (
            Source(camera) as source,
            closing(
                decoding.DecoderThread(
                    source, Sampler(), metrics.camera("a"), threading.Semaphore(), deliver
                )
            ) as decoder,
        ):
            for number, packet in enumerate(each for each in source.packets() if each.size):
                clock_s[0] = number / FPS
                decoder.put(packet)
                if held_up and number == held_up.stop:
                    free.set()
                if number not in held_up[1:]:
                    wait_until(lambda due=number // 3 + 1: len(delivered) + count("dropped") == due)
        return delivered, count("decoded")

    return play


def test_frames_between_the_last_sample_and_a_keyframe_are_not_decoded(play):
    assert play(held_up=range(0)) == ([*range(0, 30, 3)], 26)


def test_a_decoder_that_falls_behind_skips_to_the_next_keyframe(play):
    delivered, _ = play(held_up=range(11))
    assert delivered == [0, *range(15, 30, 3)]
