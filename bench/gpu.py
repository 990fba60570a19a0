"""Each way of embedding, decoding and searching, checked against the CPU and timed beside it."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from bench import nvdec
from bench.gallery import mates, unit
from bench.iresnet import write_iresnet50
from bench.rig import hardware, rig
from doorpost.demo.footage import orl_photo
from engine.arrays import Pixels
from engine.custom_pack import PREPROCESSING, add_pack
from engine.errors import EngineError
from engine.loading import Engine
from engine.packs.store import Pack
from engine.photos.reading import central_view, read_photo
from engine.settings import EngineSettings
from gallery.search import gpu
from gallery.search.segment import Segment

BATCH_SIZES = (1, 4, 16, 64)
TIMED_S = 1
ROWS = 1_000_000
VARIANTS = {
    "CPU float32": EngineSettings(device="cpu", precision="float32"),
    "CPU int8": EngineSettings(device="cpu", precision="int8"),
    "CUDA float32": EngineSettings(device="cuda", batch_size=64),
    "CUDA float16": EngineSettings(device="cuda", batch_size=64, precision="float16"),
    "TensorRT float32": EngineSettings(tensorrt=True, batch_size=64),
    "TensorRT float16": EngineSettings(tensorrt=True, batch_size=64, precision="float16"),
}


def calls_a_second(job: Callable[[], object]) -> float:
    started_s, calls = time.perf_counter(), 0
    while (elapsed_s := time.perf_counter() - started_s) < TIMED_S:
        job()
        calls += 1
    return calls / elapsed_s


def embedders(pack: Pack, faces: list[Pixels]) -> None:
    print(f"{pack.manifest.name}: faces a second in batches of {BATCH_SIZES}")
    expected = None
    for variant, settings in VARIANTS.items():
        try:
            embed = Engine.load(pack, settings).embedder.embed
        except EngineError as error:
            print(f"  {variant}: not run. {error}")
            continue
        vectors = embed(faces)
        expected = vectors if expected is None else expected
        rates = [size * calls_a_second(partial(embed, faces[:size])) for size in BATCH_SIZES]
        worst = (vectors * expected).sum(axis=1).min()
        print(
            f"  {variant}: {', '.join(f'{r:.0f}' for r in rates)}; least cosine to CPU {worst:.4f}"
        )


def search() -> None:
    if not gpu.usable():
        print("Search: not run. This Faiss sees no GPU.")
        return
    vectors = unit(ROWS, 512)
    owners, probes = list(map(str, range(ROWS))), mates(vectors[:200])
    exact = np.argmax(probes @ vectors.T, axis=1).astype(str)
    for variant, device in (("CPU", None), ("GPU", 0)):
        find = Segment(vectors, owners, device).search
        best = [max(find(probe), key=lambda hit: hit[1])[0] for probe in probes]
        rate = calls_a_second(partial(find, probes[0]))
        print(
            f"Search, {variant}: {rate:.0f} a second; top-1 exact for {np.mean(exact == best):.1%}"
        )


def main() -> None:
    print(hardware())
    with rig() as ours:
        photos = [read_photo(orl_photo(1 + n // 2, 1 + n % 2)) for n in range(max(BATCH_SIZES))]
        faces = [central_view(ours.engine.detector, photo).aligned_bgr for photo in photos]
        write_iresnet50(path := ours.folder / "iresnet50.onnx")
        add_pack(ours.host.pack_store, "iresnet50", path, PREPROCESSING["arcface"], None, "random")
        for pack in (ours.engine.pack, ours.host.pack_store.open("iresnet50")):
            embedders(pack, faces)
        nvdec.compare(ours.folder)
    search()


if __name__ == "__main__":
    main()
