"""Joins one camera's face finder (`vision`) to its votes and passages (`decide`)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

from engine.arrays import Floats
from engine.faces.liveness import LivenessModels
from engine.faces.quality import Flaw
from engine.faces.views import View
from engine.loading import Engine
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.decide import pacing
from stream.decide.camera_gallery import CameraGallery
from stream.decide.impostor_scores import ImpostorScores
from stream.decide.outcomes import Decision, TrackEnd
from stream.decide.passages import PassageDecider
from stream.decide.voting import Observation
from stream.metrics import Metrics
from stream.vision.face_finder import FaceFinder
from stream.vision.tracking import Track

MAX_VIEWS_PER_FRAME = 16
"""Further faces wait for a later frame, so that a crowd cannot hold up the other cameras."""

LivenessState = Literal["on", "off", "no colour"]


class CameraAnalysis:
    """One camera's analysis under one model.

    Each frame takes two calls, `take_views` and then `decide`. Between them the pipeline embeds
    the views, in one batch with those of other cameras.
    """

    def __init__(
        self, camera: Camera, engine: Engine, liveness: LivenessModels | None, metrics: Metrics
    ) -> None:
        """`liveness` is None for a camera whose scene has the check off."""
        self.camera = camera
        self._liveness = liveness
        self._curve = engine.pack.curve
        self.finder = FaceFinder(camera, engine.detector, metrics)
        self.decider = PassageDecider(camera.scene, engine.model_id, self._curve)
        self.impostor_scores = ImpostorScores(camera.name, engine.model_id, self._curve)
        self.metrics = metrics.camera(camera.name)
        self._stage = metrics.stage
        self.wants_fast_sampling = False
        """Whether more frames a second would help to decide a face."""
        self.collecting = False
        """Whether observations keep their pixels, so that views of people can be collected."""

    @property
    def has_faces(self) -> bool:
        """Whether a face is in view, or has left it and may yet be decided."""
        return bool(self.finder.tracks or self.decider.undecided)

    @property
    def liveness_state(self) -> LivenessState:
        if self._liveness is None:
            return "off"
        return "on" if self.finder.colour.is_colour else "no colour"

    def take_views(self, frame: Frame) -> dict[Track, View]:
        """Moves the tracks on to this frame, and returns the good views that are due."""
        tracks = self.finder.find(frame)
        boxes = {track: frame.source_box(track.box_xyxy) for track in tracks}
        self.decider.update_tracks(boxes, self.finder.tracks, frame.time_s)

        faces = self.decider.faces
        for track in tracks:
            self._watch_for_picture(frame, track)
        due = [track for track in tracks if pacing.wants_view(faces[track], track)]
        due.sort(key=lambda track: (faces[track].settled, -track.width_px))
        views = {}
        for track in due[:MAX_VIEWS_PER_FRAME]:
            view = self.finder.take_view(frame, track)
            if isinstance(view, Flaw):
                faces[track].flaws[view] += 1
            elif len(faces[track].observations) % 2:
                # Every second view is mirrored, so that their mean covers both sides of the face,
                # as a template does, without embedding anything twice.
                views[track] = replace(view, aligned_bgr=view.aligned_bgr[:, ::-1])
            else:
                views[track] = view
        return views

    def decide(
        self,
        frame: Frame,
        views: Mapping[Track, View],
        vectors: Sequence[Floats],
        gallery: CameraGallery,
    ) -> tuple[list[Decision], list[TrackEnd]]:
        """Searches the gallery for each view's vector, votes, and returns what was decided."""
        decider = self.decider
        decider.forget_erased(gallery)
        for (track, view), vector in zip(views.items(), vectors, strict=True):
            with self._stage["search"].time():
                match = gallery.match(vector)
            observation = Observation(
                frame.time_s,
                frame.captured_s,
                frame.source_box(view.box_xyxy),
                track.width_px,
                vector,
                match,
                self.threshold(gallery, decider.faces[track].round_number),
                # A collected view must show nobody else.
                view if self.collecting and self.finder.is_alone(track) else None,
            )
            if decider.faces[track].vote_of(observation):
                observation = replace(observation, live_score=self._live_score(frame, view))
            decider.add_observation(track, observation, gallery)

        faces = decider.faces.values()
        self.impostor_scores.count_pairs(faces, frame.time_s)
        self.wants_fast_sampling = any(
            pacing.is_urgent(face) for face in faces if face.last_s == frame.time_s
        )
        decisions, track_ends = decider.end_frame(frame.time_s)
        self._count_skipped(track_ends)
        return decisions, track_ends

    def finish(self) -> tuple[list[Decision], list[TrackEnd]]:
        """Decides on every face, because the stream has ended. New frames may follow later."""
        self.finder.reset()
        decisions, track_ends = self.decider.finish()
        self._count_skipped(track_ends)
        return decisions, track_ends

    def threshold(self, gallery: CameraGallery, round_number: int = 1) -> float:
        """The score that a name needs at this camera."""
        return self.camera.scene.threshold_for(
            self._curve,
            gallery.templates,
            gallery.shift,
            round_number=round_number,
            camera_shift=self.impostor_scores.measured.shift,
        )

    def _watch_for_picture(self, frame: Frame, track: Track) -> None:
        face, stillness = self.decider.faces[track], self.finder.stillness
        if pacing.wants_look(face, track):
            stillness.look(frame, track)
        if is_a_picture := pacing.is_a_picture(face, track):
            stillness.take_for_picture(track)
        has_one_view = len(face.observations) == 1
        face.is_picture = is_a_picture or (has_one_view and pacing.is_motionless(face, track))

    def _live_score(self, frame: Frame, view: View) -> Callable[[], float] | None:
        """Cuts out what the models need while the frame is at hand, and runs them on demand."""
        models = self._liveness
        if models is None or (images_bgr := self.finder.surroundings_bgr(frame, view)) is None:
            return None

        @cache
        def score() -> float:
            with self._stage["liveness"].time():
                return models.score(images_bgr)

        return score

    def _count_skipped(self, track_ends: list[TrackEnd]) -> None:
        for track_end in track_ends:
            if track_end.skipped:
                self.metrics.skipped[track_end.skipped].inc()
