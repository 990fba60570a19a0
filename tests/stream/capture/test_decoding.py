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
    """Two seconds on a clock of our own, with the decoder held up over some frame numbers."""
    clock_s = [0]
    monkeypatch.setattr(decoding, "time", SimpleNamespace(monotonic=lambda: clock_s[0]))
    camera = Camera(
        "a", Address.parse(str(write_video(tmp_path / "a.ts", empty(2)))), BUILT_IN["access"]
    )

    def play(held_up):
        shown, free, metrics = [], threading.Event(), Metrics()

        def count(name):
            return metrics.registry.get_sample_value(
                f"doorpost_frames_{name}_total", {"camera": "a"}
            )

        def show(av_frame, arrived_s):
            shown.append(round(av_frame.time * FPS))
            if shown[-1] in held_up:
                free.wait()

        with (
            Source(camera) as source,
            closing(
                decoding.DecoderThread(
                    source, Sampler(), metrics.camera("a"), threading.Semaphore(), show
                )
            ) as decoder,
        ):
            for number, packet in enumerate(each for each in source.packets() if each.size):
                clock_s[0] = number / FPS
                decoder.put(packet)
                if held_up and number == held_up.stop:
                    free.set()
                if number not in held_up[1:]:
                    wait_until(lambda due=number // 3 + 1: len(shown) + count("dropped") == due)
        return shown, count("decoded")

    return play


def test_frames_between_the_last_sample_and_a_keyframe_are_not_decoded(play):
    assert play(held_up=range(0)) == ([*range(0, 30, 3)], 26)


def test_a_decoder_that_falls_behind_skips_to_the_next_keyframe(play):
    shown, _ = play(held_up=range(11))
    assert shown == [0, *range(15, 30, 3)]
