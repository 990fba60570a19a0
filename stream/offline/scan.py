"""Runs a recording through the pipeline. No sampled frame is dropped, so a scan is repeatable."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from uuid import UUID

import av

from events.schema import FaceEvent
from gallery.learning import Lesson
from stream.camera_analysis import CameraAnalysis
from stream.capture.errors import SourceError
from stream.capture.frame import Frame
from stream.capture.quiet import QuietDecoder
from stream.capture.sampling import Sampler
from stream.capture.source import Source
from stream.decide.liveness import EVEN_ODDS
from stream.decide.outcomes import Decision, TrackEnd
from stream.decide.passages import PassageDecider
from stream.pipeline import Pipeline


@dataclass(frozen=True)
class Step:
    """One frame, and what was decided at it."""

    frame: Frame
    decider: PassageDecider
    events: list[FaceEvent]
    track_ends: list[TrackEnd]
    lessons: dict[UUID, Lesson]
    """By the id of their event."""


def start_of(source: Source, path: Path) -> float:
    """When a recording began, as Unix time: by its own metadata, or else by the file's."""
    if created := source.created:
        return created.timestamp()
    return path.stat().st_mtime - (source.duration_s or 0)


def scan(
    pipeline: Pipeline,
    analysis: CameraAnalysis,
    source: Source,
    start_s: float,
    *,
    copy: Source | None = None,
) -> Iterator[Step]:
    """Yields a step for each sampled frame.

    A last step repeats the last frame, with the decisions on the faces that were still open.
    With a `copy` of the source, there is a step for every frame, and the events are the same.
    """
    camera, sampler = analysis.camera, Sampler()

    def step(frame: Frame, decisions: list[Decision], track_ends: list[TrackEnd]) -> Step:
        events = [
            pipeline.event(camera, decision).model_copy(
                update={"offset_s": round(decision.observation.time_s, 3)}
            )
            for decision in decisions
        ]
        pairs = zip(events, decisions, strict=True)
        lessons = {event.id: decision.lesson for event, decision in pairs if decision.lesson}
        return Step(frame, analysis.decider, events, track_ends, lessons)

    def frames_of(video: Source) -> Iterator[Frame]:
        for position_s, av_frame in video.timed_frames():
            yield video.to_frame(av_frame, position_s, start_s + position_s)

    every_frame = frames_of(copy) if copy else iter(())
    frame = failure = None
    try:
        shown = next(every_frame, None)
        for position_s, av_frame in _sampled_frames(source, analysis, sampler):
            while shown and shown.time_s < position_s:
                yield step(shown, [], [])
                shown = next(every_frame, None)
            frame = source.to_frame(av_frame, position_s, start_s + position_s)
            [result] = pipeline.analyse([(analysis, frame)])
            sampler.fast, sampler.is_needed = analysis.wants_fast_sampling, analysis.has_faces
            yield step(shown or frame, result.decisions, result.track_ends)
            shown = next(every_frame, None)
        for frame in chain([shown] if shown else [], every_frame):
            yield step(frame, [], [])
    except SourceError as error:
        failure = error
    if frame is None:
        raise failure or SourceError("it has no frame that can be decoded")
    if frame.time_s == 0:
        raise failure or SourceError("it is a single picture, and a name takes several frames")
    yield step(frame, *analysis.finish())
    if failure:
        raise failure


def _sampled_frames(
    source: Source, analysis: CameraAnalysis, sampler: Sampler
) -> Iterator[tuple[float, av.VideoFrame]]:
    decoder = QuietDecoder(source, analysis.camera, sampler, analysis.metrics)
    last_s = -math.inf
    for packet_s, packet in source.timed_packets():
        for sample in decoder.put(packet, packet_s):
            # With B-frames, a packet completes an earlier frame than its own.
            position_s = sample.time_s if sample.is_repeat else source.position_of(sample.av_frame)
            if position_s > last_s:
                last_s = position_s
                yield position_s, sample.av_frame


def explanation(track_end: TrackEnd) -> str:
    """One line for `--explain`: how a track ended, and the scores and flaws behind that."""
    face = track_end.face
    parts = [
        f"track {face.track_number}, {face.first_s:.1f}-{face.last_s:.1f} s: {track_end.outcome}"
    ]
    if face.observations:
        best = max(face.observations, key=lambda each: each.match.score)
        votes = sum(face.vote_of(each) is not None for each in face.observations)
        parts.append(f"views {len(face.observations)}, votes {votes} ({face.scene.votes} needed)")
        if best.match.person_id:
            parts.append(
                f"best {best.match.person_id} at {best.match.score:.2f} "
                f"(threshold {best.threshold:.2f}, lead {best.match.lead:.2f}, "
                f"{best.width_px:.0f} px)"
            )
    if face.person_id and (scores := face.live_scores(face.person_id)):
        parts.append(f"liveness {sum(scores) / len(scores):.2f} ({EVEN_ODDS} needed)")
    if face.flaws:
        counts = (f"{n} {flaw.replace('_', ' ')}" for flaw, n in face.flaws.most_common())
        parts.append(f"frames passed over: {', '.join(counts)}")
    return "; ".join(parts)
