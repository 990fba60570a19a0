"""The loop of one worker process: the newest frame of each camera in turn, into the outbox."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.networks import Engine
from events.messages import Message
from events.publisher import Publisher
from gallery.follower import Follower
from gallery.replica import Replica, State
from stream.cameras import Camera
from stream.logbook import Logbook
from stream.metrics import Metrics
from stream.picture import Picture
from stream.pipeline import Pipeline
from stream.reader import Reader, Reading
from stream.status import CameraStatus, WorkerStatus
from stream.watch import Watch

PROGRESS_S = 2
"""How often coverage and presences are written. A crash forgets at most this much of them."""

STALLED_S = 5
IN_VIEW_S = 1
IDLE_S = 0.2
FLUSH_S = 1.5


@dataclass(frozen=True)
class Feed:
    reader: Reader
    watch: Watch
    logbook: Logbook


class Worker:
    """`run` has a thread to itself. Any other may call the other methods."""

    def __init__(
        self,
        name: str,
        engine: Engine,
        gallery: Replica,
        publisher: Publisher,
        logins_dir: Path,
        nvdec_gpu: int | None,
    ) -> None:
        self.name = name
        self.metrics = Metrics()
        self.metrics.model.labels(engine.model_id, engine.provider).set(1)
        self._looped_s = time.monotonic()
        self._engine = engine
        self._gallery = gallery
        self._follower = Follower(gallery)
        self._publisher = publisher
        self._pipeline = Pipeline(engine, gallery, self.metrics)
        self._configured: Sequence[Camera] = ()
        self._wanted: Sequence[Camera] = ()
        self._matched: Sequence[Camera] = ()
        self._feeds: dict[Camera, Feed] = {}
        self._wake = threading.Event()
        self._reading = Reading(logins_dir, self._wake.set, nvdec_gpu=nvdec_gpu)
        self._stopping = False

    @property
    def stalled_s(self) -> float:
        return time.monotonic() - self._looped_s

    def configure(self, cameras: Sequence[Camera]) -> None:
        """The cameras that it may be assigned. It loads their sites before it offers to."""
        self._configured = cameras
        self._gallery.sites = {camera.site for camera in cameras}
        # Without Redis nobody assigns, and a camera that was removed or changed must not wait.
        leases = {camera.lease for camera in self._wanted}
        self.assign([camera for camera in cameras if camera.lease in leases])

    def assign(self, cameras: Sequence[Camera]) -> None:
        """Cameras that are already watched, with the same settings, are not disturbed."""
        self._wanted = cameras
        self._wake.set()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        """Until `stop`, or until the gallery moves to another model."""
        self._follower.start()
        self._publisher.start()
        progress_due_s = 0.0
        try:
            while not self._stopping and self._gallery.state is not State.OTHER_MODEL:
                self._wake.wait(IDLE_S)
                self._wake.clear()
                self._looped_s = time.monotonic()
                self._match_feeds()
                self._round()
                if self._looped_s >= progress_due_s:
                    progress_due_s = self._looped_s + PROGRESS_S
                    self._send(
                        [m for feed in self._feeds.values() for m in feed.logbook.progress()]
                    )
        finally:
            for camera in list(self._feeds):
                self._drop(camera, handed_over=False)
            self._follower.stop()
            self._publisher.close(FLUSH_S)

    def status(self) -> WorkerStatus:
        """Also brings the gauges up to date."""
        status = WorkerStatus(
            name=self.name,
            pid=os.getpid(),
            model=self._engine.model_id,
            provider=self._engine.provider,
            precision=self._engine.precision,
            offers=[camera.lease for camera in self._configured if self._can_watch(camera)],
            gallery=self._gallery.state,
            gallery_serial=self._gallery.serial,
            gallery_lag_s=round(self._follower.lag_s, 2),
            outbox_backlog=self._publisher.backlog(),
            cameras=[self._camera_status(feed) for feed in list(self._feeds.values())],
        )
        self.metrics.gallery_valid.set(status.ready)
        self.metrics.gallery_lag.set(status.gallery_lag_s)
        self.metrics.backlog.set(status.outbox_backlog)
        for site, index in self._gallery.indexes.items():
            self.metrics.templates.labels(site).set(len(index))
        return status

    def _round(self) -> None:
        """Gives every camera one turn, so that a busy one cannot starve the others."""
        feeds = {feed.watch: feed for feed in self._feeds.values()}
        for feed in feeds.values():
            self._tell_changes(feed)
        frames = self._newest_frames(list(feeds.values()))
        while analyses := self._pipeline.analyse(frames):
            valid = self._gallery.state is State.CURRENT
            for analysis in analyses:
                logbook = feeds[analysis.watch].logbook
                news = logbook.frame(analysis.picture, valid) + logbook.verdicts(analysis.verdicts)
                self._send(news)
                analysis.watch.metrics.frame_age.observe(time.monotonic() - analysis.picture.time_s)

    def _newest_frames(self, feeds: list[Feed]) -> Iterator[tuple[Watch, Picture]]:
        """Lazy, so that a frame leaves its slot only when its turn has come."""
        for feed in feeds:
            if picture := feed.reader.take():
                yield feed.watch, picture

    def _tell_changes(self, feed: Feed) -> None:
        while feed.reader.changes:
            change = feed.reader.changes.popleft()
            if not change.up:
                self._finish(feed)
            self._send([feed.logbook.change(change)])

    def _can_watch(self, camera: Camera) -> bool:
        return camera.site in self._gallery.indexes and self.stalled_s < STALLED_S

    def _match_feeds(self) -> None:
        if (wanted := self._wanted) is self._matched:
            return
        for camera in self._feeds.keys() - wanted:
            self._drop(camera, handed_over=camera in self._configured)
        ready = [camera for camera in wanted if self._can_watch(camera)]
        for camera in [camera for camera in ready if camera not in self._feeds]:
            watch = self._pipeline.watch(camera)
            reader = Reader(camera, watch.sampler, watch.metrics, self._reading)
            self._feeds[camera] = Feed(reader, watch, Logbook(watch, self._pipeline))
            reader.start()
        if len(ready) == len(wanted):
            self._matched = wanted

    def _drop(self, camera: Camera, *, handed_over: bool) -> None:
        feed = self._feeds.pop(camera)
        feed.reader.stop()
        self._finish(feed, handed_over=handed_over)
        self.metrics.drop_camera(camera.name)

    def _finish(self, feed: Feed, *, handed_over: bool = False) -> None:
        news = feed.logbook.progress()
        verdicts, _ = feed.watch.finish()
        if handed_over:
            # Who is still in view is for the successor to decide, and may yet get a name there.
            verdicts = [v for v in verdicts if self._looped_s - v.passage.last_s > IN_VIEW_S]
        self._send(news + feed.logbook.verdicts(verdicts))

    def _send(self, news: list[Message]) -> None:
        if news:
            with self.metrics.stage["outbox"].time():
                self._publisher.send(news)

    def _camera_status(self, feed: Feed) -> CameraStatus:
        camera, state = feed.watch.camera, feed.reader.state
        threshold = self._pipeline.threshold(camera)
        feed.watch.metrics.threshold.set(threshold)
        templates = len(self._gallery.index(camera.site))
        return CameraStatus(
            name=camera.name,
            lease=camera.lease,
            up_s=round(time.monotonic() - state.monotonic_s, 1) if state and state.up else 0,
            address=camera.address.label,
            site=camera.site,
            scene=camera.scene.name,
            up=bool(state and state.up),
            reason=state.reason if state else "connecting",
            templates=templates,
            threshold=round(threshold, 3),
            extrapolated=camera.scene.extrapolated(self._engine.pack.curve, templates),
        )
