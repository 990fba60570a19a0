"""When a camera's substream is believed."""

from collections import deque
from itertools import count, zip_longest
from types import SimpleNamespace

import av
import cv2
import pytest

from doorpost.demo.footage import FPS, hallway
from stream.address import Address
from stream.cameras import Camera
from stream.capture import savings
from stream.capture.frame import Frame
from stream.capture.reader import ReaderOptions
from stream.scenes import BUILT_IN
from stream.worker.substream import FROZEN_S, Substream
from tests.support.films import passing

EMPTY = hallway()


def frame_at(time_s, image=EMPTY):
    return Frame(av.VideoFrame.from_ndarray(image, "bgr24"), time_s, time_s)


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
        start=lambda: started.append(True), take_newest=frames.pop, changes=deque(), state=None
    )
    return made


def test_it_connects_only_once_the_main_stream_needs_it(substream, started):
    substream.compare(frame_at(0))
    assert not started
    assert substream.moves(0) is None
    for time_s in (1, 2):
        substream.compare(frame_at(time_s))
    assert started == [True]


@pytest.fixture
def play(substream, frames):
    """Shows each stream a picture five times a second. Returns the last answer and the fault."""
    ticks = count()
    substream.moves(0)
    substream.compare(frame_at(0))

    def play(images, lag_s=0):
        lagging = [EMPTY] * round(lag_s * 5) + images
        for main, small in zip_longest(images, lagging, fillvalue=EMPTY):
            time_s = next(ticks) / 5
            frames.append(frame_at(time_s, cv2.resize(small, (320, 240))))
            substream.watch()
            substream.compare(frame_at(time_s, main))
        return substream.moves(time_s), substream.fault

    return play


def visit(*subjects):
    return [EMPTY] * 5 + [*passing(*subjects)][:: FPS // 5] + [EMPTY] * 10


def test_an_empty_room_proves_nothing(play):
    assert play([EMPTY] * 25) == (None, None)


@pytest.mark.parametrize("lag_s", [0, 1, 1.8])
def test_it_is_believed_once_it_has_shown_a_passer_in_time(play, lag_s):
    assert play(visit(1), lag_s) == (False, None)


@pytest.mark.parametrize("subjects", [(1,), (1, 2, 3, 4)])
@pytest.mark.parametrize("lag_s", [3, 5, 12])
def test_it_is_not_believed_if_it_lags(play, subjects, lag_s):
    assert play(visit(*subjects), lag_s) == (None, savings.SUBSTREAM_LATE)


def test_trust_is_lost_and_won_again_as_the_lag_changes(play):
    answers = [play(visit(1, 2), lag_s)[0] for lag_s in (0, 5, 0)]
    assert answers == [False, None, False]


def test_a_new_connection_must_prove_itself_anew(play, substream):
    play(visit(1))
    substream._reader.changes.append("up")
    assert play([EMPTY] * 3) == (None, None)


def test_a_frozen_picture_does_not_pass_for_a_quiet_one(play):
    play(visit(1))
    assert play([EMPTY] * 5 * (FROZEN_S - 4)) == (False, None)
    assert play([EMPTY] * 5 * 4) == (None, savings.SUBSTREAM_FROZEN)
    assert play([cv2.add(EMPTY, (1,) * 4)]) == (False, None)
