"""Memory over many reconnections, and the time until a dead worker's cameras are watched again."""

import time
from contextlib import ExitStack, closing, suppress

import psutil

from bench.live import RunningService, doorpost_run
from bench.mediamtx import Player, mediamtx
from bench.rig import Rig, hardware, parser, rig
from doorpost.demo.footage import FPS, hallway
from doorpost.demo.rtsp import SimulatedCamera

CAMERAS = 4
RECONNECTS = (50, 200, 350)


def await_total(running: RunningService, name: str, least: float) -> None:
    while running.total(name) < least:
        time.sleep(0.05)


def reconnects(ours: Rig) -> None:
    with (
        closing(SimulatedCamera(lambda: [hallway()] * (FPS // 2), FPS)) as camera,
        doorpost_run(ours, [f"c{n}={camera.url}" for n in range(25)], workers=1) as running,
    ):
        for count in RECONNECTS:
            await_total(running, "events_total", 2 * count)
            worker = max(running.processes(), key=lambda process: process.memory_info().rss)
            print(
                f"after {count} reconnections: {worker.memory_info().rss / 1e6:.0f} MB, "
                f"{worker.num_threads()} threads, {worker.num_fds()} descriptors"
            )


def takeover(ours: Rig, urls: list[str]) -> None:
    with doorpost_run(ours, urls) as doomed:
        await_total(doomed, "camera_up", len(urls))
        with doorpost_run(ours, urls) as survivor:
            await_total(survivor, "camera_up", len(urls) / 2)
            for process in doomed.processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            killed_s = time.monotonic()
            await_total(survivor, "camera_up", len(urls))
            print(f"a killed host's cameras are up again after {time.monotonic() - killed_s:.1f} s")


def main() -> None:
    video = parser(__doc__).parse_args().data / "door/door.mp4"
    print(hardware())
    with rig() as ours:
        with ExitStack() as stack:
            url = stack.enter_context(mediamtx())
            urls = [f"{url}/{number}" for number in range(CAMERAS)]
            for each in urls:
                stack.enter_context(closing(Player(video, each))).play([0] * 10)
            for _ in range(3):
                takeover(ours, urls)
        reconnects(ours)


if __name__ == "__main__":
    main()
