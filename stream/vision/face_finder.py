"""Finds and tracks the faces in one camera's frames, and takes a close view of a face."""

from dataclasses import replace

import cv2
import numpy as np

from engine.arrays import Floats, Pixels, normalised
from engine.faces import liveness
from engine.faces.detection import Detector
from engine.faces.detections import Detections, overlaps
from engine.faces.quality import Flaw, Quality
from engine.faces.views import CUTOUT_SPAN, View, view_of
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.metrics import Metrics
from stream.vision.colour import GRID_WH, ColourMode
from stream.vision.motion import MotionDetector
from stream.vision.stillness import Stillness
from stream.vision.tracking import Track, Tracker

DETECTABLE_PX = 12
"""The frame is scaled so that the scene's smallest face has this width for the detector."""

MIN_SCALE = 0.25
THUMBNAIL_PX = 8
MIN_THUMBNAIL_CORRELATION = 0.7
"""A track is in doubt when tiny grey copies of its face in two frames correlate less than this."""


class FaceFinder:
    """Everything that reads one camera's pixels. It knows nothing of the gallery or of names."""

    def __init__(self, camera: Camera, detector: Detector, metrics: Metrics) -> None:
        self._camera = camera
        self._detector = detector
        self._metrics = metrics
        self._stage = metrics.stage
        self._scale = max(DETECTABLE_PX / camera.scene.min_face_px, MIN_SCALE)
        self._tracker = Tracker()
        self._motion: MotionDetector | None = None
        self._thumbnails: dict[Track, Floats] = {}
        self.stillness = Stillness()
        self.colour = ColourMode()

    @property
    def tracks(self) -> list[Track]:
        """All live tracks, including those that the last frame did not show."""
        return self._tracker.tracks

    def find(self, frame: Frame) -> list[Track]:
        """Moves the tracks on to this frame, and returns those that it shows."""
        tracks = self._tracker.update(self._detect(frame), frame.time_s)
        self._watch_pixels(frame, tracks)
        return tracks

    def take_view(self, frame: Frame, track: Track) -> View | Flaw:
        """The track's face, cut out and aligned, or the reason why it is not good enough."""
        limits = self._camera.scene.limits
        if track.width_px < limits.min_width_px:
            return Flaw.TOO_SMALL
        with self._stage["align"].time():
            view = view_of(self._detector, frame, track.box_xyxy)
        if view is None:
            return Flaw.UNCLEAR
        return limits.flaw(view.quality) or view

    def measure(self, frame: Frame, track: Track) -> Quality | None:
        """The quality of the track's face, however poor. None if the detector is unsure of it."""
        view = view_of(self._detector, frame, track.box_xyxy)
        if view is None:
            return None
        # `take_view` holds both widths against the limit.
        return replace(view.quality, width_px=min(view.quality.width_px, track.width_px))

    def widened(self, min_face_px: int) -> "FaceFinder":
        """A new finder that searches all of this camera's picture, for faces down to this width."""
        scene = replace(self._camera.scene, min_face_px=min_face_px, liveness=False)
        camera = replace(self._camera, scene=scene, zone=None)
        return FaceFinder(camera, self._detector, self._metrics)

    def is_in_zone(self, track: Track) -> bool:
        return bool(self._motion and self._motion.in_zone(track.centre_xy[None]))

    def surroundings_bgr(self, frame: Frame, view: View) -> list[Pixels] | None:
        """What the liveness models need of a view, or None if they cannot judge this camera now."""
        if not self.colour.is_colour:
            return None
        cooling = liveness.cooling(frame.crop_bgr((0, 0, *frame.size_wh), GRID_WH, rough=True))
        # The models were trained on images that were shrunk without averaging.
        return [
            cv2.transform(frame.crop_bgr(region, liveness.INPUT_WH, rough=True), cooling)
            for region in liveness.surroundings(view.box_xyxy, frame.size_wh)
        ]

    def is_alone(self, track: Track) -> bool:
        """Whether a cut-out of the track's face would show no other face."""
        corners_xy = track.box_xyxy.reshape(2, 2)
        centre_xy = corners_xy.mean(axis=0)
        reach_px = np.ptp(corners_xy, axis=0).max() * CUTOUT_SPAN / 2
        cutout_xyxy = np.concatenate([centre_xy - reach_px, centre_xy + reach_px])
        boxes_xyxy = np.stack([each.box_xyxy for each in self.tracks])
        return int(np.count_nonzero(overlaps(cutout_xyxy[None], boxes_xyxy))) == 1

    def reset(self) -> None:
        """Forgets the tracks and the background, for a stream that has broken off."""
        self._tracker.reset()
        self._motion = None

    def _detect(self, frame: Frame) -> Floats:
        """The (N, 4) boxes of the faces in the zone, from the regions with motion or a track."""
        if self._motion is None or self._motion.size_wh != frame.size_wh:
            # Boxes of another resolution mean nothing here.
            self._tracker.reset()
            self.stillness = Stillness()
            cell_px = self._camera.scene.min_face_px / 2
            self._motion = MotionDetector(frame.size_wh, cell_px, self._camera.zone)

        with self._stage["motion"].time():
            expected = [_with_margin(track, frame.time_s) for track in self.tracks]
            regions = self._motion.regions(frame, expected)
        if not regions:
            return np.empty((0, 4), np.float32)
        with self._stage["detect"].time():
            sizes_wh = np.array([(x1 - x0, y1 - y0) for x0, y0, x1, y1 in regions])
            smaller_wh = np.maximum(np.round(sizes_wh * self._scale), 1).astype(int)
            found = self._detector.detect_each(
                [
                    frame.crop_bgr(region, (width, height), rough=True)
                    for region, (width, height) in zip(regions, smaller_wh.tolist(), strict=True)
                ]
            )
        places = zip(found, sizes_wh / smaller_wh, regions, strict=True)
        faces = Detections.joined([each.moved(scale, region[:2]) for each, scale, region in places])
        in_zone = faces[self._motion.in_zone(faces.centres_xy)]
        return self.stillness.without_pictures(frame, in_zone.boxes_xyxy)

    def _watch_pixels(self, frame: Frame, tracks: list[Track]) -> None:
        self._doubt_changed_faces(frame, tracks)
        self.stillness.keep(self.tracks)
        if self._camera.scene.liveness:
            self.colour.update(frame)

    def _doubt_changed_faces(self, frame: Frame, tracks: list[Track]) -> None:
        """Catches one face taking another's place on a track, which position cannot show."""
        before = self._thumbnails
        self._thumbnails = {track: _thumbnail(frame, track) for track in tracks}
        for track, thumbnail in self._thumbnails.items():
            if track in before and thumbnail @ before[track] < MIN_THUMBNAIL_CORRELATION:
                track.in_doubt = True


def brightness(frame: Frame, track: Track) -> float:
    """The mean grey of the middle of the track's box, 0-255. It needs no landmarks."""
    middle_xyxy = (track.box_xyxy + np.tile(track.centre_xy, 2)) / 2
    region = tuple(middle_xyxy.astype(int).tolist())
    middle_bgr = frame.crop_bgr(region, (THUMBNAIL_PX, THUMBNAIL_PX), rough=True)
    return float(cv2.cvtColor(middle_bgr, cv2.COLOR_BGR2GRAY).mean())


def _thumbnail(frame: Frame, track: Track) -> Floats:
    """A tiny grey copy of the face, scaled so that the dot product of two is their correlation."""
    grey = frame.crop_grey(track.box_xyxy, (2 * THUMBNAIL_PX, 2 * THUMBNAIL_PX))
    tiny = cv2.resize(grey, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA).ravel()
    return normalised((tiny - tiny.mean()).astype(np.float32))


def _with_margin(track: Track, time_s: float) -> Floats:
    margin_px = track.width_px / 4
    return track.expected_xyxy(time_s) + np.array([-1, -1, 1, 1], np.float32) * margin_px
