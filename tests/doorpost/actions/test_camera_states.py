"""Each camera's state, from what the workers say."""

import pytest

from doorpost.actions.camera_states import state_of
from gallery.search.replica import ReplicaState
from stream.worker.status import CONNECTING, CameraStatus, WorkerStatus


def worker(*offers, gallery=ReplicaState.CURRENT):
    return WorkerStatus.model_construct(offers=list(offers), gallery=gallery)


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"up": True, "keeping_up": True}, "up"),
        ({"up": True, "keeping_up": False}, "overloaded"),
        ({"up": False, "reason": CONNECTING}, "connecting"),
        ({"up": False, "reason": "the stream ended"}, "down"),
    ],
)
def test_a_watched_camera(fields, state):
    assert state_of("front", CameraStatus.model_construct(**fields), [worker()]) == state


@pytest.mark.parametrize(
    ("running", "state"),
    [
        ([], "no_worker"),
        ([worker("front door@1")], "unclaimed"),
        ([worker(), worker("front@1")], "starting"),
        ([worker(gallery=ReplicaState.LOADING)], "starting"),
    ],
)
def test_a_camera_that_nobody_watches(running, state):
    assert state_of("front", None, running) == state
