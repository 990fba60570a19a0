import numpy as np

from stream.vision.tracking import Tracker


def boxes(*lefts):
    return np.array([(left, 0, left + 50, 50) for left in lefts], np.float32).reshape(-1, 4)


def test_two_people_who_cross_keep_their_tracks_and_are_in_doubt():
    tracker = Tracker()
    frames = [tracker.update(boxes(30 * n, 310 - 30 * n), n / 5) for n in range(11)]
    assert {tuple(track.number for track in tracks) for tracks in frames} == {(1, 2)}
    assert all(track.in_doubt for track in frames[-1])


def test_a_steady_walker_is_not_in_doubt():
    tracker = Tracker()
    [track] = {tracker.update(boxes(20 * n), n / 5)[0] for n in range(10)}
    assert not track.in_doubt


def test_a_track_outlasts_a_short_absence_but_not_a_long_one():
    tracker = Tracker()
    shown = [0, 1, 4, 12]
    found = [tracker.update(boxes(0) if n in shown else boxes(), n / 5) for n in range(13)]
    assert [found[n][0].number for n in shown] == [1, 1, 1, 2]
