"""When a camera's substream is believed."""

from types import SimpleNamespace

import av
import pytest

from doorpost.demo.footage import hallway
from stream.address import Address
from stream.cameras import Camera
from stream.capture import savings
from stream.capture.frame import Frame
from stream.capture.reader import ReaderOptions
from stream.scenes import BUILT_IN
from stream.worker.substream import FROZEN_S, Substream


def frame_at(time_s, brighter=0):
    return Frame(av.VideoFrame.from_ndarray(hallway() // 2 + brighter, "bgr24"), time_s, time_s)


@pytest.fixture
def frames():
    return []


@pytest.fixture
def started():
    return []


@pytest.fixture
def substream(tmp_path, frames, started):
    camera = Camera("a", Address.parse("rtsp://door/main"), BUILT_IN["attendance"])
    made = Substream(camera, Address.parse("rtsp://door/small"), ReaderOptions(tmp_path, int))
    made._reader = SimpleNamespace(
        start=lambda: started.append(True), take_newest=frames.pop, changes=[], state=None
    )
    return made


def test_it_connects_only_once_the_main_stream_needs_it(substream, started):
    substream.compare(frame_at(0))
    assert not started
    assert substream.moves(0) is None
    for time_s in (1, 2):
        substream.compare(frame_at(time_s))
    assert started == [True]


def test_a_frozen_picture_does_not_pass_for_a_quiet_one(substream, frames):
    def answer(time_s, brighter=0):
        frames.append(frame_at(time_s, brighter))
        substream.watch()
        substream.compare(frame_at(time_s))
        return substream.moves(time_s), substream.fault

    substream.moves(0)
    substream.compare(frame_at(0))
    answer(0)
    assert answer(FROZEN_S) == (False, None)
    assert answer(FROZEN_S + 1) == (None, savings.SUBSTREAM_FROZEN)
    assert answer(FROZEN_S + 2, brighter=1) == (False, None)
