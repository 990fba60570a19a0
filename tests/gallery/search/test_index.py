import threading
from types import SimpleNamespace

import faiss
import numpy as np
import pytest

from engine.arrays import normalised
from gallery.search import gpu, segment
from gallery.search import index as sharding
from gallery.search.index import SiteIndex
from gallery.search.segment import EXACT_MAX_ROWS


def unit(random, rows, dimensions=32):
    return normalised(random.normal(size=(rows, dimensions)).astype(np.float32))


def built(people, dimensions=32):
    packed = ((key, rows.tobytes()) for key, rows in people.items())
    return SiteIndex(packed, dimensions, sum(map(len, people.values())))


def brute_force(people, probe):
    best = {key: float((rows @ probe).max()) for key, rows in people.items() if len(rows)}
    return sorted(best, key=best.get, reverse=True)[:2]


def test_an_empty_index_matches_nobody():
    assert built({}).match(np.ones(32, np.float32)).person_id is None


def test_the_runner_up_is_another_person_however_many_photos_the_best_has():
    random = np.random.default_rng(0)
    probe = unit(random, 1)[0]
    people = {"many": normalised(probe + 0.1 * unit(random, 50)), "other": unit(random, 1)}
    assert [hit[0] for hit in built(people).match(probe).hits] == ["many", "other"]


def test_it_equals_brute_force_through_changes_rebuilds_and_splits(monkeypatch):
    monkeypatch.setattr(sharding, "SHARD_ROWS", 150)
    random = np.random.default_rng(1)
    people = {f"p{number}": unit(random, 2) for number in range(100)}
    index = built(people)
    shards_at_first = len(index.shards)
    for _ in range(300):
        changes = {f"p{n}": unit(random, random.integers(4)) for n in random.integers(400, size=3)}
        former = [people[key][0] for key in changes if len(people.get(key, ()))]
        people |= changes
        index.update(changes)
        for probe in (*former, *unit(random, 1)):
            assert [hit[0] for hit in index.match(probe).hits] == brute_force(people, probe)
        assert len(index) == sum(map(len, people.values()))
        assert all((key in index) == bool(len(rows)) for key, rows in changes.items())
    index.wait_for_rebuild()
    assert len(index.shards) > shards_at_first


@pytest.mark.parametrize("dimensions", [128, 200, 512])
def test_a_compressed_shard_finds_mates_and_forgets_the_erased_at_once(dimensions):
    random = np.random.default_rng(2)
    vectors = unit(random, EXACT_MAX_ROWS + 1000, dimensions)
    index = built({f"p{row}": vector[None] for row, vector in enumerate(vectors)}, dimensions)
    probes = normalised(0.55 * vectors[:200] + 0.835 * unit(random, 200, dimensions))
    exact = probes @ vectors.T
    matches = [index.match(probe) for probe in probes]
    assert [match.person_id for match in matches] == [f"p{row}" for row in exact.argmax(axis=1)]
    np.testing.assert_allclose([match.score for match in matches], exact.max(axis=1), atol=1e-5)

    index.update({"p0": vectors[:0], "new": vectors[:1]})
    assert [hit[0] for hit in index.match(vectors[0]).hits if hit[1] > 0.9] == ["new"]


def test_shards_spread_over_the_gpus_and_erasure_needs_no_removal(monkeypatch):
    """Only the device is a stand-in: Faiss's own half-precision index, on the CPU."""
    devices = []

    def on_the_cpu(dimensions, device):
        devices.append(device)
        half = faiss.ScalarQuantizer.QT_fp16
        return faiss.IndexScalarQuantizer(dimensions, half, faiss.METRIC_INNER_PRODUCT)

    monkeypatch.setattr(gpu, "_empty_index", on_the_cpu)
    monkeypatch.setattr(sharding, "SHARD_ROWS", 300)
    monkeypatch.setattr(segment, "EXACT_MAX_ROWS", 100)
    vectors = unit(np.random.default_rng(3), 1000)
    rows = ((f"p{row}", vector.tobytes()) for row, vector in enumerate(vectors))
    index = SiteIndex(rows, 32, len(vectors), gpus=(2, 5))
    assert devices == [2, 5, 2, 5]
    assert index.match(vectors[7]).person_id == "p7"
    index.update({"p7": vectors[:0]})
    assert index.match(vectors[7]).person_id != "p7"


@pytest.fixture
def pauses(monkeypatch):
    """Records the rebuilder's pauses, and skips them."""
    noted = []
    monkeypatch.setattr(sharding, "time", SimpleNamespace(sleep=noted.append))
    return noted


@pytest.mark.parametrize("fault", [RuntimeError, MemoryError])
def test_a_failed_rebuild_is_tried_again_after_ever_longer_pauses(
    monkeypatch, caplog, pauses, fault
):
    def fail(*_):
        raise fault

    vectors = unit(np.random.default_rng(4), 5)
    index = built({})
    with monkeypatch.context() as failing:
        failing.setattr(sharding.Shard, "rebuilt", fail)
        for row in range(4):
            index.update({f"p{row}": vectors[row][None]})
            index.wait_for_rebuild()
            assert index.match(vectors[row]).person_id == f"p{row}"
    assert pauses == [0, 0.5, 1, 2, 4, 8, 16, 32, 60, 60, 60, 60]
    assert fault.__name__ in caplog.text
    index.update({"p4": vectors[4:]})
    index.wait_for_rebuild()
    assert [(shard.changed, shard.rows) for shard in index.shards] == [({}, 5)]


def test_a_shard_that_cannot_be_rebuilt_holds_up_no_other(monkeypatch, pauses):
    def all_but_the_first(shard, gpus):
        if shard.remainder == 0:
            raise MemoryError
        return rebuilt(shard, gpus)

    rebuilt = sharding.Shard.rebuilt
    monkeypatch.setattr(sharding.Shard, "rebuilt", all_but_the_first)
    index = SiteIndex([], 32, sharding.SHARD_ROWS)
    vectors = unit(np.random.default_rng(5), 20)
    index.update({f"p{row}": vector[None] for row, vector in enumerate(vectors)})
    index.wait_for_rebuild()
    assert {shard.remainder: shard.stale for shard in index.shards} == {0: True, 1: False}


def test_a_rebuilder_that_cannot_start_is_started_by_the_next_change(monkeypatch):
    def fail(_):
        raise RuntimeError("can't start new thread")

    index, vectors = built({}), unit(np.random.default_rng(6), 2)
    with monkeypatch.context() as failing:
        failing.setattr(threading.Thread, "start", fail)
        with pytest.raises(RuntimeError):
            index.update({"a": vectors[:1]})
    index.update({"b": vectors[1:]})
    index.wait_for_rebuild()
    assert [(shard.changed, shard.rows) for shard in index.shards] == [({}, 2)]
