"""Watches a camera for a few seconds, and checks its frame rate, keyframes and size of faces."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from doorpost.doctor.finding import Finding
from engine.faces.detection import Detector
from stream.cameras import Camera
from stream.capture import savings
from stream.capture.errors import SourceError
from stream.capture.frame import Frame
from stream.capture.shapes import MAYBE_SQUEEZED
from stream.capture.survey import Survey, open_once
from stream.decide.walk_advice import GOOD_WIDTHS
from stream.vision.motion import MotionDetector

LOOK_EVERY_S = 0.5
CELL_PX = 16


@dataclass
class FacesSeen:
    """The faces in a few seconds of one camera."""

    widths_px: list[float] = field(default_factory=list)
    """The width of the largest face inside the zone, in each frame that was searched."""
    count: int = 0
    """How many faces were detected, also outside the zone."""

    def search(self, frame: Frame, camera: Camera, detector: Detector) -> None:
        width, height = frame.size_wh
        # Search a larger image than a worker does, to find faces that are too small for it.
        scale = min(1280 / max(width, height), 1)
        image = frame.crop_bgr(
            (0, 0, width, height), (round(width * scale), round(height * scale)), rough=True
        )
        faces = detector.detect(image)
        faces = faces[faces.scores >= detector.certain].moved(1 / scale)
        self.count += len(faces)
        zone = MotionDetector(frame.size_wh, CELL_PX, camera.zone)
        widths_px = faces[zone.in_zone(faces.centres_xy)].widths_px
        if len(widths_px):
            self.widths_px.append(float(widths_px.max()))


def check(
    camera: Camera, detector: Detector, logins_dir: Path, nvdec_gpu: int | None
) -> list[Finding]:
    """Connects to the camera, watches it for a few seconds, and says what to change."""
    subject, faces = f"Camera {camera.name}", FacesSeen()
    try:
        with open_once(camera, logins_dir, nvdec_gpu) as source:
            survey = Survey(source)
            for frame in survey.frames(LOOK_EVERY_S):
                faces.search(frame, camera, detector)
                if survey.is_complete:
                    break
    except SourceError as error:
        return [Finding(subject, f"{error}.", error.cure)]
    findings = [*_stream_findings(subject, camera, survey), _face_finding(subject, camera, faces)]
    if camera.substream:
        findings.append(_substream_finding(subject, camera.at(camera.substream), logins_dir))
    return findings


def _substream_finding(subject: str, small: Camera, logins_dir: Path) -> Finding:
    try:
        with open_once(small, logins_dir) as source:
            width, height = next(Survey(source).frames()).size_wh
    except SourceError as error:
        return Finding(subject, f"its substream fails: {error}.", error.cure)
    return Finding(subject, f"its substream sends {width}x{height}.")


def _stream_findings(subject: str, camera: Camera, survey: Survey) -> Iterator[Finding]:
    width, height = survey.size_wh
    detail = f"{survey.codec}, {width}x{height}, {survey.fps:.0f} frames a second."
    yield Finding(subject, detail, survey.rate_cure)
    bound = "" if survey.has_two_keyframes else " or more"
    detail = f"a keyframe every {survey.keyframe_interval_s:.1f} s{bound}."
    yield Finding(subject, detail, survey.keyframe_cure)
    if saving := savings.saving(camera, survey.encoding):
        yield Finding(subject, f"it could cost far less while nothing moves. {saving}")
    if survey.is_frozen:
        yield Finding(subject, "its picture never changed. Unless all is dark, it may have frozen.")
    if survey.size_wh in MAYBE_SQUEEZED and not camera.aspect:
        yield Finding(subject, 'if people look too thin in its picture, set aspect = "16:9".')


def _face_finding(subject: str, camera: Camera, faces: FacesSeen) -> Finding:
    if faces.widths_px:
        typical_px, good_px = median(faces.widths_px), GOOD_WIDTHS * camera.scene.min_face_px
        largest_px = max(faces.widths_px)
        cure = f"They should reach {good_px:.0f}. Zoom in, move closer, or use the main stream."
        return Finding(
            subject,
            f"faces are about {typical_px:.0f} pixels wide, and reach {largest_px:.0f}.",
            cure if largest_px < good_px else None,
        )
    if faces.count:
        return Finding(subject, "every face was outside its zone.", "Move or widen the zone.")
    return Finding(subject, "nobody was in view. To check the size of faces, have someone pass.")
