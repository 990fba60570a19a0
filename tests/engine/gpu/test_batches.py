import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import numpy as np

from engine.gpu.batches import FixedBatches


class Echo:
    """A session that returns its input, and notes each shape."""

    def __init__(self, pause=lambda: None):
        self.shapes, self.pause = set(), pause

    def get_inputs(self):
        return [SimpleNamespace(name="x")]

    def run(self, _, feed):
        self.shapes.add(feed["x"].shape)
        self.pause()
        return [feed["x"].copy()]


def test_each_session_only_ever_sees_the_shape_that_it_was_warmed_up_with():
    sessions = [Echo(), Echo()]
    batches = FixedBatches(iter(sessions).__next__, [1, 4], (2,))
    warmed = [set(each.shapes) for each in sessions]
    for count in range(1, 10):
        images = np.arange(2 * count, dtype=np.float32).reshape(count, 2)
        assert np.array_equal(batches(images), images)
    assert [each.shapes for each in sessions] == warmed == [{(1, 2)}, {(4, 2)}]


def test_no_earlier_image_shows_in_the_padding():
    batches = FixedBatches(Echo, [1], (2, 2))
    batches([np.full((2, 2), 9)])
    assert batches([np.ones((1, 1))]).tolist() == [[1, 0, 0, 0]]


def test_a_thread_never_gets_the_image_of_another():
    session, both_inside = Echo(), threading.Barrier(2)
    batches = FixedBatches(lambda: session, [1], (1,))

    def meet():
        with suppress(threading.BrokenBarrierError):
            both_inside.wait(0.2)

    session.pause = meet
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(batches, np.array([[[1]], [[2]]])))
    assert np.ravel(found).tolist() == [1, 2]
