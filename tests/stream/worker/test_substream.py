"""When a camera's substream is believed."""

from collections import deque
from fractions import Fraction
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
from stream.capture.quiet_signs import SUBSTREAM_LOOKBACK_S
from stream.capture.reader import ReaderOptions
from stream.scenes import BUILT_IN
from stream.worker.substream import FROZEN_ADVICE_S, Substream
from stream.worker.substream_lag import MAX_LAG_S
from tests.support.films import passing

EMPTY = hallway()


def frame_at(time_s, image=EMPTY, delay_s=0):
    av_frame = av.VideoFrame.from_ndarray(image, "bgr24")
    if delay_s is not None:
        av_frame.pts, av_frame.time_base = round(1000 * (time_s - delay_s)), Fraction(1, 1000)
    return Frame(av_frame, time_s, time_s)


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
    """Shows each stream a picture five times a second. Returns the last answer and the fault.

    `lag_s` makes the substream's picture late. The delays are those that timestamps show.
    """
    ticks = count()
    substream.moves(0)
    substream.compare(frame_at(0))

    def play(images, lag_s=0, *, delay_s=0, main_delay_s=0, is_frozen=False):
        lagging = [EMPTY] * round(lag_s * 5) + images
        for main, small in zip_longest(images, lagging, fillvalue=EMPTY):
            time_s = next(ticks) / 5
            noise = 0 if is_frozen else time_s // 2 % 2
            image = cv2.add(cv2.resize(EMPTY if is_frozen else small, (320, 240)), (noise,) * 4)
            frames.append(frame_at(time_s, image, delay_s))
            substream.watch()
            substream.compare(frame_at(time_s, main, main_delay_s))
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


@pytest.mark.parametrize("late", ["delay_s", "main_delay_s"])
def test_a_stream_that_slips_is_doubted_before_anyone_passes(play, late):
    play(visit(1))
    assert play([EMPTY], **{late: 0.3}) == (False, None)
    assert play([EMPTY], **{late: 4}) == (None, savings.SUBSTREAM_LATE)
    assert play([EMPTY]) == (False, None)


def test_a_lag_that_has_changed_can_be_proved_again(play):
    play(visit(1))
    assert play([EMPTY] * 5, delay_s=1) == (None, savings.SUBSTREAM_LATE)
    assert play(visit(2), lag_s=1, delay_s=1) == (False, None)


def test_neither_a_drifting_clock_nor_a_repeated_frame_is_a_slip(play):
    play(visit(1))
    for step in range(1, 30):
        assert play([EMPTY], delay_s=step / 10, main_delay_s=step / 10) == (False, None)
    for step in range(1, 15):
        assert play([EMPTY], delay_s=2.9, main_delay_s=2.9 + step / 5) == (False, None)


def test_it_is_not_believed_without_timestamps(play):
    assert play(visit(1), delay_s=None)[0] is None


def test_a_freeze_shows_while_the_look_back_still_reaches_its_start(play):
    play(visit(1), lag_s=1.8)
    within = [EMPTY] * round(5 * (SUBSTREAM_LOOKBACK_S - MAX_LAG_S))
    assert play(within, is_frozen=True) == (None, savings.SUBSTREAM_FROZEN)
    assert play([EMPTY] * 5 * 3) == (False, savings.SUBSTREAM_FROZEN)
    assert play([EMPTY] * 5 * FROZEN_ADVICE_S) == (False, None)
