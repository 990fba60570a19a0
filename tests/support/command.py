"""The `doorpost` command, run as a user would run it."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

import psutil
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from doorpost.demo.footage import orl_photo
from doorpost.installation import Installation
from doorpost.settings import Settings
from stream.scenes import BUILT_IN
from tests.support.waiting import wait_until

STEPPED_CLOCK = Path(__file__).parents[2] / "bench/stepped_clock"
PHOTOS_PASS = {f"DOORPOST_SCENES__{name.upper()}__LIVENESS": "false" for name in BUILT_IN}
"""The passers of most tests are moving photos."""


class Host:
    """One data folder and its environment."""

    def __init__(self, folder, models_dir, cache_dir):
        self.folder = folder
        self.data_dir = folder / "data"
        self.data_dir.mkdir(parents=True)
        (self.data_dir / "cache").symlink_to(cache_dir)
        self.program = [sys.executable, "-m", "doorpost"]
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("DOORPOST_")} | {
            "DOORPOST_DATA_DIR": str(self.data_dir),
            "DOORPOST_MODELS_DIR": str(models_dir),
            "DOORPOST_HTTP__PORT": "0",
            # The dates in tests must not expire as the years go by.
            "DOORPOST_RECORDS__RETENTION_DAYS": "20000",
            "TEST_HOST_MARK": uuid4().hex,
            **PHOTOS_PASS,
        }

    def __call__(self, *arguments, status=0):
        done = subprocess.run(
            self._command(arguments),
            env=self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, status=0):
        return [json.loads(line) for line in self(*arguments, status=status).stdout.splitlines()]

    def configure(self, toml):
        (self.folder / "doorpost.toml").write_text(toml)

    def check_liveness(self):
        """As by default."""
        self.env = {name: value for name, value in self.env.items() if name not in PHOTOS_PASS}
        return self

    def step_clock(self, offset_s):
        """For its commands from now on, and for those that run since an earlier call."""
        (draft := self.folder / "clock.draft").write_text(str(round(offset_s)))
        self.env["CLOCK_STEP_FILE"] = str(draft.replace(self.folder / "clock"))
        paths = {str(STEPPED_CLOCK): None} | dict.fromkeys(
            self.env.get("PYTHONPATH", "").split(":")
        )
        self.env["PYTHONPATH"] = ":".join(filter(None, paths))

    def alarms(self, status=0):
        return " ".join(self.json("status", "--json", status=status)[0]["alarms"])

    def enrol(self, *subjects, options=()):
        folder = self.folder / uuid4().hex
        for subject in subjects:
            (folder / f"s{subject}").mkdir(parents=True)
            for number in (1, 2, 3):
                (folder / f"s{subject}" / f"{number}.pgm").symlink_to(orl_photo(subject, number))
        self("enroll", folder, *options)

    @contextmanager
    def running(self, *arguments):
        log_path = self.folder / f"{uuid4().hex}.log"
        with log_path.open("w") as log:
            process = subprocess.Popen(
                self._command(arguments), env=self.env, cwd=self.folder, stdout=log, stderr=log
            )
        try:
            yield Service(process, log_path)
        finally:
            process.terminate()
            process.wait()
            print(log_path.read_text())

    def processes(self):
        """All that this host's commands have started and that still run."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                marked = process.environ().get("TEST_HOST_MARK") == self.env["TEST_HOST_MARK"]
                if marked or str(self.data_dir) in process.cwd():
                    found.append(process)
        return found

    def _command(self, arguments):
        return [*self.program, *map(str, arguments)]


class Service:
    def __init__(self, process, log_path):
        self.process = process
        self._log_path = log_path

    @property
    def log(self):
        return self._log_path.read_text()

    def get(self, path):
        def url():
            assert self.process.poll() is None, self.log
            return re.search(r"(http://\S+)/metrics", self.log)

        try:
            with build_opener(ProxyHandler({})).open(wait_until(url)[1] + path) as reply:
                return reply.status, reply.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()

    def samples(self, name, **labels):
        return [
            sample
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"doorpost_{name}" and labels.items() <= sample.labels.items()
        ]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))

    def await_cameras(self, count=1):
        wait_until(lambda: self.metric("camera_up") == count)

    def await_frames(self, count, **labels):
        start = self.metric("frames_analysed_total", **labels)
        wait_until(lambda: self.metric("frames_analysed_total", **labels) >= start + count)

    def await_watching(self, seconds):
        """Waits until frames are still analysed this much later. A resting camera gives few."""
        until_s = time.monotonic() + seconds
        while time.monotonic() < until_s:
            self.await_frames(1)

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if "worker_process" in " ".join(child.cmdline())]

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        assert self.process.wait() == 0, self.log


def opened_site(host, server, models_dir):
    """The same installation as `host`, from inside."""
    own = {"data_dir": host.data_dir, "models_dir": models_dir, "redis_url": SecretStr(server.url)}
    return Installation(Settings().model_copy(update=own)).opened()


def published(redis, *types):
    """As a plain consumer reads them."""
    events = [json.loads(fields[b"json"]) for _, fields in redis.xrange("doorpost:events")]
    return [event for event in events if not types or event["type"] in types]


def names(redis):
    return [event["person_id"] for event in published(redis, "recognized", "unknown")]
