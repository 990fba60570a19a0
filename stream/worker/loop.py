"""The main loop of a worker: analyse each camera's newest frame, and send events to the outbox."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from events.messages import Message
from events.publishing.publisher import Publisher
from gallery.search.replica import ReplicaState
from stream.camera_analysis import CameraAnalysis
from stream.cameras import Camera
from stream.capture.decoder_thread import DecodingLimit
from stream.capture.frame import Frame
from stream.capture.reader import ReaderOptions
from stream.decide.impostor_scores import ImpostorScores
from stream.pipeline import Pipeline
from stream.worker.live_camera import LiveCamera
from stream.worker.preview import Previews
from stream.worker.status import WorkerStatus
from stream.worker.view_keeper import ViewKeeper

PROGRESS_S = 2
"""How often coverage and presences are written. A crash forgets at most this much of them."""

STALLED_S = 5
"""A worker whose loop has not come round for this long stops offering to watch cameras."""

NVDEC_DECODERS = 16
IDLE_S = 0.2
FLUSH_S = 1.5
"""How long a worker that is stopping may take to publish what is left in its outbox."""

ON_CPU = "The GPU cannot be used, so the slower processor does the work."


class Worker:
    """Watches the cameras that are assigned to one process.

    `run` needs a thread to itself. Any other thread may call the other methods.
    """

    def __init__(
        self,
        name: str,
        pipeline: Pipeline,
        publisher: Publisher,
        keeper: ViewKeeper,
        previews: Previews,
        logins_dir: Path,
        nvdec_gpu: int | None,
        cores: int,
    ) -> None:
        self.name = name
        self.metrics = pipeline.metrics
        self.pipeline = self._next_pipeline = pipeline
        self._publisher = publisher
        self._keeper = keeper
        self._previews = previews
        self._configured: Sequence[Camera] = ()
        self._assigned: Sequence[Camera] = ()
        self._applied: Sequence[Camera] = ()
        self._live_cameras: dict[Camera, LiveCamera] = {}
        self._wake = threading.Event()
        # NVDEC's decoders wait for the GPU and not for a core, so more of them may run at once.
        decoding_limit = DecodingLimit(cores if nvdec_gpu is None else NVDEC_DECODERS)
        self._reader_options = ReaderOptions(
            logins_dir, self._wake.set, nvdec_gpu=nvdec_gpu, decoding_limit=decoding_limit
        )
        self._looped_s = time.monotonic()
        self._stopping = False

    @property
    def stalled_s(self) -> float:
        return time.monotonic() - self._looped_s

    @property
    def impostor_scores(self) -> list[ImpostorScores]:
        return [live.builder.analysis.impostor_scores for live in list(self._live_cameras.values())]

    def configure(self, cameras: Sequence[Camera]) -> None:
        """Sets the cameras that may be assigned. Each is offered once its site is loaded."""
        self._configured = cameras
        # Assignments stop while Redis is down, so apply removed and changed cameras right here.
        leases = {camera.lease for camera in self._assigned}
        self.assign([camera for camera in cameras if camera.lease in leases])

    def assign(self, cameras: Sequence[Camera]) -> None:
        """Sets the cameras to watch. One that is running with the same settings is left alone."""
        self._assigned = cameras
        self._wake.set()

    def switch(self, pipeline: Pipeline) -> None:
        """Changes to another model between frames. The pipeline's gallery must be loaded."""
        self._next_pipeline = pipeline
        self._wake.set()

    def stop(self) -> None:
        """Asks `run` to end. This is safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        self._publisher.start()
        progress_due_s = 0.0
        try:
            while not self._stopping:
                self._wake.wait(IDLE_S)
                self._wake.clear()
                self._looped_s = time.monotonic()
                self._apply_switch()
                self._apply_assignment()
                now = self._publisher.latest
                self.pipeline.likely_s = now.likely_s if now.doubt else None
                self._analyse_round()
                if self._looped_s >= progress_due_s:
                    progress_due_s = self._looped_s + PROGRESS_S
                    self._send_from_each(LiveCamera.progress)
        finally:
            for camera in list(self._live_cameras):
                self._stop_camera(camera, handed_over=False)
            self._publisher.close(FLUSH_S)

    def status(self) -> WorkerStatus:
        """The worker's status now. This also brings the gauges up to date."""
        engine, gallery = self.pipeline.engine, self.pipeline.gallery
        loaded = all(camera.site in gallery.indexes for camera in self._configured)
        state = (
            ReplicaState.LOADING
            if gallery.state is ReplicaState.CURRENT and not loaded
            else gallery.state
        )
        status = WorkerStatus(
            name=self.name,
            pid=os.getpid(),
            model=engine.model_id,
            provider=engine.provider,
            precision=engine.precision,
            gallery=state,
            gallery_serial=gallery.serial,
            gallery_lag_s=round(gallery.lag_s, 2),
            outbox_backlog=self._publisher.backlog(),
            alarms=self._alarms(),
            cameras=[live.status() for live in list(self._live_cameras.values())],
            offers=[camera.lease for camera in self._configured if self._can_watch(camera)],
        )
        self.metrics.gallery_valid.set(status.ready)
        self.metrics.gallery_lag.set(status.gallery_lag_s)
        self.metrics.backlog.set(status.outbox_backlog)
        for site, index in gallery.indexes.items():
            self.metrics.templates.labels(site).set(len(index))
        return status

    def _alarms(self) -> dict[str, str]:
        faults = list(self._publisher.troubles.values())
        found = {"clock": self._publisher.latest.alarm, "outbox": faults[0] if faults else None}
        found["worker"] = ON_CPU if self.pipeline.engine.fell_back else None
        return {kind: text for kind, text in found.items() if text}

    def _analyse_round(self) -> None:
        """Analyses at most one frame of each camera, so that a busy one cannot starve the rest."""
        by_analysis = {live.builder.analysis: live for live in self._live_cameras.values()}
        self._send_from_each(LiveCamera.connection_changes)
        for live in self._live_cameras.values():
            if live.substream:
                live.substream.watch()
        frames = self._newest_frames(by_analysis)
        # A gallery whose model was removed learns of no erasures, so it must name nobody.
        while self.pipeline.gallery.state is not ReplicaState.OTHER_MODEL:
            results = self.pipeline.analyse(frames)
            if not results:
                return
            for result in results:
                live = by_analysis[result.analysis]
                self._send(live.record(result, self._previews.is_watched(live.camera)))
                self._previews.offer(result)
                self._keeper.offer(result)

    def _newest_frames(
        self, cameras: Mapping[CameraAnalysis, LiveCamera]
    ) -> Iterator[tuple[CameraAnalysis, Frame]]:
        """Takes each frame from its reader only when it is needed, so that it is the newest."""
        for analysis, live in cameras.items():
            if frame := live.reader.take_newest():
                analysis.collecting = self._keeper.collection.enabled
                yield analysis, frame

    def _can_watch(self, camera: Camera) -> bool:
        gallery = self.pipeline.gallery
        usable = camera.site in gallery.indexes and gallery.state is not ReplicaState.OTHER_MODEL
        return usable and self.stalled_s < STALLED_S

    def _apply_switch(self) -> None:
        if (pipeline := self._next_pipeline) is not self.pipeline:
            self._send_from_each(lambda live: live.switch(pipeline))
            self.pipeline = pipeline
            self.metrics.show_model(pipeline.engine)

    def _apply_assignment(self) -> None:
        if (assigned := self._assigned) is self._applied:
            return
        for camera in self._live_cameras.keys() - assigned:
            self._stop_camera(camera, handed_over=camera in self._configured)
        ready = [camera for camera in assigned if self._can_watch(camera)]
        for camera in [camera for camera in ready if camera not in self._live_cameras]:
            live = LiveCamera(camera, self.pipeline, self._reader_options)
            self._live_cameras[camera] = live
            live.reader.start()
        if len(ready) == len(assigned):
            self._applied = assigned

    def _stop_camera(self, camera: Camera, *, handed_over: bool) -> None:
        live = self._live_cameras.pop(camera)
        live.stop()
        self._send(live.finish(handed_over=handed_over))
        self.metrics.drop_camera(camera.name)

    def _send_from_each(self, messages_of: Callable[[LiveCamera], list[Message]]) -> None:
        self._send([each for live in self._live_cameras.values() for each in messages_of(live)])

    def _send(self, messages: list[Message]) -> None:
        if messages:
            with self.metrics.stage["outbox"].time():
                self._publisher.send(messages)
