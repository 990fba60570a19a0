"""The real pipeline, stepped frame by frame over scripted faces whose scores are known.

Only the parts that read pixels are replaced: the detector, the close view and the networks.
"""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import av
import numpy as np

from engine.faces.quality import Flaw, Quality
from engine.faces.views import View
from gallery.access import Permit
from gallery.search.index import SiteIndex
from gallery.search.replica import ReplicaState
from gallery.site_calibration import SiteCalibration
from stream.address import Address
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.metrics import Metrics
from stream.pipeline import Pipeline
from stream.scenes import BUILT_IN
from stream.vision.face_finder import FaceFinder, Search

AXES = np.eye(16, dtype=np.float32)
ANA, BO, STRANGER, OTHER_STRANGER = AXES[:4]
FRAME_S = 0.1
FACE_PX = 50
SPACING_PX = 200

GOOD = Quality(width_px=1000, turn_deg=0, sharpness=1, brightness=128)
WITH_FLAW = {
    Flaw.TOO_SMALL: replace(GOOD, width_px=1),
    Flaw.TURNED_AWAY: replace(GOOD, turn_deg=100),
    Flaw.BLURRED: replace(GOOD, sharpness=0),
    Flaw.DARK: replace(GOOD, brightness=0),
}
BLIND_DETECTOR = SimpleNamespace(detect_tiled=list, detect_each=list, certain=1)


def like(person, score, rest=STRANGER):
    """A vector that has this score against the person's template."""
    return score * person + np.float32(np.sqrt(1 - score**2)) * rest


@dataclass(frozen=True)
class Judged:
    """A face to which the liveness models give this score. Any other gets 1."""

    vector: np.ndarray
    live_score: float | None
    """None if the camera has no colour."""


def replica_of(index):
    """Stands in for a gallery replica that is up to date, has learnt nothing and limits nobody."""
    return SimpleNamespace(
        index=lambda site: index,
        match=lambda site, vector: index.match(vector),
        calibration=lambda site: SiteCalibration(),
        permit=lambda person_id: Permit(),
        state=ReplicaState.CURRENT,
        is_learning=True,
        lag_s=0,
    )


class ScriptedFinder(FaceFinder):
    """Tracks for real, but takes its boxes and views from `faces` and not from pixels."""

    def __init__(self, camera, metrics):
        super().__init__(camera, None, metrics)
        self.faces = {}
        """A vector or a flaw, by the left edge of its box."""

    def search(self, frame):
        return Search(frame, [], [])

    def cut_out(self, frame, track):
        face = self.faces[int(track.box_xyxy[0])]
        if face is Flaw.UNCLEAR:
            view = None
        elif isinstance(face, Flaw):
            view = View(None, None, None, track.box_xyxy, WITH_FLAW[face])
        else:
            # The vector travels as an image one pixel wide, which mirroring leaves as it is.
            view = View(None, None, getattr(face, "vector", face)[:, None], track.box_xyxy, GOOD)
        return SimpleNamespace(small_bgr=lambda: None, view=lambda found, certain: view)

    def surroundings_bgr(self, frame, view):
        return getattr(self.faces[int(view.box_xyxy[0])], "live_score", 1)

    def _boxes(self, search, found):
        boxes = [(left, 0, left + FACE_PX, FACE_PX) for left in self.faces]
        return np.array(boxes, np.float32).reshape(-1, 4)

    def _watch_pixels(self, frame, tracks):
        for track in tracks:
            track.moved_s = track.changed_s = frame.time_s


class Door:
    """One camera, with Ana and Bo enrolled. `views` and `judged` count the networks' runs."""

    def __init__(self, curve, scene=BUILT_IN["attendance"], **options):
        self.gallery = SiteIndex([("ana", ANA.tobytes()), ("bo", BO.tobytes())], len(AXES))
        self.threshold = scene.threshold_for(curve, 2)
        self.decisions, self.track_ends, self.views, self.judged = [], [], 0, 0
        engine = SimpleNamespace(
            pack=SimpleNamespace(curve=curve),
            model_id="scripted",
            detector=BLIND_DETECTOR,
            embedder=SimpleNamespace(embed=self._embed),
            batch_size=1,
            batch_wait_s=0,
            gpu=None,
        )
        camera, metrics = Camera("door", Address.parse("door.mp4"), scene, **options), Metrics()
        self.replica = replica_of(self.gallery)
        liveness = SimpleNamespace(scores=self._judge, batch_size=1)
        self._pipeline = Pipeline(engine, self.replica, lambda: liveness, metrics)
        self.analysis = self._pipeline.new_analysis(camera)
        self.analysis.finder = ScriptedFinder(camera, metrics)
        self.decider = self.analysis.decider
        self._av_frame = av.VideoFrame(640, 480, "yuv420p")
        self._time_s = 0

    def show(self, seconds, *faces):
        """Each face is a vector or a flaw. They stand side by side; None leaves a place empty."""
        self.analysis.finder.faces = {
            SPACING_PX * place: face for place, face in enumerate(faces) if face is not None
        }
        for _ in range(round(seconds / FRAME_S)):
            self._time_s += FRAME_S
            frame = Frame(self._av_frame, self._time_s, self._time_s)
            [result] = self._pipeline.analyse([(self.analysis, frame)])
            self.decisions += result.decisions
            self.track_ends += result.track_ends
        return self

    def outcome(self):
        """The person id of every event so far, None for an unknown, once all faces have left."""
        return [decision.passage.person_id for decision in self.show(5).decisions]

    def events(self):
        """Every event so far, once all faces have left."""
        return [self._pipeline.event(self.analysis.camera, each) for each in self.show(5).decisions]

    def _judge(self, scores):
        self.judged += len(scores)
        return scores

    def _embed(self, images):
        self.views += len(images)
        return np.stack(images)[:, :, 0]
