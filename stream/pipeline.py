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
    analysis: CameraAnalysis
    frame: Frame
    decisions: list[Decision]
    track_ends: list[TrackEnd]


class Pipeline:
    def __init__(self, engine: Engine, gallery: Replica, metrics: Metrics) -> None:
        self.engine = engine
        self.gallery = gallery
        self.metrics = metrics
        self.likely_s: float | None = None
        """See Admission."""

    def new_analysis(self, camera: Camera) -> CameraAnalysis:
        return CameraAnalysis(camera, self.engine, self.metrics)

    def analyse(self, frames: Iterable[tuple[CameraAnalysis, Frame]]) -> list[FrameResult]:
        """Takes frames, at most one of each camera, until their faces make a batch."""
        taken, aligned_bgr, full_at_s = [], [], math.inf
        for analysis, frame in frames:
            views = analysis.take_views(frame)
            taken.append((analysis, frame, views))
            aligned_bgr += [view.aligned_bgr for view in views.values()]
            if aligned_bgr:
                full_at_s = min(full_at_s, time.monotonic() + self.engine.batch_wait_s)
            if len(aligned_bgr) >= self.engine.batch_size or time.monotonic() >= full_at_s:
                break
        if aligned_bgr:
            self.metrics.batch_size.observe(len(aligned_bgr))
            with self.metrics.stage["embed"].time():
                vectors = iter(self.engine.embedder.embed(aligned_bgr))

        results = []
        for analysis, frame, views in taken:
            gallery = CameraGallery(self.gallery, analysis.camera, frame.captured_s, self.likely_s)
            analysis.decider.forget_erased(gallery)
            for track, view in views.items():
                vector = next(vectors)
                with self.metrics.stage["search"].time():
                    match = gallery.match(vector)
                round_number = analysis.decider.faces[track].round_number
                observation = Observation(
                    frame.time_s,
                    frame.captured_s,
                    frame.source_box(view.box_xyxy),
                    track.width_px,
                    vector,
                    match,
                    self.threshold(analysis, round_number),
                    view if analysis.may_keep(track) else None,
                )
                analysis.decider.add_observation(track, observation, gallery)
            results.append(FrameResult(analysis, frame, *analysis.end_frame(frame.time_s)))
        return results

    def threshold(self, analysis: CameraAnalysis, round_number: int = 1) -> float:
        templates, shift = (
            len(self.gallery.index(analysis.camera.site)),
            analysis.impostor_scores.measured.shift,
        )
        return analysis.camera.scene.threshold_for(
            self.engine.pack.curve, templates, round_number, shift
        )

    def event(self, camera: Camera, decision: Decision, *, stale: bool = False) -> FaceEvent:
        view, person_id = decision.observation, decision.passage.person_id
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
            votes=decision.votes,
            box=view.source_box,
            model=self.engine.model_id,
            **CameraGallery(self.gallery, camera, view.captured_s, self.likely_s).access(
                person_id, stale
            ),
        )
