"""The path from frames to events, which `scan` and the workers share."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import UUID, uuid5

from engine.faces.liveness import LivenessModels
from engine.loading import Engine
from events.schema import ACTIONABLE_FOR, FaceEvent, Nearest
from gallery.search.camera_replica import CameraReplica
from stream.camera_analysis import CameraAnalysis
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.decide.camera_gallery import CameraGallery
from stream.decide.outcomes import Decision, TrackEnd
from stream.decide.voting import NEAR_THRESHOLD, Observation
from stream.metrics import Metrics

EVENT_ID_NAMESPACE = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570001")


@dataclass(frozen=True)
class FrameResult:
    """One analysed frame, and what was decided at it."""

    analysis: CameraAnalysis
    frame: Frame
    decisions: list[Decision]
    track_ends: list[TrackEnd]
    nobody_enrolled: bool
    """At the camera's site."""


class Pipeline:
    """One model and its gallery, shared by the analyses of many cameras."""

    def __init__(
        self,
        engine: Engine,
        gallery: CameraReplica,
        liveness: Callable[[], LivenessModels],
        metrics: Metrics,
    ) -> None:
        """`liveness` gives the models, and is called only for a camera that needs them."""
        self._liveness = liveness
        self.engine = engine
        self.gallery = gallery
        self.metrics = metrics
        self.likely_s: float | None = None
        """Set while the host's clock is in doubt. See `CameraGallery.likely_s`."""

    def new_analysis(self, camera: Camera) -> CameraAnalysis:
        liveness = self._liveness() if camera.scene.liveness else None
        return CameraAnalysis(camera, self.engine, liveness, self.metrics)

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
            if not self.gallery.is_learning:
                decisions = [replace(each, lesson=None) for each in decisions]
            results.append(
                FrameResult(analysis, frame, decisions, track_ends, not gallery.templates)
            )
        return results

    def event(self, camera: Camera, decision: Decision, *, stale: bool = False) -> FaceEvent:
        """The event of a decision. `stale` withholds access, as the gallery may be out of date."""
        observation, passage = decision.observation, decision.passage
        person_id = passage.person_id
        captured = datetime.fromtimestamp(round(observation.captured_s, 3), UTC)
        gallery = CameraGallery(self.gallery, camera, observation.captured_s, self.likely_s)
        # The id comes from the frame, so that scanning a file again gives the same events.
        identity = camera.name, observation.captured_s, observation.source_box, person_id
        return FaceEvent(
            id=uuid5(EVENT_ID_NAMESPACE, repr(identity)),
            type=passage.event_type,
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
            liveness=passage.liveness.value,
            nearest=None if person_id else _nearest(observation, gallery),
            **gallery.access_fields(person_id, passage.liveness, stale),
        )


def _nearest(observation: Observation, gallery: CameraGallery) -> Nearest | None:
    """Whom an unknown face just failed to match, unless they have left the gallery since."""
    who, score = observation.match.person_id, observation.match.score
    if who and who in gallery and score >= observation.threshold - NEAR_THRESHOLD:
        return Nearest(person_id=who, score=round(score, 3))
    return None
