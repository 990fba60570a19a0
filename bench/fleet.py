"""An installation on loopback, which watches two cameras with known passers."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Literal, Self

import psutil
from pydantic import SecretStr

from bench.films import write_video
from bench.hosts import Host, wait_for
from bench.mediamtx import Player, free_port, mediamtx
from bench.postgres import Postgres
from doorpost.actions.alarms import all_alarms, host_alarms
from doorpost.actions.enrolment import make_enroller
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.demo.footage import orl_photo, procession
from doorpost.installation import Installation
from doorpost.settings import Settings
from doorpost.stores import joint_changes
from gallery.enrolment.enroller import EnrolOptions
from stream.scenes import BUILT_IN, DEFAULT_SCENE
from stream.worker.status import workers

PASSWORD = "s3cret-of-the-campaign"
CAMERAS = ("front", "back")
PASSERS = (1, 2, 31, 3, 4, 32, 5, 6, 33, 7)
ENROLLED = tuple(subject for subject in PASSERS if subject < 30)
PHOTOS = (1, 2, 3)

Layout = Literal["single", "several"]
"""`run` with the embedded Redis and SQLite; or two `worker`s, `serve`, Redis and PostgreSQL."""


class Fleet:
    """The hosts, stores and cameras of a fault campaign.

    `hosts` run workers, and `recorder_host` runs the recorder and the console. In the layout
    `single` they are one host. `inside` is the same installation, opened in this process.
    """

    def __init__(self, folder: Path, layout: Layout) -> None:
        self.folder, self.layout = folder, layout
        self.output: list[str] = []
        self.blind_s: list[tuple[float, float]] = []
        self.played: list[Player] = []
        self.erased: set[str] = set()
        self.may_repeat: set[str] = set()
        """The events that were published while a backup was written. See `archive.COPY_ORDER`."""
        self.writes: dict[str, int] = {}
        """How many writes each kind of command has been seen to make."""
        self._cameras = ExitStack()
        self._redis_port, self._rtsp_port = free_port(), free_port()
        tables = (
            f'[cameras.{name}]\nurl = "rtsp://viewer:{PASSWORD}@127.0.0.1:{self._rtsp_port}/{name}"\n'
            for name in CAMERAS
        )
        (folder / "doorpost.toml").write_text(
            "".join(tables) + "[scenes.attendance]\nliveness = false\n"  # the passers are photos
        )

    @contextmanager
    def running(self) -> Iterator[Self]:
        with ExitStack() as stack:
            urls = {"redis_url": "", "database_url": ""}
            if self.layout == "several":
                self.postgres = stack.enter_context(closing(Postgres()))
                urls["database_url"] = f"{self.postgres.url}/postgres"
                urls["redis_url"] = f"redis://:{PASSWORD}@127.0.0.1:{self._redis_port}"
            self._make_hosts(urls)
            for host in self.all_hosts:
                stack.callback(host.unmount)
            stack.callback(self._kill_all)
            if self.layout == "several":
                self.start_redis()
            photos = [orl_photo(subject, 5) for subject in PASSERS]
            write_video(self.folder / "film.mp4", procession(photos))
            with self.inside.opened():
                self.enrol()
            self.start_cameras()
            for host in self.all_hosts:
                host.start()
            yield self

    def _make_hosts(self, urls: dict[str, str]) -> None:
        own = {f"DOORPOST_{key.upper()}": url for key, url in urls.items()}
        env = os.environ | own | {"DOORPOST_CONFIG": str(self.folder / "doorpost.toml")}
        commands = {"recorder": "run"}
        if self.layout == "several":
            commands = {"one": "worker", "two": "worker", "recorder": "serve"}
        self.all_hosts = [Host(self.folder / n, c, env, self.output) for n, c in commands.items()]
        self.recorder_host, self.hosts = self.all_hosts[-1], self.all_hosts[:2]
        (cache := self.folder / "cache").mkdir()
        for host in self.all_hosts:
            (host.folder / "cache").symlink_to(cache)
        secrets = {key: SecretStr(url) if url else None for key, url in urls.items()}
        update = {"data_dir": self.recorder_host.folder, **secrets}
        self.inside = Installation(Settings().model_copy(update=update))
        self.redis = self.inside.redis

    def _kill_all(self) -> None:
        self.stop_cameras()
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        if self.layout == "several":
            with suppress(psutil.Error):
                self.redis_process().kill()

    def start_redis(self) -> None:
        """Starts the external Redis, or waits for the embedded one, which comes back by itself."""
        if self.layout == "several":
            options = f"--bind 127.0.0.1 --port {self._redis_port} --requirepass {PASSWORD}"
            command = ["redis-server", *options.split(), "--appendonly", "yes", "--logfile", "log"]
            self._redis_process = psutil.Popen(command, cwd=self.folder)
        wait_for(self.redis.ping, "Redis")

    def redis_process(self) -> psutil.Process:
        if self.layout == "several":
            return self._redis_process
        return psutil.Process(wait_for(self.redis.info, "Redis")["process_id"])

    def enrol(self) -> None:
        """Enrols the passers, valid for a year, so that a clock years ahead would retire them."""
        enroller = make_enroller(self.inside, EnrolOptions())
        for subject in ENROLLED:
            for number in PHOTOS:
                enroller.enrol(orl_photo(subject, number), f"s{subject}")
        days = (date.fromtimestamp(time.time()) + timedelta(n) for n in (-30, 365))  # noqa: DTZ012
        validity = ",".join(map(str, days))
        rows = ["id,valid_from,valid_until", *(f"s{each},{validity}" for each in ENROLLED)]
        import_file(self.inside, "bench", "\n".join(rows).encode(), "The roster", ImportOptions())

    def start_cameras(self) -> None:
        """Starts the cameras. A restart shows the empty hall first, so that open passages end."""
        delay_s = BUILT_IN[DEFAULT_SCENE].passage_gap_s if self.played else 0
        url = self._cameras.enter_context(mediamtx(("viewer", PASSWORD), self._rtsp_port))
        for name in CAMERAS:
            player = self._cameras.enter_context(
                closing(Player(self.folder / "film.mp4", f"{url}/{name}"))
            )
            player.play([delay_s, *[0] * 10_000])
            self.played.append(player)

    def stop_cameras(self) -> None:
        self._cameras.close()

    def rtsp_server(self) -> psutil.Process:
        return next(each for each in psutil.Process().children() if each.name() == "mediamtx")

    @contextmanager
    def stopped(self, hosts: list[Host]) -> Iterator[None]:
        """Stops these hosts for the block, and starts them again after it."""
        for host in hosts:
            host.process.terminate()
        for host in hosts:
            host.process.wait()
        yield
        for host in hosts:
            host.start()

    @contextmanager
    def blind(self) -> Iterator[None]:
        """Notes the block as a time that must not count as coverage."""
        started_s = time.time()
        yield
        self.blind_s.append((started_s, time.time()))

    def alarms(self) -> str:
        found = all_alarms(self.inside, workers(self.redis), host_alarms(self.inside))
        return " ".join(map(str, found))

    def await_health(self) -> None:
        def healthy() -> bool:
            running, head = workers(self.redis), self.inside.gallery.head()
            if head is None or head.candidate or joint_changes.flags(self.inside):
                return False
            wanted = head.serial, head.active.model_id, True, 0
            in_step = all(
                (w.gallery_serial, w.model, w.ready, len(w.alarms)) == wanted for w in running
            )
            templates = sum(self.inside.gallery.count_templates().values())
            share = [(True, templates)] * (len(CAMERAS) // len(self.hosts))
            cameras = [[(c.up, c.templates) for c in worker.cameras] for worker in running]
            playing = all(player.starts_s for player in self.played[-len(CAMERAS) :])
            ready = all(host.get("readyz").is_success for host in self.all_hosts)
            return playing and in_step and ready and cameras == [share] * len(self.hosts)

        wait_for(healthy, "workers with their cameras and the whole gallery")

    def finish(self) -> None:
        """Stops the hosts as an operator would, once every outbox is empty."""
        wait_for(lambda: not any(w.outbox_backlog for w in workers(self.redis)), "empty outboxes")
        self._collect_output()
        for host in self.all_hosts:
            host.stop()

    def _collect_output(self) -> None:
        """Adds to the output what the commands, the metrics and the API have to say."""
        key = self.recorder_host.run_checked("keys", "add", "campaign", "--role", "admin").strip()
        self.output += [self.recorder_host.run(command).stdout for command in ("status", "doctor")]
        self.output += [host.get("metrics").raise_for_status().text for host in self.all_hosts]
        for path in ("cameras", "events", "audit"):
            self.output.append(
                self.recorder_host.get(f"api/v1/{path}", key).raise_for_status().text
            )

    def processes(self) -> list[psutil.Process]:
        """All the processes of this installation, including orphans."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("DOORPOST_CONFIG") == str(self.folder / "doorpost.toml"):
                    found.append(process)
        return found

    def usage(self) -> str:
        own = {"worker": self.hosts[0].worker()}
        own |= {host.folder.name: host.process for host in self.all_hosts}
        return "; ".join(
            f"{name} {p.memory_info().rss / 1e6:.0f} MB, "
            f"{p.num_threads()} threads, {p.num_fds()} descriptors"
            for name, p in own.items()
        )
