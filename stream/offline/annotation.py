"""Writes a copy of a recording with each track's box and name drawn in."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from engine.arrays import Pixels
from stream.cameras import Polygon
from stream.capture.errors import SourceError
from stream.decide.liveness import Liveness
from stream.decide.voting import TrackVotes
from stream.offline.scan import Step

MILLISECONDS = Fraction(1, 1000)
VISIBLE_S = 0.3
NAMED_BGR = (80, 200, 80)
UNKNOWN_BGR = (60, 60, 230)
UNDECIDED_BGR = (220, 220, 220)
ZONE_BGR = (230, 180, 60)


class AnnotatedVideo:
    """An upright H.264 file being written. Frames are scaled to the size of the first."""

    def __init__(self, path: Path, zone: Polygon | None) -> None:
        self._file = path.open("wb")
        if path.is_file():
            path.chmod(0o600)  # it shows faces, and a file that existed has kept its old mode
        self._container = av.open(self._file, "w", format="mp4")
        self._stream = self._container.add_stream("libx264", options={"preset": "veryfast"})
        self._stream.codec_context.time_base = MILLISECONDS
        self._zone = zone
        self._last_ms = -1

    def add(self, step: Step) -> None:
        frame = step.frame
        if (time_ms := round(frame.time_s * 1000)) <= self._last_ms:
            return
        if self._last_ms < 0:
            encoder = self._stream.codec_context
            encoder.width, encoder.height = (side // 2 * 2 for side in frame.size_wh)
        self._last_ms = time_ms

        canvas = frame.crop_bgr((0, 0, *frame.size_wh), frame.size_wh)
        if self._zone:
            corners = (np.array(self._zone) * frame.size_wh).astype(np.int32)
            cv2.polylines(canvas, [corners], True, ZONE_BGR, 2)
        for track, face in step.decider.faces.items():
            if frame.time_s - track.last_s <= VISIBLE_S:
                _draw(canvas, list(map(int, track.expected_xyxy(frame.time_s))), face)
        av_frame = av.VideoFrame.from_ndarray(canvas, "bgr24")
        av_frame.pts, av_frame.time_base = time_ms, MILLISECONDS
        self._write(av_frame)

    def close(self) -> None:
        with self._file, self._container:
            if self._last_ms >= 0:
                self._write(None)

    def _write(self, av_frame: av.VideoFrame | None) -> None:
        try:
            self._container.mux(self._stream.encode(av_frame))
        except av.FFmpegError as error:
            raise SourceError(f"cannot write {self._file.name}: {error.strerror}") from None


def _draw(canvas: Pixels, box_xyxy: list[int], face: TrackVotes) -> None:
    if face.liveness is Liveness.SPOOF:
        colour, words = UNKNOWN_BGR, f"a picture of {face.person_id}"
    elif face.person_id:
        colour, words = NAMED_BGR, face.person_id
    elif face.observations:
        colour = UNKNOWN_BGR if face.settled_unnamed else UNDECIDED_BGR
        words = f"? {face.observations[-1].match.score:.2f}"
    else:
        colour = UNDECIDED_BGR
        words = "".join(flaw.replace("_", " ") for flaw, _ in face.flaws.most_common(1))
    left, top, right, bottom = box_xyxy
    cv2.rectangle(canvas, (left, top), (right, bottom), colour, 2)
    label = f"{face.track_number}: {words}"
    size = max(canvas.shape[0] / 1200, 0.45)
    (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    cv2.rectangle(canvas, (left, top - height - 8), (left + width + 6, top), colour, cv2.FILLED)
    cv2.putText(canvas, label, (left + 3, top - 5), cv2.FONT_HERSHEY_SIMPLEX, size, (0, 0, 0), 1)
