"""Many cameras through a worker's pipeline, with liveness on: the same names as on the CPU."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from bench.films import write_video
from bench.gpu.options import CannotRunError, Options, Results
from bench.gpu.prepare import pack_store
from common.errors import DoorpostError
from doorpost.demo.footage import orl_photo, procession
from engine.faces.liveness import LivenessModels
from engine.gpu.loading import Gpu
from engine.loading import Engine
from engine.packs.store import DEFAULT_PACK
from engine.photos.folders import labelled_photos
from engine.photos.reading import central_view, read_photo
from engine.runtime.session import has_cuda_build
from engine.settings import EngineSettings
from gallery.access import Permit
from gallery.search.index import SiteIndex
from gallery.site_calibration import SiteCalibration
from stream.address import Address
from stream.camera_analysis import CameraAnalysis
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.capture.sampling import Sampler
from stream.capture.source import Source, nvdec_fault
from stream.metrics import Metrics
from stream.pipeline import Pipeline
from stream.scenes import BUILT_IN, DEFAULT_SCENE

STAGGER_ROUNDS = 2
"""Each camera starts this many frames after the last, so that a batch holds different pictures."""


@dataclass
class Watched:
    """One pass of all cameras over the video."""

    names: dict[str, set[tuple[str, str]]] = field(default_factory=dict)
    """For each camera, who passed and with what type of event."""
    frames: int = 0
    batches: int = 0
    cpu_s: float = 0
    wall_s: float = 0

    def __str__(self) -> str:
        return (
            f"{self.frames / self.wall_s:.0f} frames a second, {self.frames / self.batches:.1f} "
            f"in a batch, {self.cpu_s / self.frames * 1000:.1f} CPU ms each with decoding"
        )


def run(options: Options) -> Results:
    if options.on_gpu and not has_cuda_build():
        raise CannotRunError("this ONNX Runtime is for the CPU; `make gpu` installs one for CUDA")
    if options.nvdec and (fault := nvdec_fault(0)):
        raise CannotRunError(fault)
    with TemporaryDirectory(prefix="doorpost-bench-") as scratch:
        store = pack_store(Path(scratch))
        try:
            pack, liveness = store.open(DEFAULT_PACK), LivenessModels.load(store)
            video, photos = _footage(options, Path(scratch))
        except DoorpostError as error:
            raise CannotRunError(str(error).rstrip(".")) from None
        on_cpu = Engine.load(pack, EngineSettings(device="cpu", precision="float32"))
        gallery = _gallery(on_cpu, photos)
        baseline = _watch(Pipeline(on_cpu, gallery, lambda: liveness, Metrics()), video, 1, None)
        [expected] = baseline.names.values()
        yield bool(expected), f"1 camera, unbatched on the CPU: {len(expected)} names; {baseline}"

        for precision in ("float32", "float16")[: 1 if options.quick else None]:
            most = options.cameras if options.quick else EngineSettings().batch_size
            settings = EngineSettings(
                precision=precision, tensorrt=options.tensorrt, batch_size=most
            )
            started_s = time.perf_counter()
            gpu = Gpu(settings, pack.cache_dir, stand_in=not options.on_gpu)
            pipeline = Pipeline(Engine.load_on(gpu, pack), gallery, lambda: liveness, Metrics())
            # If the liveness models fail there, a warning says why and the CPU's are kept.
            has_liveness = pipeline.live_scores.models is not liveness
            loading_s = time.perf_counter() - started_s
            yield has_liveness, f"{precision}: all four networks loaded in {loading_s:.1f} s"
            found = _watch(pipeline, video, options.cameras, 0 if options.nvdec else None)
            others = {name for names in found.names.values() for name in names ^ expected}
            verdict = f"these differ: {sorted(others)}" if others else "the same names"
            yield not others, f"{options.cameras} cameras, {precision}: {verdict}; {found}"


def _footage(options: Options, scratch: Path) -> tuple[Path, list[tuple[Path, str]]]:
    """A video, and a photo of each person in it. The demo's faces are judged to be pictures."""
    if options.door:
        return options.door / "door.mp4", list(labelled_photos(options.door / "people"))
    subjects = range(1, 2 if options.quick else 9)
    write_video(video := scratch / "demo.mp4", procession([orl_photo(n, 2) for n in subjects]))
    return video, [(orl_photo(n, 1), f"s{n}") for n in subjects]


def _gallery(engine: Engine, photos: list[tuple[Path, str]]) -> Any:
    """Stands in for a replica, which would need Redis."""
    views = {who: central_view(engine.detector, read_photo(path)) for path, who in photos}
    rows = [(who, engine.embedder.template(v.aligned_bgr).tobytes()) for who, v in views.items()]
    index = SiteIndex(rows, engine.pack.manifest.embedder.dimensions)
    return SimpleNamespace(
        index=lambda site: index,
        match=lambda site, vector: index.match(vector),
        calibration=lambda site: SiteCalibration(),
        permit=lambda person_id: Permit(),
        is_learning=False,
    )


def _watch(pipeline: Pipeline, video: Path, count: int, nvdec_gpu: int | None) -> Watched:
    watched, feeds, decided = Watched(), {}, []
    with ExitStack() as stack:
        for number in range(count):
            camera = Camera(f"c{number}", Address.parse(str(video)), BUILT_IN[DEFAULT_SCENE])
            analysis = pipeline.new_analysis(camera)
            source = stack.enter_context(Source(camera, nvdec_gpu=nvdec_gpu))
            feeds[analysis] = _sampled(source, analysis, number * STAGGER_ROUNDS)
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        for frames in zip_longest(*feeds.values()):
            waiting = ((a, frame) for a, frame in zip(feeds, frames, strict=True) if frame)
            while results := pipeline.analyse(waiting):
                watched.batches += 1
                watched.frames += len(results)
                decided += [(result.analysis, result.decisions) for result in results]
        watched.cpu_s, watched.wall_s = time.process_time() - cpu_s, time.perf_counter() - wall_s
    for analysis, decisions in decided + [(each, each.finish()[0]) for each in feeds]:
        passages = [decision.passage for decision in decisions]
        names = watched.names.setdefault(analysis.camera.name, set())
        names |= {(each.person_id, each.event_type) for each in passages if each.person_id}
    return watched


def _sampled(source: Source, analysis: CameraAnalysis, delay: int) -> Iterator[Frame | None]:
    yield from [None] * delay
    sampler = Sampler()
    for position_s, av_frame in source.timed_frames():
        if not sampler.should_drop(position_s):
            yield source.to_frame(av_frame, position_s, position_s)
            sampler.fast = analysis.wants_fast_sampling
