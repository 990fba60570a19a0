"""`doorpost run` on busy and on empty cameras, which MediaMTX plays in real time."""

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
from events.history import EventReader, coverage
from events.schema import STREAM

STAGGER_S = 0.137
"""The time between the cameras' starts, so that no two show the same frame at once."""

IDLE_PLAYERS = 5
"""Empty cameras share this many players, which would otherwise take the cores themselves."""

IDLE_S = 30
SETTLING_S = DRAIN_S = 5
IDLE_SETTLING_S = 25
"""All cameras start awake, and one that has lost frames then needs 20 more to count as covered."""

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

    def memory_mb(self) -> float:
        """Of all processes, with what they share counted once."""
        return float(sum(each.memory_full_info().pss for each in self.processes()) / 1e6)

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


def trial(ours: Rig, data: Path, mix: str, gallery: set[str], workers: int | None = None) -> None:
    """`mix` is the number of door cameras, and after a plus that of empty ones."""
    doors, idle, *_ = map(int, f"{mix}+0".split("+"))
    ours.host.redis.xtrim(STREAM, 0, approximate=False)
    with ExitStack() as stack:
        url = stack.enter_context(mediamtx())

        def player_of(video: str, address: str) -> Player:
            return stack.enter_context(closing(Player(data / video, address)))

        # New names, so that no passage continues one of the trial before.
        urls = {f"door-{n}-{time.time():.0f}": f"{url}/{n}" for n in range(doors)}
        players = {name: player_of("door/door.mp4", address) for name, address in urls.items()}
        empty = {
            f"idle-{n}-{time.time():.0f}": f"{url}/idle{n % IDLE_PLAYERS}" for n in range(idle)
        }
        for number, address in enumerate(set(empty.values())):
            player_of("lobby/idle.mp4", address).play([number / IDLE_PLAYERS] + [0] * 100)
        cameras = [f"{name}={address}" for name, address in (urls | empty).items()]
        running = stack.enter_context(doorpost_run(ours, cameras, workers))
        while running.total("camera_up") < len(cameras):
            time.sleep(0.2)
        time.sleep(IDLE_SETTLING_S if idle else SETTLING_S)
        before, cpu_s, started_s = running.totals(), running.cpu_s(), time.time()
        for number, player in enumerate(players.values()):
            player.play([number * STAGGER_S % 2])
        for player in players.values():
            player.idle.wait()
        time.sleep(0 if players else IDLE_S)
        span_s = started_s, time.time()
        cores = (running.cpu_s() - cpu_s) / (span_s[1] - started_s)
        grown = defaultdict(float, {k: v - before[k] for k, v in running.totals().items()})
        memory_mb, resting = running.memory_mb(), running.total("camera_resting")
        time.sleep(DRAIN_S)

    print(f"{doors} door and {idle} empty cameras: {cores:.2f} cores, {memory_mb:.0f} MB")
    covered = min(_covered_share(ours, camera, span_s) for camera in urls | empty)
    dropped = sum(value for key, value in grown.items() if key[0] == "frames_dropped_total")
    print(f"  least coverage {covered:.1%}; dropped {dropped:.0f} frames; {resting:.0f} rest")
    if players:
        _print_frames(grown, list(players), span_s[1] - started_s)
        _print_events(ours, players, Truth(data / "door/truth.csv"), gallery)


def _covered_share(ours: Rig, camera: str, span_s: tuple[float, float]) -> float:
    start_s, end_s = span_s
    overlaps_s = (
        min(each.end_ms / 1000, end_s) - max(each.start_ms / 1000, start_s)
        for each in coverage(ours.host.redis, camera)
    )
    return sum(max(overlap_s, 0) for overlap_s in overlaps_s) / (end_s - start_s)


def _print_frames(grown: Totals, cameras: list[str], length_s: float) -> None:
    def each(name: str, bucket: str = "") -> Any:
        return np.array([grown[name, camera, bucket] for camera in cameras])

    rates = each("frames_analysed_total") / length_s
    young = each("frame_age_seconds_bucket", "1.0").sum() / each("frame_age_seconds_count").sum()
    print(
        f"  analysed {rates.min():.1f} to {rates.max():.1f} frames a second a camera; "
        f"{young:.2%} were under 1 s old"
    )


def _print_events(ours: Rig, players: dict[str, Player], truth: Truth, gallery: set[str]) -> None:
    events, delays_s = defaultdict(list), []
    for entry_id, event in EventReader(ours.host.redis):
        if event["camera"] not in players:
            continue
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
    arguments.add_argument(
        "mixes", nargs="+", help="a trial each: 8 doors, or 1+50 with empty ones"
    )
    arguments.add_argument("--workers", type=int)
    arguments.add_argument("--enrol", default="people", choices=["people", "strangers"])
    options = arguments.parse_args()
    print(hardware())
    with rig() as ours:
        gallery = ours.enrol(options.data / "door" / options.enrol)
        for mix in options.mixes:
            trial(ours, options.data, mix, gallery, options.workers)


if __name__ == "__main__":
    main()
