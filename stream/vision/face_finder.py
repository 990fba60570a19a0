"""Finds and tracks the faces in one camera's frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces import liveness
from engine.faces.detection import Detector
from engine.faces.detections import Detections, overlap
from engine.faces.quality import Quality
from engine.faces.views import CUTOUT_SPAN, Cutout, Region, View, view_of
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


@dataclass(frozen=True)
class Search:
    """The regions of a frame that have motion or a track, and each scaled for the detector."""

    frame: Frame
    regions: list[Region]
    images_bgr: list[Pixels]

    def boxes_in_frame(self, found: Sequence[Detections]) -> Floats:
        """The (N, 4) boxes of the faces that were found in each image, in the frame's pixels."""
        boxes = []
        for faces, region, image in zip(found, self.regions, self.images_bgr, strict=True):
            left, top, right, bottom = region
            across, down = (right - left) / image.shape[1], (bottom - top) / image.shape[0]
            boxes += [
                (left + x0 * across, top + y0 * down, left + x1 * across, top + y1 * down)
                for x0, y0, x1, y1 in faces.boxes_xyxy.tolist()
            ]
        return np.array(boxes, np.float32).reshape(-1, 4)


class FaceFinder:
    """Everything that reads one camera's pixels. It knows nothing of the gallery or of names.

    `find` is `search`, the detector and `follow`. The pipeline calls them apart, to run the
    detector on the frames of many cameras at once.
    """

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
        search = self.search(frame)
        [found] = self._detector.detect_tiled([search.images_bgr])
        return self.follow(search, found)

    def search(self, frame: Frame) -> Search:
        """What the detector is to look at in this frame."""
        if self._motion is None or self._motion.size_wh != frame.size_wh:
            # Boxes of another resolution mean nothing here.
            self._tracker.reset()
            self.stillness = Stillness()
            cell_px = self._camera.scene.min_face_px / 2
            self._motion = MotionDetector(frame.size_wh, cell_px, self._camera.zone)

        with self._stage["motion"].time():
            expected = [each.expected_xyxy(frame.time_s, each.width_px / 4) for each in self.tracks]
            regions = self._motion.regions(frame, expected)
            return Search(frame, regions, [self._scaled(frame, region) for region in regions])

    def follow(self, search: Search, found: Sequence[Detections]) -> list[Track]:
        """Moves the tracks on to the faces in the search's images. Returns those that it shows."""
        tracks = self._tracker.update(self._boxes(search, found), search.frame.time_s)
        self._watch_pixels(search.frame, tracks)
        return tracks

    def cut_out(self, frame: Frame, track: Track) -> Cutout:
        return Cutout.around(track.box_xyxy, frame)

    def measure(self, frame: Frame, track: Track) -> Quality | None:
        """The quality of the track's face, however poor. None if the detector is unsure of it."""
        view = view_of(self._detector, frame, track.box_xyxy)
        if view is None:
            return None
        # The analysis holds both widths against the limit.
        return replace(view.quality, width_px=min(view.quality.width_px, track.width_px))

    def widened(self, min_face_px: int) -> "FaceFinder":
        """A new finder that searches all of this camera's picture, for faces down to this width."""
        scene = replace(self._camera.scene, min_face_px=min_face_px, liveness=False)
        camera = replace(self._camera, scene=scene, zone=None)
        return FaceFinder(camera, self._detector, self._metrics)

    def is_in_zone(self, track: Track) -> bool:
        return bool(self._motion and self._motion.in_zone(np.array([track.centre_xy], np.float32)))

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
        left, top, right, bottom = track.box_xyxy.tolist()
        (x, y), reach_px = track.centre_xy, max(right - left, bottom - top) * CUTOUT_SPAN / 2
        cutout_xyxy = x - reach_px, y - reach_px, x + reach_px, y + reach_px
        return sum(overlap(cutout_xyxy, each.box_xyxy.tolist()) > 0 for each in self.tracks) == 1

    def reset(self) -> None:
        """Forgets the tracks and the background, for a stream that has broken off."""
        self._tracker.reset()
        self._motion = None

    def _scaled(self, frame: Frame, region: Region) -> Pixels:
        left, top, right, bottom = region
        width, height = (max(round(side * self._scale), 1) for side in (right - left, bottom - top))
        return frame.crop_bgr(region, (width, height), rough=True)

    def _boxes(self, search: Search, found: Sequence[Detections]) -> Floats:
        """The (N, 4) boxes of the faces in the zone."""
        if not found or self._motion is None:
            return np.empty((0, 4), np.float32)
        boxes_xyxy = search.boxes_in_frame(found)
        in_zone = self._motion.in_zone((boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2)
        return self.stillness.without_pictures(search.frame, boxes_xyxy[in_zone])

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
            if track in before:
                correlation = cv2.compareHist(thumbnail, before[track], cv2.HISTCMP_CORREL)
                track.in_doubt |= correlation < MIN_THUMBNAIL_CORRELATION


def brightness(frame: Frame, track: Track) -> float:
    """The mean grey of the middle of the track's box, 0-255. It needs no landmarks."""
    middle_xyxy = (track.box_xyxy + np.tile(track.centre_xy, 2)) / 2
    region = tuple(middle_xyxy.astype(int).tolist())
    middle_bgr = frame.crop_bgr(region, (THUMBNAIL_PX, THUMBNAIL_PX), rough=True)
    return float(cv2.cvtColor(middle_bgr, cv2.COLOR_BGR2GRAY).mean())


def _thumbnail(frame: Frame, track: Track) -> Floats:
    """A tiny grey copy of the face."""
    grey = frame.crop_grey(track.box_xyxy.tolist(), (2 * THUMBNAIL_PX, 2 * THUMBNAIL_PX))
    tiny = cv2.resize(grey, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    return tiny.astype(np.float32)
