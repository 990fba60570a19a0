"""The path from frames to events, which `scan` and the workers share."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from uuid import UUID, uuid5

from engine.arrays import Floats
from engine.faces.liveness import LivenessModels
from engine.faces.views import View, views_of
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
from stream.vision.face_finder import Search
from stream.vision.live_scores import LiveScores
from stream.vision.tracking import Track

EVENT_ID_NAMESPACE = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570001")

Batch = list[tuple[CameraAnalysis, Search]]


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

    @cached_property
    def live_scores(self) -> LiveScores:
        """Loads the liveness models, on the engine's GPU if it has one."""
        models, gpu = self._liveness(), self.engine.gpu
        return LiveScores(gpu.liveness(models) if gpu else models, self.metrics.stage["liveness"])

    def new_analysis(self, camera: Camera) -> CameraAnalysis:
        liveness = self.live_scores if camera.scene.liveness else None
        return CameraAnalysis(camera, self.engine, liveness, self.metrics)

    def analyse(self, frames: Iterable[tuple[CameraAnalysis, Frame]]) -> list[FrameResult]:
        """Takes a batch of frames through each network together, and decides on each frame.

        `frames` may hold one frame of each camera. Reading stops once the batch is full or has
        waited long enough, so pass the same iterator again for the rest. On a CPU, one frame with
        something to search fills it.
        """
        batch = self._gather(frames)
        views = self._take_views(batch, self._follow_faces(batch))
        vectors = iter(self._embed([view for each in views for view in each.values()]))
        return [
            self._decide(analysis, search.frame, its_views, [next(vectors) for _ in its_views])
            for (analysis, search), its_views in zip(batch, views, strict=True)
        ]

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

    def _gather(self, frames: Iterable[tuple[CameraAnalysis, Frame]]) -> Batch:
        batch, to_search, deadline_s = [], 0, math.inf
        for analysis, frame in frames:
            search = analysis.finder.search(frame)
            batch.append((analysis, search))
            if search.regions:
                to_search += 1
                deadline_s = min(deadline_s, time.monotonic() + self.engine.batch_wait_s)
            if to_search >= self.engine.batch_size or time.monotonic() >= deadline_s:
                break
        return batch

    def _follow_faces(self, batch: Batch) -> list[list[Track]]:
        """Detects and tracks. Returns each frame's tracks that are due for a view."""
        groups_bgr = [search.images_bgr for _, search in batch]
        with self._timed("detect", any(groups_bgr)):
            found = self.engine.detector.detect_tiled(groups_bgr)
        return [
            analysis.due_for_view(search.frame, analysis.finder.follow(search, faces))
            for (analysis, search), faces in zip(batch, found, strict=True)
        ]

    def _take_views(self, batch: Batch, due: list[list[Track]]) -> list[dict[Track, View]]:
        """Each frame's good views."""
        with self._timed("align", any(due)):
            cutouts = [
                analysis.finder.cut_out(search.frame, track)
                for (analysis, search), tracks in zip(batch, due, strict=True)
                for track in tracks
            ]
            views = iter(views_of(self.engine.detector, cutouts))
        return [
            analysis.good_views({track: next(views) for track in tracks})
            for (analysis, _), tracks in zip(batch, due, strict=True)
        ]

    def _embed(self, views: list[View]) -> list[Floats]:
        if not views:
            return []
        self.metrics.batch_size.observe(len(views))
        with self.metrics.stage["embed"].time():
            return list(self.engine.embedder.embed([view.aligned_bgr for view in views]))

    def _decide(
        self,
        analysis: CameraAnalysis,
        frame: Frame,
        views: dict[Track, View],
        vectors: list[Floats],
    ) -> FrameResult:
        gallery = CameraGallery(self.gallery, analysis.camera, frame.captured_s, self.likely_s)
        decisions, track_ends = analysis.decide(frame, views, vectors, gallery)
        if not self.gallery.is_learning:
            decisions = [replace(each, lesson=None) for each in decisions]
        return FrameResult(analysis, frame, decisions, track_ends, not gallery.templates)

    def _timed(self, stage: str, has_work: bool) -> AbstractContextManager[object]:
        return self.metrics.stage[stage].time() if has_work else nullcontext()


def _nearest(observation: Observation, gallery: CameraGallery) -> Nearest | None:
    """Whom an unknown face just failed to match, unless they have left the gallery since."""
    who, score = observation.match.person_id, observation.match.score
    if who and who in gallery and score >= observation.threshold - NEAR_THRESHOLD:
        return Nearest(person_id=who, score=round(score, 3))
    return None
