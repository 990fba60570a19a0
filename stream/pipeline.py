"""The path of a frame, which `scan` and the workers share: views, vectors, matches, verdicts."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID, uuid5

from engine.loading import Engine
from events.schema import ACTIONABLE_FOR, FaceEvent
from gallery.search.replica import Replica
from stream.camera_analysis import CameraAnalysis
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.decide.camera_gallery import CameraGallery
from stream.decide.passages import Decision, TrackEnd
from stream.decide.voting import Observation
from stream.metrics import Metrics

EVENT_IDS = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570001")


@dataclass(frozen=True)
class FrameResult:
    watch: CameraAnalysis
    picture: Frame
    verdicts: list[Decision]
    endings: list[TrackEnd]


class Pipeline:
    def __init__(self, engine: Engine, gallery: Replica, metrics: Metrics) -> None:
        self.engine = engine
        self.gallery = gallery
        self.metrics = metrics
        self.likely_s: float | None = None
        """See Admission."""

    def watch(self, camera: Camera) -> CameraAnalysis:
        return CameraAnalysis(camera, self.engine, self.metrics)

    def analyse(self, frames: Iterable[tuple[CameraAnalysis, Frame]]) -> list[FrameResult]:
        """Takes frames, at most one of each camera, until their faces make a batch."""
        taken, faces, full_at_s = [], [], math.inf
        for watch, picture in frames:
            views = watch.views(picture)
            taken.append((watch, picture, views))
            faces += [view.aligned_bgr for view in views.values()]
            if faces:
                full_at_s = min(full_at_s, time.monotonic() + self.engine.batch_wait_s)
            if len(faces) >= self.engine.batch_size or time.monotonic() >= full_at_s:
                break
        if faces:
            self.metrics.batch_size.observe(len(faces))
            with self.metrics.stage["embed"].time():
                vectors = iter(self.engine.embedder.embed(faces))

        analyses = []
        for watch, picture, views in taken:
            index = CameraGallery(self.gallery, watch.camera, picture.captured_s, self.likely_s)
            watch.judge.forget_erased(index)
            for track, view in views.items():
                vector = next(vectors)
                with self.metrics.stage["search"].time():
                    match = index.match(vector)
                round_number = watch.judge.ballots[track].round_number
                evidence = Observation(
                    picture.time_s,
                    picture.captured_s,
                    picture.source_box(view.box_xyxy),
                    track.width_px,
                    vector,
                    match,
                    self.threshold(watch, round_number),
                    view if watch.may_keep(track) else None,
                )
                watch.judge.weigh(track, evidence, index)
            analyses.append(FrameResult(watch, picture, *watch.conclude(picture.time_s)))
        return analyses

    def threshold(self, watch: CameraAnalysis, round_number: int = 1) -> float:
        templates, shift = len(self.gallery.index(watch.camera.site)), watch.crowd.likeness.shift
        return watch.camera.scene.threshold_for(
            self.engine.pack.curve, templates, round_number, shift
        )

    def event(self, camera: Camera, verdict: Decision, *, stale: bool = False) -> FaceEvent:
        view, person_id = verdict.view, verdict.passage.person_id
        captured = datetime.fromtimestamp(round(view.captured_s, 3), UTC)
        return FaceEvent(
            # Made from the frame, so that scanning a file again gives the same events.
            id=uuid5(EVENT_IDS, repr((camera.name, view.captured_s, view.source_box, person_id))),
            type="recognized" if person_id else "unknown",
            time=captured,
            actionable_until=captured + ACTIONABLE_FOR,
            camera=camera.name,
            site=camera.site,
            scene=camera.scene.name,
            direction=camera.direction,
            person_id=person_id,
            score=round(view.match.score, 3),
            threshold=round(view.threshold, 3),
            votes=verdict.votes,
            box=view.source_box,
            model=self.engine.model_id,
            **CameraGallery(self.gallery, camera, view.captured_s, self.likely_s).access(
                person_id, stale
            ),
        )
