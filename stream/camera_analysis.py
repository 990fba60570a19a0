"""The analysis of one camera, up to the faces that are worth embedding."""

from dataclasses import replace

import cv2
import numpy as np

from engine.arrays import Floats, normalised
from engine.faces.detection import Detector
from engine.faces.detections import Detections, overlaps
from engine.faces.quality import Flaw
from engine.faces.views import CUTOUT_SPAN, View, look
from engine.loading import Engine
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.decide.impostor_scores import ImpostorScores
from stream.decide.passages import Decision, PassageDecider, TrackEnd
from stream.metrics import Metrics
from stream.vision.motion import MotionDetector
from stream.vision.tracking import Track, Tracker

DETECTABLE_PX = 12
"""The picture is scaled so that the scene's smallest face has this width for the detector."""

MIN_SCALE = 0.25
MAX_VIEWS_PER_FRAME = 16
"""A crowd takes its turns, so that it cannot hold up the other cameras."""

SKETCH_PX = 8
SAME_SKETCH = 0.7
"""A track is in doubt when tiny grey copies of its face in two frames correlate less."""


class CameraAnalysis:
    def __init__(self, camera: Camera, engine: Engine, metrics: Metrics) -> None:
        self.camera = camera
        self.wants_fast_sampling = False
        """Whether more frames a second would help to decide a face."""
        self.collecting = False
        self.impostor_scores = ImpostorScores(camera.name, engine.model_id, engine.pack.curve)
        self.decider = PassageDecider(camera.scene, engine.pack.curve)
        self.metrics = metrics.camera(camera.name)
        self._stage = metrics.stage
        self._detector: Detector = engine.detector
        self._tracker = Tracker()
        self._scale = max(DETECTABLE_PX / camera.scene.min_face_px, MIN_SCALE)
        self._motion: dict[tuple[int, int], MotionDetector] = {}
        self._sketches: dict[Track, Floats] = {}

    def take_views(self, frame: Frame) -> dict[Track, View]:
        """Moves the tracks on to this picture, and returns the good views that are due."""
        found = self._detect(frame)
        time_s = frame.time_s
        tracks = self._tracker.update(found.boxes_xyxy, time_s)
        self._compare_sketches(frame, tracks)
        boxes = {track: frame.source_box(track.box_xyxy) for track in tracks}
        self.decider.update_tracks(boxes, self._tracker.tracks, time_s)

        faces = self.decider.faces
        due = [t for t in tracks if faces[t].wants_view(t.width_px, time_s, t.in_doubt)]
        due.sort(key=lambda track: (faces[track].settled, -track.width_px))
        views = {}
        for track in due[:MAX_VIEWS_PER_FRAME]:
            view = self._view(frame, track)
            if isinstance(view, Flaw):
                faces[track].flaws[view] += 1
            elif len(faces[track].observations) % 2:
                # Their mean then holds both sides, as a template does, and at no cost.
                views[track] = replace(view, aligned_bgr=view.aligned_bgr[:, ::-1])
            else:
                views[track] = view
        return views

    def may_keep(self, track: Track) -> bool:
        """Whether the track's view could be collected: its cut-out must show nobody else."""
        if not self.collecting:
            return False
        corners_xy = track.box_xyxy.reshape(2, 2)
        reach_px = np.ptp(corners_xy, axis=0).max() * CUTOUT_SPAN / 2
        cutout_xyxy = np.add(corners_xy.mean(axis=0), [[-reach_px], [reach_px]]).ravel()
        boxes_xyxy = np.stack([each.box_xyxy for each in self._tracker.tracks])
        return int(np.count_nonzero(overlaps(cutout_xyxy[None], boxes_xyxy))) == 1

    def end_frame(self, time_s: float) -> tuple[list[Decision], list[TrackEnd]]:
        faces = self.decider.faces.values()
        self.impostor_scores.note(faces, time_s)
        self.wants_fast_sampling = any(face.urgent for face in faces if face.last_s == time_s)
        return self._counted(*self.decider.end_frame(time_s))

    def finish(self) -> tuple[list[Decision], list[TrackEnd]]:
        """For the end of a stream. The watch can go on when frames come again."""
        self._tracker.reset()
        self._motion = {}
        return self._counted(*self.decider.finish())

    def _counted(
        self, decisions: list[Decision], track_ends: list[TrackEnd]
    ) -> tuple[list[Decision], list[TrackEnd]]:
        for track_end in track_ends:
            if track_end.skipped:
                self.metrics.skipped[track_end.skipped].inc()
        return decisions, track_ends

    def _detect(self, frame: Frame) -> Detections:
        size_wh = frame.size_wh
        if size_wh not in self._motion:
            # Boxes of another resolution mean nothing here.
            self._tracker.reset()
            cell_px = self.camera.scene.min_face_px / 2
            self._motion = {size_wh: MotionDetector(size_wh, cell_px, self.camera.zone)}
        motion = self._motion[size_wh]

        with self._stage["motion"].time():
            expected = [_with_margin(track, frame.time_s) for track in self._tracker.tracks]
            regions = motion.regions(frame, expected)
        if not regions:
            return Detections.joined([])
        with self._stage["detect"].time():
            sizes_wh = np.diff(np.reshape(regions, (-1, 2, 2)), axis=1)[:, 0]
            smaller_wh = np.maximum(np.round(sizes_wh * self._scale), 1).astype(int)
            found = self._detector.detect_each(
                [
                    frame.crop_bgr(region, (width, height), rough=True)
                    for region, (width, height) in zip(regions, smaller_wh.tolist(), strict=True)
                ]
            )
        places = zip(found, sizes_wh / smaller_wh, regions, strict=True)
        faces = Detections.joined([each.moved(scale, region[:2]) for each, scale, region in places])
        return faces[motion.in_zone(faces.centres_xy)]

    def _view(self, frame: Frame, track: Track) -> View | Flaw:
        limits = self.camera.scene.limits
        if track.width_px < limits.min_width_px:
            return Flaw.TOO_SMALL
        with self._stage["align"].time():
            view = look(self._detector, frame, track.box_xyxy)
        return Flaw.UNCLEAR if view is None else limits.flaw(view.quality) or view

    def _compare_sketches(self, frame: Frame, tracks: list[Track]) -> None:
        """Catches one face taking another's place, which position cannot show."""
        sketches = {}
        for track in tracks:
            grey = frame.crop_grey(track.box_xyxy, (2 * SKETCH_PX, 2 * SKETCH_PX))
            sketch = cv2.resize(grey, (SKETCH_PX, SKETCH_PX), interpolation=cv2.INTER_AREA).ravel()
            sketches[track] = normalised((sketch - sketch.mean()).astype(np.float32))
            if track in self._sketches and sketches[track] @ self._sketches[track] < SAME_SKETCH:
                track.in_doubt = True
        self._sketches = sketches


def _with_margin(track: Track, time_s: float) -> Floats:
    margin_px = track.width_px / 4
    return track.expected_xyxy(time_s) + np.array([-1, -1, 1, 1], np.float32) * margin_px
