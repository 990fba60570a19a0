"""A judge stepped frame by frame, with vectors whose scores are known."""

import numpy as np

from engine.faces.quality import Flaw
from gallery.search.index import SiteIndex
from stream.decide.passages import PassageDecider
from stream.decide.voting import Observation
from stream.scenes import BUILT_IN
from stream.vision.tracking import Tracker

AXES = np.eye(16, dtype=np.float32)
ANA, BO, STRANGER, OTHER_STRANGER = AXES[:4]
FRAME_S = 0.1


def like(person, score, rest=STRANGER):
    return score * person + np.float32(np.sqrt(1 - score**2)) * rest


class Door:
    def __init__(self, curve, scene=BUILT_IN["attendance"]):
        self.gallery = SiteIndex([("ana", ANA.tobytes()), ("bo", BO.tobytes())], len(AXES))
        self.threshold = scene.threshold_for(curve, 2)
        self._scene, self._curve = scene, curve
        self.decider, self._tracker = PassageDecider(scene, curve), Tracker()
        self._time_s = 0
        self.decisions, self.track_ends, self.views = [], [], 0

    def show(self, seconds, *faces):
        """Each face is a vector or a flaw. They stand side by side; None leaves a place empty."""
        places = {200 * place: face for place, face in enumerate(faces) if face is not None}
        boxes = np.array([(x, 0, x + 50, 50) for x in places], np.float32).reshape(-1, 4)
        for _ in range(round(seconds / FRAME_S)):
            self._time_s += FRAME_S
            tracks = self._tracker.update(boxes, self._time_s)
            seen = {track: tuple(track.box_xyxy) for track in tracks}
            self.decider.update_tracks(seen, self._tracker.tracks, self._time_s)
            self.decider.forget_erased(self.gallery)
            for track, face in zip(tracks, places.values(), strict=True):
                self._look(track, face)
            decisions, track_ends = self.decider.end_frame(self._time_s)
            self.decisions += decisions
            self.track_ends += track_ends
        return self

    def outcome(self):
        return [decision.passage.person_id for decision in self.show(5).decisions]

    def _look(self, track, face):
        votes, now_s = self.decider.faces[track], self._time_s
        if isinstance(face, Flaw):
            votes.flaws[face] += 1
        elif votes.wants_view(50, now_s, track.in_doubt):
            self.views += 1
            threshold = self._scene.threshold_for(self._curve, 2, votes.round_number)
            match = self.gallery.match(face)
            view = Observation(now_s, now_s, (0, 0, 50, 50), 50, face, match, threshold)
            self.decider.add_observation(track, view, self.gallery)
