"""The path from frames to events, which `scan` and the workers share."""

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
from stream.metrics import Metrics

EVENT_ID_NAMESPACE = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570001")


@dataclass(frozen=True)
class FrameResult:
    """One analysed frame, and what was decided at it."""

    analysis: CameraAnalysis
    frame: Frame
    decisions: list[Decision]
    track_ends: list[TrackEnd]


class Pipeline:
    """One model and its gallery, shared by the analyses of many cameras."""

    def __init__(self, engine: Engine, gallery: Replica, metrics: Metrics) -> None:
        self.engine = engine
        self.gallery = gallery
        self.metrics = metrics
        self.likely_s: float | None = None
        """Set while the host's clock is in doubt. See `CameraGallery.likely_s`."""

    def new_analysis(self, camera: Camera) -> CameraAnalysis:
        return CameraAnalysis(camera, self.engine, self.metrics)

    def analyse(self, frames: Iterable[tuple[CameraAnalysis, Frame]]) -> list[FrameResult]:
        """Finds the faces in some frames, embeds them in one batch, and decides on each frame.

        `frames` may hold one frame of each camera. Reading stops once the batch is full or has
        waited long enough, so pass the same iterator again for the rest.
        """
        taken, batch_bgr, deadline_s = [], [], math.inf
        for analysis, frame in frames:
            views = analysis.take_views(frame)
            taken.append((analysis, frame, views))
            batch_bgr += [view.aligned_bgr for view in views.values()]
            if batch_bgr:
                deadline_s = min(deadline_s, time.monotonic() + self.engine.batch_wait_s)
            if len(batch_bgr) >= self.engine.batch_size or time.monotonic() >= deadline_s:
                break
        if batch_bgr:
            self.metrics.batch_size.observe(len(batch_bgr))
            with self.metrics.stage["embed"].time():
                embedded = iter(self.engine.embedder.embed(batch_bgr))

        results = []
        for analysis, frame, views in taken:
            vectors = [next(embedded) for _ in views]
            gallery = CameraGallery(self.gallery, analysis.camera, frame.captured_s, self.likely_s)
            decisions, track_ends = analysis.decide(frame, views, vectors, gallery)
            results.append(FrameResult(analysis, frame, decisions, track_ends))
        return results

    def event(self, camera: Camera, decision: Decision, *, stale: bool = False) -> FaceEvent:
        """The event of a decision. `stale` withholds access, as the gallery may be out of date."""
        observation, person_id = decision.observation, decision.passage.person_id
        captured = datetime.fromtimestamp(round(observation.captured_s, 3), UTC)
        gallery = CameraGallery(self.gallery, camera, observation.captured_s, self.likely_s)
        # The id comes from the frame, so that scanning a file again gives the same events.
        identity = camera.name, observation.captured_s, observation.source_box, person_id
        return FaceEvent(
            id=uuid5(EVENT_ID_NAMESPACE, repr(identity)),
            type="recognized" if person_id else "unknown",
            time=captured,
            actionable_until=captured + ACTIONABLE_FOR,
            camera=camera.name,
            site=camera.site,
            scene=camera.scene.name,
            direction=camera.direction,
            person_id=person_id,
            score=round(observation.match.score, 3),
            threshold=round(observation.threshold, 3),
            votes=decision.votes,
            box=observation.source_box,
            model=self.engine.model_id,
            **gallery.access_fields(person_id, stale),
        )
