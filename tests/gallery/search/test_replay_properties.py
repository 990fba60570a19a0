"""Whatever happens to Redis, also between two of a copy's reads, the copy ends up equal to it."""

from contextlib import suppress

import numpy as np
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from redis import RedisError

from gallery import store as keys
from gallery.errors import NoSuchPersonError
from gallery.head import Model
from gallery.people import Person
from gallery.search.replica import Replica
from gallery.store import GalleryStore

MODEL = Model("test", "test-1", 8)
AXES = np.eye(8, dtype=np.float32)
SITES = ("north", "south")
WHO = st.integers(0, 3)
STEPS = st.one_of(
    st.tuples(st.just("put"), WHO, st.sampled_from([SITES[:1], SITES[1:], SITES]), st.booleans()),
    st.tuples(st.sampled_from(["erase", "retire"]), WHO),
    st.tuples(st.sampled_from(["trim", "save", "fail_over"])),
)


class ScriptedStore(GalleryStore):
    """A store that runs the script's next steps before each read. A failover breaks that read."""

    def __init__(self, redis, script):
        super().__init__(redis)
        self.script, self._writer = list(script), GalleryStore(redis)
        redis.flushall()
        self._writer.create(MODEL)
        self.save()

    def __getattribute__(self, name):
        if name in ("head", "changes_after", "templates", "scan_templates") and self.script:
            steps = self.script.pop(0)
            for step, *arguments in steps:
                with suppress(NoSuchPersonError):
                    getattr(self, step)(*arguments)
            if ("fail_over",) in steps:
                raise RedisError
        return super().__getattribute__(name)

    def put(self, number, sites, other_photo):
        person = Person(f"p{number}", None, sites, ("photo",))
        self._writer.put(self._writer.head(), person, {MODEL: AXES[[number + 4 * other_photo]]})

    def erase(self, number):
        self._writer.erase(f"p{number}")
        self._writer.delete_from_log(f"p{number}")

    def retire(self, number):
        self._writer.retire(f"p{number}")

    def trim(self):
        self.redis.xtrim(keys.LOG, 1, approximate=False)

    def save(self):
        self._saved = {key: self.redis.dump(key) for key in self.redis.scan_iter()}

    def fail_over(self):
        self.redis.flushall()
        for key, value in self._saved.items():
            self.redis.restore(key, 0, value)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(STEPS, max_size=3), max_size=20))
# The copy reads a template that is newer than its place in the log, and Redis loses it.
@example([[("put", 0, SITES, False), ("save",)], [("put", 1, SITES, False)], [], [("fail_over",)]])
def test_the_copy_equals_redis(redis, script):
    store = ScriptedStore(redis, script)
    replica = Replica(store, MODEL, SITES)
    while store.script:
        with suppress(RedisError):
            replica.sync()
    assert replica.sync() == store.head()
    for site in SITES:
        stored = {(who, vector) for who, vector in store.scan_templates(MODEL, site)}
        matches = [(replica.index(site).match(axis), axis.tobytes()) for axis in AXES]
        assert {(m.person_id, vector) for m, vector in matches if m.score > 0.9} == stored
