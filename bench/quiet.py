"""What resting saves on the empty lobby in several encodings, and whether it misses anyone."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from bench.baselines import decode_floor
from bench.cpu_time import timed
from bench.encodings import Encoder, encode, looped
from bench.rig import hardware, parser, rig
from engine.arrays import Pixels

FPS = 25
HEADWAY_S = 7
IDLE_S = 10
ENCODERS = {
    "H.264, a keyframe every 2 s": Encoder(),
    "H.264, every 10 s": Encoder(keyframe_interval_s=10),
    "H.264, every 10 s, constant bit rate": Encoder(keyframe_interval_s=10, is_constant_rate=True),
    "H.265, every 10 s": Encoder("libx265", keyframe_interval_s=10),
}


@dataclass(frozen=True)
class Passer:
    """A photo that appears, moves in a straight line, and vanishes."""

    image_bgr: Pixels
    frames: range
    start_xy: tuple[float, float]
    step_xy: tuple[float, float]

    @classmethod
    def random(cls, photo: Path, place: int, rng: random.Random) -> "Passer":
        scale = rng.uniform(0.6, 1.6)
        image_bgr = cv2.resize(np.asarray(cv2.imread(str(photo))), None, fx=scale, fy=scale)
        first = round((place + rng.uniform(0.5, 0.75)) * HEADWAY_S * FPS)
        frames = range(first, first + round(rng.uniform(0.5, 1.5) * FPS))
        speed_px, angle = 1.5 * 8 ** rng.random(), rng.uniform(0, np.pi)
        start_xy = rng.uniform(600, 1200), rng.uniform(50, 300)
        return cls(
            image_bgr, frames, start_xy, (speed_px * np.cos(angle), speed_px * np.sin(angle))
        )

    def draw(self, scene_bgr: Pixels, number: int) -> None:
        x, y = np.add(self.start_xy, np.multiply(self.step_xy, number - self.frames.start))
        place, size_wh = np.array([[1, 0, x], [0, 1, y]]), scene_bgr.shape[1::-1]
        cv2.warpAffine(self.image_bgr, place, size_wh, scene_bgr, borderMode=cv2.BORDER_TRANSPARENT)


def film(empty: Path, passers: list[Passer], length_s: int) -> Iterator[Pixels]:
    with av.open(str(empty)) as container:
        for number, av_frame in enumerate(islice(container.decode(video=0), length_s * FPS)):
            scene_bgr = np.asarray(av_frame.to_ndarray(format="bgr24"), np.uint8)
            for passer in passers:
                if number in passer.frames:
                    passer.draw(scene_bgr, number)
            yield scene_bgr


def encoded(images_bgr: Iterator[Pixels], folder: Path) -> list[Path]:
    """A file for each of the ENCODERS."""
    folder.mkdir()
    paths = [folder / f"{number}.mp4" for number in range(len(ENCODERS))]
    encode(images_bgr, FPS, dict(zip(paths, ENCODERS.values(), strict=True)))
    return paths


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--passers", type=int, default=12)
    arguments.add_argument("--seed", type=int, default=1)
    options = arguments.parse_args()
    lobby, rng = options.data / "lobby", random.Random(options.seed)
    photos = rng.sample(sorted((lobby / "people").iterdir()), options.passers)
    passers = [Passer.random(photo, place, rng) for place, photo in enumerate(photos)]
    print(hardware())
    with rig() as ours:
        (people := ours.folder / "people").mkdir()
        for photo in photos:
            (people / photo.name).write_bytes(photo.read_bytes())
        ours.enrol(people)
        empty = looped(lobby / "idle.mp4", ours.folder / "empty.mp4", options.passers)
        idle = encoded(film(empty, [], IDLE_S), ours.folder / "idle")
        busy = encoded(film(empty, passers, len(passers) * HEADWAY_S), ours.folder / "busy")
        for name, idle_path, busy_path in zip(ENCODERS, idle, busy, strict=True):
            minute = looped(idle_path, ours.folder / "minute.mp4", 60 // IDLE_S)
            floor_s, _ = timed(partial(decode_floor, minute))
            print(name)
            for rest in (False, True):
                scan_s, _ = timed(partial(ours.scan, minute, rest=rest))
                events = ours.scan(busy_path, liveness=False, rest=rest)
                named = {event["person_id"] for event in events} & {each.stem for each in photos}
                print(
                    f"  {'resting' if rest else 'awake'}: an empty minute takes "
                    f"{scan_s / floor_s:.2f} x the floor; named {len(named)} of {len(photos)}"
                )


if __name__ == "__main__":
    main()
