"""`doorpost run` on copies of a clip, which MediaMTX plays in real time."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from bench.clips import Truth
from bench.mediamtx import Player, free_port, mediamtx
from bench.rig import Rig, hardware, parser, rig
from events.history import EventReader
from events.schema import STREAM

STAGGER_S = 0.137
"""The time between the cameras' starts, so that no two show the same frame at once."""

SETTLING_S = DRAIN_S = 5
Totals = dict[tuple[str, str, str], float]
"""The values of the metrics, by name, camera and histogram bucket."""


class RunningService:
    """A `doorpost run` process, with its metrics and CPU time."""

    def __init__(self, process: psutil.Popen, port: int) -> None:
        self._process, self._port = process, port

    def totals(self) -> Totals:
        totals: Totals = defaultdict(float)
        url = f"http://127.0.0.1:{self._port}/metrics"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url) as page:
            for family in text_string_to_metric_families(page.read().decode()):
                for name, labels, value, *_ in family.samples:
                    short = name.removeprefix("doorpost_")
                    totals[short, labels.get("camera", ""), labels.get("le", "")] += value
        return totals

    def total(self, name: str) -> float:
        return sum(value for key, value in self.totals().items() if key[0] == name)

    def processes(self) -> list[psutil.Process]:
        return [self._process, *self._process.children()]

    def cpu_s(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())


@contextmanager
def doorpost_run(
    ours: Rig, urls: list[str], workers: int | None = None
) -> Iterator[RunningService]:
    port = free_port()
    env = ours.env | {"DOORPOST_HTTP__PORT": str(port)}
    with (ours.folder / "run.log").open("w") as log:
        command = [sys.executable, "-m", "doorpost", "run", *urls]
        command += [f"--workers={workers}"] if workers else []
        with psutil.Popen(command, env=env, stderr=log) as process:
            try:
                yield RunningService(process, port)
            finally:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()


def trial(ours: Rig, video: Path, count: int, truth: Truth | None, gallery: set[str]) -> None:
    ours.host.redis.xtrim(STREAM, 0, approximate=False)
    with ExitStack() as stack:
        url = stack.enter_context(mediamtx())
        # New names, so that no passage continues one of the trial before.
        urls = {f"c{count}-{n}-{time.time():.0f}": f"{url}/{n}" for n in range(count)}
        players = {name: stack.enter_context(closing(Player(video, urls[name]))) for name in urls}
        running = stack.enter_context(doorpost_run(ours, [f"{n}={u}" for n, u in urls.items()]))
        while running.total("camera_up") < count:
            time.sleep(0.2)
        time.sleep(SETTLING_S)
        before, cpu_s, started_s = running.totals(), running.cpu_s(), time.monotonic()
        for number, player in enumerate(players.values()):
            player.play([number * STAGGER_S % 2] + [0] * (0 if truth else 2))
        for player in players.values():
            player.idle.wait()
        length_s = time.monotonic() - started_s
        cores = (running.cpu_s() - cpu_s) / length_s
        grown = defaultdict(float, {k: v - before[k] for k, v in running.totals().items()})
        time.sleep(DRAIN_S)

    print(f"{count} x {video.name}: Doorpost took {cores:.2f} cores")
    _print_frames(grown, list(players), length_s)
    if truth:
        _print_events(ours, players, truth, gallery)


def _print_frames(grown: Totals, cameras: list[str], length_s: float) -> None:
    def each(name: str, bucket: str = "") -> Any:
        return np.array([grown[name, camera, bucket] for camera in cameras])

    rates = each("frames_analysed_total") / length_s
    young = each("frame_age_seconds_bucket", "1.0").sum() / each("frame_age_seconds_count").sum()
    print(
        f"  analysed {rates.min():.1f} to {rates.max():.1f} frames a second a camera; "
        f"{young:.2%} were under 1 s old; dropped {each('frames_dropped_total').sum():.0f}"
    )


def _print_events(ours: Rig, players: dict[str, Player], truth: Truth, gallery: set[str]) -> None:
    events, delays_s = defaultdict(list), []
    for entry_id, event in EventReader(ours.host.redis):
        captured_s = datetime.fromisoformat(event["time"]).timestamp()
        offset_s = captured_s - players[event["camera"]].starts_s[0]
        events[event["camera"]].append(event | {"offset_s": offset_s})
        if event["type"] == "recognized":
            delays_s.append(int(entry_id.partition(b"-")[0]) / 1000 - captured_s)
    scores = [truth.score(events[camera], gallery) for camera in players]
    for camera, score in zip(players, scores, strict=True):
        for event in events[camera] if score.wrong else ():
            if truth.score([event], gallery).wrong:
                print(f"  wrong: {event}")
    print(f"  {sum(scores[1:], scores[0])}")
    print(f"  capture to XADD, 95th percentile: {np.percentile(delays_s, 95) * 1000:.0f} ms")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("cameras", type=int, nargs="+", help="one trial for each number")
    arguments.add_argument("--idle", action="store_true", help="the empty 1080p scene, 3 times")
    arguments.add_argument("--enrol", default="people", choices=["people", "strangers"])
    options = arguments.parse_args()
    door = options.data / "door"
    video = options.data / "lobby/idle.mp4" if options.idle else door / "door.mp4"
    truth = None if options.idle else Truth(door / "truth.csv")
    print(hardware())
    with rig() as ours:
        gallery = ours.enrol(door / options.enrol)
        for count in options.cameras:
            trial(ours, video, count, truth, gallery)


if __name__ == "__main__":
    main()
