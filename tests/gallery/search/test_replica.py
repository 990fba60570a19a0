import numpy as np
import pytest

from gallery import store as keys
from gallery.errors import GalleryError
from gallery.head import Model
from gallery.people import Person
from gallery.search.replica import Replica, ReplicaState
from gallery.store import Outdated

MODEL = Model("test", "test-1", 8)
AXES = np.eye(8, dtype=np.float32)


@pytest.fixture
def put(store):
    store.create(MODEL)

    def put(number, sites=("default",)):
        store.put(
            store.head(), Person(f"p{number}", None, sites, ("photo",)), {MODEL: AXES[[number]]}
        )

    return put


def known(replica, site="default"):
    replica.sync()
    matches = [replica.index(site).match(axis) for axis in AXES]
    return {match.person_id for match in matches if match.score > 0.9}


def snapshot(redis):
    return {key: redis.dump(key) for key in redis.scan_iter()}


def test_it_loads_a_snapshot_and_follows_the_log(store, put):
    put(0)
    put(1)
    replica = Replica(store, MODEL, None)
    assert known(replica) == {"p0", "p1"}
    put(2)
    store.erase("p0")
    store.retire("p1")
    assert known(replica) == {"p2"}
    assert [person.person_id for person in store.people()] == ["p1", "p2"]
    assert store.count_templates() == {"default": 1}


def test_people_are_found_only_at_their_sites(store, put):
    put(0, ("north", "south"))
    put(1, ("south",))
    everywhere, north = Replica(store, MODEL, None), Replica(store, MODEL, ["north"])
    assert known(everywhere, "south") == {"p0", "p1"}
    assert (known(north, "north"), known(north, "south")) == ({"p0"}, set())
    put(0, ("east",))
    assert (known(everywhere, "east"), known(north, "north")) == ({"p0"}, set())


def test_the_sites_can_change_while_it_runs(store, put):
    put(0, ("north",))
    replica = Replica(store, MODEL, ["south"])
    replica.sync()
    replica.sites = ["north"]
    assert known(replica, "north") == {"p0"}
    assert list(replica.indexes) == ["north"]


def test_a_trimmed_log_forces_a_reload(store, redis, put):
    put(0)
    replica = Replica(store, MODEL, None)
    replica.sync()
    store.erase("p0")
    put(1)
    redis.xtrim(keys.LOG, 1, approximate=False)
    assert known(replica) == {"p1"}


def test_entries_deleted_from_the_middle_of_the_log_force_a_reload(store, put):
    put(0)
    replica = Replica(store, MODEL, None)
    replica.sync()
    put(1)
    store.erase("p0")
    put(2)
    store.delete_from_log("p0")
    assert known(replica) == {"p1", "p2"}


@pytest.mark.parametrize("later_changes", [0, 1, 2])
def test_a_rewound_redis_forces_a_reload_however_far_it_has_moved_on(
    store, redis, put, later_changes
):
    put(0)
    earlier = snapshot(redis)
    put(1)
    replica = Replica(store, MODEL, None)
    replica.sync()
    redis.flushall()
    for key, value in earlier.items():
        redis.restore(key, 0, value)
    for number in range(later_changes):
        put(5 + number)
    assert known(replica) == {"p0", *(f"p{5 + number}" for number in range(later_changes))}


def test_a_vanished_gallery_is_not_taken_for_an_empty_one(store, redis, put):
    put(0)
    replica = Replica(store, MODEL, None)
    replica.sync()
    redis.flushall()
    assert known(replica) == {"p0"}
    assert replica.state is ReplicaState.VANISHED


def test_a_write_from_an_old_version_is_refused(store, put):
    old = store.head()
    put(0)
    with pytest.raises(Outdated):
        store.put(old, Person("late", photo_ids=("photo",)), {MODEL: AXES[:1]})
    assert store.person("late") is None


def test_a_newer_format_is_refused(store, redis):
    redis.set(keys.HEAD, '{"format": 99}')
    with pytest.raises(GalleryError, match="Upgrade"):
        store.head()
