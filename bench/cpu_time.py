"""CPU time of `scan` beside the OpenCV loop and the decode floor, start-up aside."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from bench.baselines import OpenCvLoop, decode_floor
from bench.clips import Truth
from bench.encodings import looped
from bench.rig import hardware, parser, rig

CLIPS = (("door", "door.mp4"), ("lobby", "lobby.mp4"), ("lobby", "idle.mp4"))
IDLE_TIMES = 6
"""The empty scene is played this often, to last a minute."""


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    started_s = time.process_time()
    result = job()
    return time.process_time() - started_s, result


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--rounds", type=int, default=3, help="the median counts")
    options = arguments.parse_args()
    print(hardware())
    with rig() as ours:
        loop = OpenCvLoop(ours.engine.pack, ours.folder)
        for scene, name in CLIPS:
            folder = options.data / scene
            gallery = ours.enrol(folder / "people")
            video = folder / name
            if name == "idle.mp4":
                video = looped(video, ours.folder / name, IDLE_TIMES)
            jobs: dict[str, Callable[[], Any]] = {
                "scan": partial(ours.scan, video, liveness=name != "lobby.mp4"),
                "loop": partial(loop.run, video, loop.enrol(folder / "people")),
                "floor": partial(decode_floor, video),
            }
            # The three alternate, so that changes in the machine's load affect them alike.
            rounds = [{key: timed(job) for key, job in jobs.items()} for _ in range(options.rounds)]
            scan_s, loop_s, floor_s = (median(each[key][0] for each in rounds) for key in jobs)
            print(
                f"{name}: scan {scan_s:.2f} s, OpenCV loop {loop_s:.2f} s, floor {floor_s:.2f} s; "
                f"scan is 1/{loop_s / scan_s:.1f} of the loop, {scan_s / floor_s:.2f} x the floor"
            )
            if name != "idle.mp4":
                truth = Truth(folder / "truth.csv")
                for key in ("scan", "loop"):
                    print(f"  {key}: {truth.score(rounds[0][key][1], gallery)}")


if __name__ == "__main__":
    main()
