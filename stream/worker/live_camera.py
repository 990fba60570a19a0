"""One live camera in a worker: its reader, and its analysis by one model or, briefly, by two."""

import time
from collections import Counter, deque

from events.messages import Message
from stream.cameras import Camera
from stream.capture import savings
from stream.capture.quiet import QuietDecoder
from stream.capture.reader import Reader, ReaderOptions
from stream.capture.sampling import Sampler
from stream.decide.camera_gallery import CameraGallery
from stream.decide.voting import TrackVotes
from stream.pipeline import FrameResult, Pipeline
from stream.worker.message_builder import MessageBuilder
from stream.worker.status import CONNECTING, CameraStatus
from stream.worker.substream import Substream

HANDOVER_S = 4
"""After a switch of model, the longest that the old one keeps working on its undecided faces."""

IN_VIEW_S = 1
"""A face that was seen this recently counts as still in view."""

RECENT_FRAMES = 20
MAX_LOST = 10
"""If more sampled frames are lost for every RECENT_FRAMES analysed, people may pass unnamed."""


class LiveCamera:
    """A camera's reader, analysis and status. The caller sends the messages that it returns."""

    def __init__(self, camera: Camera, pipeline: Pipeline, options: ReaderOptions) -> None:
        self.camera = camera
        self._metrics = pipeline.metrics.camera(camera.name)
        self._sampler = Sampler()
        address = camera.substream if camera.may_rest else None
        self.substream = Substream(camera, address, options) if address else None
        witness = self.substream.moves if self.substream else None
        self.reader = Reader(camera, self._sampler, self._metrics, options, witness)
        self.builder = MessageBuilder(pipeline.new_analysis(camera), pipeline)
        self._retiring: MessageBuilder | None = None
        self._retiring_faces: set[TrackVotes] = set()
        self._retiring_by_s = 0.0
        self._kept_counts: deque[int] = deque(maxlen=RECENT_FRAMES)
        self._keeping_up = True
        self._analysed_s: deque[float] = deque(maxlen=RECENT_FRAMES)
        self._face_counts: Counter[str] = Counter()

    def stop(self) -> None:
        self.reader.stop()
        if self.substream:
            self.substream.stop()

    def switch(self, pipeline: Pipeline) -> list[Message]:
        """Starts analysing with a new model, while the old one finishes its undecided faces.

        The two share nothing but frames. Redis merges their events, as it does those of two
        workers.
        """
        messages = self._retire()
        self._retiring = self.builder
        self.builder = MessageBuilder(pipeline.new_analysis(self.camera), pipeline)
        self._retiring_faces = self._retiring.analysis.decider.undecided
        self._retiring_by_s = time.monotonic() + HANDOVER_S
        return messages

    def record(self, result: FrameResult, is_watched: bool = False) -> list[Message]:
        """The messages for an analysed frame. A model that is retiring analyses it here too.

        A camera that `is_watched` in the console does not rest.
        """
        self._update_keeping_up()
        self._analysed_s.append(result.frame.time_s)
        self._face_counts.update(each.skipped for each in result.track_ends if each.skipped)
        self._face_counts.update(each.passage.event_type for each in result.decisions)
        messages = self.builder.record(result, self._keeping_up)
        self._sampler.fast = result.analysis.wants_fast_sampling
        if old := self._retiring:
            old.pipeline.likely_s = self.builder.pipeline.likely_s
            [again] = old.pipeline.analyse([(old.analysis, result.frame)])
            messages += old.record(again, self._keeping_up)
            self._sampler.fast |= old.analysis.wants_fast_sampling
            open_votes = self._retiring_faces & old.analysis.decider.undecided
            if not open_votes or time.monotonic() > self._retiring_by_s:
                messages += self._retire()
        self._sampler.is_needed = is_watched or result.analysis.has_faces or bool(self._retiring)
        if self.substream:
            self.substream.compare(result.frame)
        self._metrics.analysed.inc()
        if not self.reader.is_behind:
            self._metrics.frame_age.observe(time.monotonic() - result.frame.time_s)
        self.reader.analysed.set()
        return messages

    def connection_changes(self) -> list[Message]:
        """The camera's up and down events. Going down first decides on every open face."""
        messages = []
        while self.reader.changes:
            state = self.reader.changes.popleft()
            if self.substream:
                self.substream.forget_lag()
            if not state.up:
                messages += self.finish(handed_over=False)
            messages.append(self.builder.camera_event(state))
        return messages

    def progress(self) -> list[Message]:
        return self.builder.progress() + (self._retiring.progress() if self._retiring else [])

    def finish(self, *, handed_over: bool) -> list[Message]:
        """Decides on every open face. `handed_over` means that another worker takes over."""
        return self._retire() + _finish(self.builder, handed_over)

    def status(self) -> CameraStatus:
        """The camera's status now. This also brings the gauges up to date."""
        camera, state, builder = self.camera, self.reader.state, self.builder
        pipeline, impostor_scores = builder.pipeline, builder.analysis.impostor_scores
        gallery = CameraGallery(pipeline.gallery, camera, time.time())
        curve, templates = pipeline.engine.pack.curve, gallery.templates
        threshold = builder.analysis.threshold(gallery)
        of_site = camera.scene.threshold_for(curve, templates, gallery.shift)
        site_rise = of_site - camera.scene.threshold_for(curve, templates)
        rise = threshold - of_site
        recent_s = self._analysed_s.copy()
        self._metrics.threshold.set(threshold)
        self._metrics.threshold_rise.set(rise)
        self._metrics.site_rise.set(site_rise)
        self._metrics.pairs.set(impostor_scores.measured.pairs)
        decoder = self.reader.decoder if state and state.up else None
        is_resting = bool(decoder and decoder.is_resting)
        self._metrics.resting.set(is_resting)
        return CameraStatus(
            name=camera.name,
            lease=camera.lease,
            address=camera.address.label,
            site=camera.site,
            scene=camera.scene.name,
            up=bool(state and state.up),
            up_s=round(time.monotonic() - state.monotonic_s, 1) if state and state.up else 0,
            reason=state.reason if state else CONNECTING,
            cure=state.cure if state else None,
            keeping_up=self._keeping_up,
            fps=round(len(recent_s) / max(time.monotonic() - recent_s[0], 1), 1) if recent_s else 0,
            faces=self._face_counts.copy(),
            preview=camera.preview,
            templates=templates,
            threshold=round(threshold, 3),
            threshold_rise=round(rise, 3),
            pairs=impostor_scores.measured.pairs,
            site_rise=round(site_rise, 3),
            liveness=builder.analysis.liveness_state,
            extrapolated=camera.scene.extrapolated(curve, templates),
            resting=is_resting,
            quiet_by=decoder.quiet_by if decoder else None,
            saving=self._saving(decoder) if decoder else None,
        )

    def _saving(self, decoder: QuietDecoder) -> str | None:
        if self.substream and self.substream.fault:
            return self.substream.fault
        if decoder.quiet_by != "decoding":
            return savings.RESTLESS if decoder.is_restless else None
        return savings.saving(self.camera, decoder.encoding) if decoder.encoding else None

    def _update_keeping_up(self) -> None:
        self._kept_counts.append(self._sampler.kept)
        lost = self._kept_counts[-1] - self._kept_counts[0] + 1 - len(self._kept_counts)
        # It takes half as many losses to recover, so that the state does not flap.
        self._keeping_up = lost <= (MAX_LOST if self._keeping_up else MAX_LOST / 2)

    def _retire(self) -> list[Message]:
        old, self._retiring, self._retiring_faces = self._retiring, None, set()
        return _finish(old, handed_over=True) if old else []


def _finish(builder: MessageBuilder, handed_over: bool) -> list[Message]:
    messages = builder.progress()
    decisions, _ = builder.analysis.finish()
    if handed_over:
        # Faces that are still in view are left to the successor, where they may yet get a name.
        left_by_s = time.monotonic() - IN_VIEW_S
        decisions = [each for each in decisions if each.passage.last_s < left_by_s]
    return messages + builder.face_events(decisions)
