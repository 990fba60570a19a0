"""A large gallery beside a flat Faiss index: loading, memory, query time, agreement and stalls."""

import argparse
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import faiss
import numpy as np
import psutil
from redis import Redis

from bench.rig import hardware, rig
from doorpost.redis.connection import connect
from engine.arrays import Floats, normalised
from engine.loading import Engine
from engine.photos.folders import labelled_photos
from engine.photos.reading import central_view, read_photo
from gallery import store as keys
from gallery.head import Model
from gallery.search.index import SiteIndex
from gallery.search.replica import Replica
from gallery.store import GalleryStore

PROBES = 1000
TIMED = 50
BLOCK = 10_000
MATE_COSINES = (0.45, 0.65)

random = np.random.default_rng(0)


def unit(rows: int, dimensions: int) -> Floats:
    """Random vectors of length 1."""
    return normalised(random.standard_normal((rows, dimensions), np.float32))


def mates(vectors: Floats) -> Floats:
    """For each vector, another as similar as a second photo of the same person would be."""
    cosines = random.uniform(*MATE_COSINES, (len(vectors), 1)).astype(np.float32)
    noise = unit(*vectors.shape)
    across = normalised(noise - (noise * vectors).sum(axis=1, keepdims=True) * vectors)
    return np.asarray(cosines * vectors + np.sqrt(1 - cosines**2) * across)


def real_faces(engine: Engine, folder: Path) -> tuple[Floats, Floats]:
    """The vector of each person's first photo; and as probes, their others in MATE_COSINES."""
    first: dict[str, Floats] = {}
    probes = []
    for path, person in labelled_photos(folder):
        view = central_view(engine.detector, read_photo(path))
        vector = engine.embedder.template(view.aligned_bgr)
        if MATE_COSINES[0] <= first.setdefault(person, vector) @ vector <= MATE_COSINES[1]:
            probes.append(vector)
    return np.stack(list(first.values())), np.stack(probes)


def fill(redis: Redis, model: Model, vectors: Floats) -> None:
    """Replaces the gallery with these templates, without people or photos."""
    redis.flushall()
    GalleryStore(redis).create(model)
    key = keys.TEMPLATES.format(model_id=model.model_id, site="default")
    for start in range(0, len(vectors), BLOCK):
        rows = enumerate(vectors[start : start + BLOCK], start)
        redis.hset(key, mapping={f"e{row}": vector.tobytes() for row, vector in rows})
    redis.hset(keys.SITES, "default", len(vectors))


def load(url: str, model: Model) -> SiteIndex:
    replica = Replica(GalleryStore(connect(url, 60)), model, ["default"])
    replica.sync()
    return replica.index("default")


def cost_of_loading(url: str, model: Model) -> tuple[float, int]:
    """The seconds and peak extra bytes of loading the gallery. Run it in a process of its own."""
    memory, started_s = psutil.Process().memory_info, time.monotonic()
    before = peak = memory().rss
    loading = threading.Thread(target=load, args=(url, model))
    loading.start()
    while loading.is_alive():
        peak = max(peak, memory().rss)
        loading.join(0.02)
    return time.monotonic() - started_s, peak - before


def seconds(job: Any, *arguments: Any) -> float:
    started_s = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - started_s


def agreement(index: SiteIndex, flat: faiss.Index, probes: Floats) -> str:
    _, best = flat.search(probes, 1)
    same = sum(index.match(p).person_id == f"e{row}" for p, [row] in zip(probes, best, strict=True))
    return f"{same} of {len(probes)}"


def measure(redis: Redis, url: str, vectors: Floats, real_probes: Floats | None) -> None:
    rows, dimensions = vectors.shape
    model = Model("bench", "bench", dimensions)
    fill(redis, model, vectors)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        load_s, peak_bytes = apart.submit(cost_of_loading, url, model).result()
    print(f"{rows:,} x {dimensions}: loads in {load_s:.1f} s")
    print(f"  memory at most {peak_bytes / 1e6:.0f} MB, {peak_bytes / vectors.nbytes:.2f} x raw")

    index, flat = load(url, model), faiss.IndexFlatIP(dimensions)
    flat.add(vectors)
    probes = mates(vectors[random.choice(rows, PROBES)])
    times_s = [(seconds(index.match, p), seconds(flat.search, p[None], 1)) for p in probes[:TIMED]]
    ours_s, flat_s = map(median, zip(*times_s, strict=True))
    print(f"  a query {ours_s * 1000:.2f} ms, flat {flat_s * 1000:.1f} ms: 1/{flat_s / ours_s:.1f}")
    print(f"  top-1 as flat: {agreement(index, flat, probes)}")
    if real_probes is not None:
        print(f"  for real faces: {agreement(index, flat, real_probes)}")

    added = unit(rows // 40, dimensions)  # enough to make every shard rebuild
    flat.add(added)

    def enrol() -> None:
        for start in range(0, len(added), 100):
            batch = enumerate(added[start : start + 100], rows + start)
            index.update({f"e{row}": vector[None] for row, vector in batch})
        index.wait_for_rebuild()

    enrolling = threading.Thread(target=enrol)
    enrolling.start()
    waits_s = []
    while enrolling.is_alive():
        waits_s.append(seconds(index.match, probes[0]))
    print(f"  slowest query while {len(added):,} are added: {max(waits_s) * 1000:.0f} ms")
    print(f"  top-1 for those: {agreement(index, flat, mates(added[:: len(added) // PROBES]))}")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--faces", type=Path, help="ID/*.jpg photos to put among the rest")
    arguments.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    options = arguments.parse_args()
    print(hardware())
    with rig() as ours:
        ours.host.redis.config_set("appendonly", "no")
        faces, probes = real_faces(ours.engine, options.faces) if options.faces else (None, None)
        for dimensions in (128, 512):
            for rows in options.rows:
                vectors = unit(rows, dimensions)
                mixed = faces is not None and faces.shape[1] == dimensions
                if faces is not None and mixed:
                    vectors[random.choice(rows, len(faces), replace=False)] = faces
                measure(ours.host.redis, ours.host.redis_url, vectors, probes if mixed else None)


if __name__ == "__main__":
    main()
