"""Watches a camera for a few seconds, and checks its frame rate, keyframes and size of faces."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from doorpost.doctor.finding import Finding
from engine.faces.detection import Detector
from stream.cameras import Camera
from stream.capture.login_throttle import LoginThrottle
from stream.capture.source import LoginRefusedError, Source, SourceError
from stream.vision.motion import MotionDetector

SHORTEST_S = 5
LONGEST_S = 22
"""A camera is watched for SHORTEST_S, and on up to LONGEST_S until two keyframes have come. A smart
codec puts them ten seconds apart."""

LOOK_EVERY_S = 0.5
CELL_PX = 16
MIN_FPS, MAX_FPS = 8, 35
MAX_KEYFRAME_S = 4.5
GOOD_FACE = 1.25
"""Faces should be this many times as wide as the scene's smallest. Narrower ones are often
missed."""


@dataclass
class Sample:
    """What a few seconds of one camera showed."""

    codec: str = ""
    size_wh: tuple[int, int] = (0, 0)
    times_s: list[float] = field(default_factory=list)
    keyframes_s: list[float] = field(default_factory=list)
    widths_px: list[float] = field(default_factory=list)
    """The width of the largest face inside the zone, in each frame that was searched."""
    faces: int = 0
    """How many faces were detected, also outside the zone."""


def check(
    camera: Camera, detector: Detector, logins_dir: Path, nvdec_gpu: int | None
) -> list[Finding]:
    """Connects to the camera, watches it for a few seconds, and says what to change."""
    subject = f"Camera {camera.name}"
    throttle = LoginThrottle(logins_dir, camera.address) if camera.address.credentials else None
    while throttle and (wait_s := throttle.claim_attempt()):
        if wait_s > SHORTEST_S:
            cure = f"Correct the password, or try again in {wait_s:.0f} s."
            detail = "not tried, because its device has recently refused a password."
            return [Finding(subject, detail, cure)]
        time.sleep(wait_s)
    try:
        with Source(camera, nvdec_gpu=nvdec_gpu) as source:
            if throttle:
                throttle.record_accepted()
            return list(_findings(subject, camera, _sample(camera, source, detector)))
    except SourceError as error:
        if throttle and isinstance(error, LoginRefusedError):
            throttle.record_refused()
        return [Finding(subject, f"{error}.", error.cure)]


def _sample(camera: Camera, source: Source, detector: Detector) -> Sample:
    sample, looked_s = Sample(source.codec), -LOOK_EVERY_S
    for position_s, av_frame in source.timed_frames():
        sample.times_s.append(position_s)
        if av_frame.key_frame:
            sample.keyframes_s.append(position_s)
        if position_s - looked_s >= LOOK_EVERY_S:
            frame, looked_s = source.to_frame(av_frame, position_s, position_s), position_s
            sample.size_wh = width, height = frame.size_wh
            # Search a larger image than a worker does, to find faces that are too small for it.
            scale = min(1280 / max(width, height), 1)
            image = frame.crop_bgr(
                (0, 0, width, height), (round(width * scale), round(height * scale)), rough=True
            )
            faces = detector.detect(image)
            faces = faces[faces.scores >= detector.certain].moved(1 / scale)
            sample.faces += len(faces)
            zone = MotionDetector(frame.size_wh, CELL_PX, camera.zone)
            widths_px = faces[zone.in_zone(faces.centres_xy)].widths_px
            if len(widths_px):
                sample.widths_px.append(float(widths_px.max()))
        if position_s >= (SHORTEST_S if len(sample.keyframes_s) > 1 else LONGEST_S):
            break
    if len(sample.times_s) < 2:
        raise SourceError("it sent no video")
    return sample


def _findings(subject: str, camera: Camera, sample: Sample) -> Iterator[Finding]:
    fps, (width, height) = (len(sample.times_s) - 1) / sample.times_s[-1], sample.size_wh
    cure = None if MIN_FPS <= fps <= MAX_FPS else "Set it to 10 to 15 frames a second."
    yield Finding(subject, f"{sample.codec}, {width}x{height}, {fps:.0f} frames a second.", cure)

    gaps_s = [later - earlier for earlier, later in pairwise(sample.keyframes_s)]
    interval_s = fmean(gaps_s) if gaps_s else sample.times_s[-1]
    cure = "After each reconnection it is blind for that long. Set 2 s, and turn off smart codecs."
    detail = f"a keyframe every {interval_s:.1f} s{'' if gaps_s else ' or more'}."
    yield Finding(subject, detail, cure if interval_s > MAX_KEYFRAME_S else None)

    if sample.widths_px:
        typical_px, good_px = median(sample.widths_px), GOOD_FACE * camera.scene.min_face_px
        largest_px = max(sample.widths_px)
        cure = f"They should reach {good_px:.0f}. Zoom in, move closer, or use the main stream."
        yield Finding(
            subject,
            f"faces are about {typical_px:.0f} pixels wide, and reach {largest_px:.0f}.",
            cure if largest_px < good_px else None,
        )
    elif sample.faces:
        yield Finding(subject, "every face was outside its zone.", "Move or widen the zone.")
    else:
        yield Finding(subject, "nobody was in view. To check the size of faces, have someone pass.")
