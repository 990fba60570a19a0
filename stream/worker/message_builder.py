"""Builds a live camera's outbox messages: events, presences and coverage."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

from events import messages
from events.messages import Coverage, Message, Presence
from events.schema import CameraEvent, FaceEvent
from gallery.search.replica import ReplicaState
from stream.camera_analysis import CameraAnalysis
from stream.capture.frame import Frame
from stream.capture.reader import ConnectionState
from stream.decide.outcomes import Decision, Passage
from stream.pipeline import FrameResult, Pipeline

MAX_BLIND_S = 2
"""Someone could pass unseen between two analysed frames that are further apart."""

MAX_CLOCK_STEP_S = 1
"""A larger step of the host's clock ends a stretch, since its times would no longer be right."""

STALE_S = 5
"""A gallery that is further behind may not know that someone has lost their access."""


@dataclass
class Stretch:
    """A time of unbroken analysis on a steady clock. All of it counts as coverage, or none does.

    `first_s` and `last_s` are monotonic. `watch_id` names the stretch in its messages.
    """

    first_s: float
    last_s: float
    unix_offset_s: float
    covers: bool
    reported_s: float | None = None
    watch_id: str = field(default_factory=lambda: uuid4().hex)

    def continued_by(self, frame: Frame, covers: bool) -> bool:
        clock_step_s = abs(frame.captured_s - frame.time_s - self.unix_offset_s)
        unbroken = frame.time_s - self.last_s <= MAX_BLIND_S and clock_step_s <= MAX_CLOCK_STEP_S
        return unbroken and covers == self.covers

    def unix_ms(self, time_s: float) -> int:
        return round((time_s + self.unix_offset_s) * 1000)


class MessageBuilder:
    """Turns the results of one analysis into messages, and remembers what it has reported."""

    def __init__(self, analysis: CameraAnalysis, pipeline: Pipeline) -> None:
        self.analysis = analysis
        self._camera = analysis.camera
        self.pipeline = pipeline
        self._gallery_valid = False
        self._stretch: Stretch | None = None
        self._reported_s: dict[Passage, float] = {}

    def record(self, result: FrameResult, keeping_up: bool) -> list[Message]:
        """The frame's events, after the last progress of a stretch that this frame has ended."""
        gallery = self.pipeline.gallery
        self._gallery_valid = gallery.state is ReplicaState.CURRENT
        # An empty gallery may be about to be restored, so its time does not count as coverage.
        covers = self._gallery_valid and keeping_up and len(gallery.index(self._camera.site)) > 0
        return self._extend(result.frame, covers) + self.face_events(result.decisions)

    def _extend(self, frame: Frame, covers: bool) -> list[Message]:
        if self._stretch and self._stretch.continued_by(frame, covers):
            self._stretch.last_s = frame.time_s
            return []
        closing = self.progress()
        offset_s = frame.captured_s - frame.time_s
        self._stretch = Stretch(frame.time_s, frame.time_s, offset_s, covers)
        return closing

    def face_events(self, decisions: list[Decision]) -> list[Message]:
        if (stretch := self._stretch) is None:
            return []
        stale = not self._gallery_valid or self.pipeline.gallery.lag_s > STALE_S
        return [
            self._event(
                self.pipeline.event(self._camera, decision, stale=stale),
                self._presence(decision.passage, stretch),
            )
            for decision in decisions
            # Without a gallery everyone looks unknown, and the day would read as if no staff came.
            if decision.passage.person_id or self._gallery_valid
        ]

    def camera_event(self, state: ConnectionState) -> Message:
        event = CameraEvent(
            type="camera_up" if state.up else "camera_down",
            time=datetime.fromtimestamp(state.time_s, UTC),
            camera=self._camera.name,
            site=self._camera.site,
            reason=state.reason,
        )
        return self._event(event)

    def progress(self) -> list[Message]:
        """The coverage and the presences that have grown since the last call."""
        if (stretch := self._stretch) is None:
            return []
        passages = self.analysis.decider.passages
        updates = [
            messages.of_presence(self._presence(passage, stretch))
            for passage in passages
            if passage.last_s != self._reported_s.get(passage)
        ]
        if stretch.covers and stretch.last_s != stretch.reported_s:
            span_ms = stretch.unix_ms(stretch.first_s), stretch.unix_ms(stretch.last_s)
            updates.append(
                messages.of_coverage(Coverage(self._camera.name, stretch.watch_id, *span_ms))
            )
        stretch.reported_s = stretch.last_s
        self._reported_s = {passage: passage.last_s for passage in passages}
        return updates

    def _event(self, event: FaceEvent | CameraEvent, presence: Presence | None = None) -> Message:
        self.analysis.metrics.events[event.type].inc()
        return messages.of_event(event, presence)

    def _presence(self, passage: Passage, stretch: Stretch) -> Presence:
        return Presence(
            camera=self._camera.name,
            passage_id=passage.passage_id,
            person_id=passage.person_id,
            first_ms=stretch.unix_ms(passage.first_s),
            last_ms=stretch.unix_ms(passage.last_s),
            box_xyxy=passage.source_box,
            gap_ms=round(self._camera.scene.passage_gap_s * 1000),
            watch_id=stretch.watch_id,
            is_spoof=passage.is_spoof,
        )
