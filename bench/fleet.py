"""Two worker hosts, a recorder, Redis and MediaMTX on loopback, with known passers."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Self

import httpx2
import psutil
from redis import RedisError

from bench.films import write_video
from bench.mediamtx import Player, free_port, mediamtx
from doorpost.alarms import all_alarms
from doorpost.connection import connect
from doorpost.demo.footage import orl_photo, procession
from doorpost.installation import Installation
from doorpost.settings import Settings
from gallery.enrolment import Options
from stream.scenes import BUILT_IN, DEFAULT_SCENE
from stream.status import workers

PASSWORD = "s3cret-of-the-campaign"
CAMERAS = ("front", "back")
PASSERS = (1, 2, 31, 3, 4, 32, 5, 6, 33, 7)
ENROLLED = tuple(subject for subject in PASSERS if subject < 30)
PATIENCE_S = 90


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        with suppress(RedisError):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError(f"Gave up waiting for {what}.")


class Host:
    def __init__(self, folder: Path, command: str, env: dict[str, str], output: list[str]) -> None:
        self.folder, self._command, self._output = folder, command, output
        folder.mkdir()
        self.step_clock(0)
        self.port = free_port()
        self._env = env | {"DOORPOST_DATA_DIR": str(folder), "DOORPOST_HTTP__PORT": str(self.port)}
        if command == "worker":
            paths = str(Path(__file__).with_name("stepped_clock")), env.get("PYTHONPATH", "")
            self._env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            self._env["CLOCK_STEP_FILE"] = str(folder / "clock")

    def start(self) -> None:
        command = [sys.executable, "-m", "doorpost", self._command]
        self.process = psutil.Popen(
            command, env=self._env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        threading.Thread(
            target=self._output.extend, args=(self.process.stdout,), daemon=True
        ).start()

    def run(self, *arguments: str) -> str:
        command = [sys.executable, "-m", "doorpost", *arguments]
        done = subprocess.run(command, env=self._env, capture_output=True, text=True, check=False)
        self._output.append(done.stderr)
        return done.stdout

    def worker(self) -> psutil.Process:
        return self.process.children()[0]

    def step_clock(self, offset_s: int) -> None:
        (draft := self.folder / "draft").write_text(f"{offset_s:+}")
        draft.replace(self.folder / "clock")


class Fleet:
    CLOCK_STEP_S = 3600

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.output: list[str] = []
        self.blind_s: list[tuple[float, float]] = []
        self.no_gallery_s: list[tuple[float, float]] = []
        self.played: list[Player] = []
        self._cameras = ExitStack()
        self._redis_port, self._rtsp_port = free_port(), free_port()
        url = f"redis://:{PASSWORD}@127.0.0.1:{self._redis_port}"
        self.redis = connect(url, 5)
        tables = (
            f'[cameras.{name}]\nurl = "rtsp://viewer:{PASSWORD}@127.0.0.1:{self._rtsp_port}/{name}"\n'
            for name in CAMERAS
        )
        (folder / "doorpost.toml").write_text("".join(tables))
        own = {"DOORPOST_CONFIG": str(folder / "doorpost.toml"), "DOORPOST_REDIS_URL": url}
        env = os.environ | own | {"DOORPOST_DATABASE_URL": ""}
        self.hosts = [Host(folder / name, "worker", env, self.output) for name in ("one", "two")]
        self.office = Host(folder / "office", "serve", env, self.output)
        inside = Settings.model_validate({"redis_url": url}).redis_url
        update = {"data_dir": self.office.folder, "redis_url": inside, "database_url": None}
        self.inside = Installation(Settings().model_copy(update=update))

    @contextmanager
    def running(self) -> Iterator[Self]:
        try:
            photos = [orl_photo(subject, 5) for subject in PASSERS]
            write_video(self.folder / "film.mp4", procession(photos))
            self.start_redis()
            self.enrol()
            self.start_cameras()
            for host in (*self.hosts, self.office):
                if host is not self.office:
                    (host.folder / "cache").symlink_to(self.inside.shelf.cache_dir)
                host.start()
            yield self
        finally:
            self.stop_cameras()
            for process in (*self.processes(), *psutil.Process().children()):
                with suppress(psutil.Error):
                    if process.cwd() == str(self.folder) or process in self.processes():
                        process.kill()

    def start_redis(self) -> None:
        options = (
            f"--bind 127.0.0.1 --port {self._redis_port} --requirepass {PASSWORD} --appendonly yes"
        )
        command = ["redis-server", *options.split(), "--logfile", "redis.log"]
        self.redis_process = psutil.Popen(command, cwd=self.folder)
        wait_for(self.redis.ping, "Redis")

    def enrol(self) -> None:
        enroller = self.inside.enroller(Options())
        for subject in ENROLLED:
            for number in (1, 2, 3):
                enroller.enrol(orl_photo(subject, number), f"s{subject}")

    def start_cameras(self) -> None:
        """A restart begins with the empty hall, or its passers would only have been hidden."""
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
    def blind(self) -> Iterator[None]:
        started_s = time.time()
        yield
        self.blind_s.append((started_s, time.time()))

    @contextmanager
    def without_gallery(self) -> Iterator[None]:
        started_s = time.time()
        yield
        self.no_gallery_s.append((started_s, time.time()))

    def alarms(self) -> str:
        return " ".join(all_alarms(self.inside, workers(self.redis)))

    def await_health(self) -> None:
        def healthy() -> bool:
            running, head = workers(self.redis), self.inside.store.head()
            in_step = all(head and w.ready and w.gallery_serial == head.serial for w in running)
            cameras = [[(c.up, c.templates) for c in worker.cameras] for worker in running]
            playing = all(player.starts_s for player in self.played[-len(CAMERAS) :])
            return playing and in_step and cameras == [[(True, 3 * len(ENROLLED))]] * 2

        wait_for(healthy, "two workers with a camera and the whole gallery each")

    def finish(self) -> None:
        """Ends it as an operator would, once all that was decided has been passed on."""
        wait_for(lambda: not any(w.outbox_backlog for w in workers(self.redis)), "empty outboxes")
        self._ask_everything()
        for host in (*self.hosts, self.office):
            host.process.terminate()
            host.process.wait()

    def _ask_everything(self) -> None:
        """Adds to the output what the commands, the metrics and the API have to say."""
        key = self.office.run("keys", "add", "campaign", "--role", "admin").strip()
        self.output += [self.office.run(command) for command in ("status", "doctor")]
        for host in (*self.hosts, self.office):
            paths = ["metrics", "api/v1/cameras", "api/v1/events", "api/v1/audit"]
            for path in paths if host is self.office else paths[:1]:
                url, headers = (
                    f"http://127.0.0.1:{host.port}/{path}",
                    {"Authorization": f"Bearer {key}"},
                )
                self.output.append(
                    httpx2.get(url, headers=headers, trust_env=False).raise_for_status().text
                )

    def processes(self) -> list[psutil.Process]:
        """Doorpost's, whoever their parent now is."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("DOORPOST_CONFIG") == str(self.folder / "doorpost.toml"):
                    found.append(process)
        return found

    def usage(self) -> str:
        own = {
            "worker": self.hosts[0].worker(),
            "supervisor": self.hosts[0].process,
            "serve": self.office.process,
        }
        return "; ".join(
            f"{name} {p.memory_info().rss / 1e6:.0f} MB, "
            f"{p.num_threads()} threads, {p.num_fds()} descriptors"
            for name, p in own.items()
        )
