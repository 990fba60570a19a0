from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from stream.worker.placement import plan

CAMERAS = [f"c{number}" for number in range(12)]
WORKERS = st.sampled_from("abcde")


@given(
    st.dictionaries(WORKERS, st.sets(st.sampled_from(CAMERAS))),
    st.dictionaries(st.sampled_from(CAMERAS), WORKERS),
)
def test_every_camera_gets_an_able_worker_evenly_and_then_stays(offers, leases):
    placed = plan(offers, leases)
    load = Counter(placed.values())
    assert placed.keys() == set().union(*offers.values())
    for camera, holder in placed.items():
        assert camera in offers[holder]
        assert all(load[holder] <= load[w] + 1 for w in offers if camera in offers[w])
    assert plan(offers, placed) == placed


def test_no_more_cameras_move_than_must():
    three = plan(dict.fromkeys("abc", CAMERAS), {})
    four = plan(dict.fromkeys("abcd", CAMERAS), three)
    assert [four[camera] for camera in CAMERAS if four[camera] != three[camera]] == ["d"] * 3
    after_a_death = plan(dict.fromkeys("bcd", CAMERAS), four)
    assert {four[camera] for camera in CAMERAS if after_a_death[camera] != four[camera]} == {"a"}


def test_a_worker_of_two_sites_passes_load_on_between_them():
    north, south = CAMERAS[:4], CAMERAS[4:6]
    leases = dict(zip(north + south, "aaabbc", strict=True))
    placed = plan({"a": north, "b": north + south, "c": south}, leases)
    assert Counter(placed.values()) == {"a": 2, "b": 2, "c": 2}
