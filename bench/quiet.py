"""Whether resting misses anyone: brief passers in the noisy empty lobby, in several encodings."""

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


def film(empty: Path, passers: list[Passer]) -> Iterator[Pixels]:
    with av.open(str(empty)) as container:
        av_frames = islice(container.decode(video=0), len(passers) * HEADWAY_S * FPS)
        for number, av_frame in enumerate(av_frames):
            scene_bgr = np.asarray(av_frame.to_ndarray(format="bgr24"), np.uint8)
            for passer in passers:
                if number in passer.frames:
                    passer.draw(scene_bgr, number)
            yield scene_bgr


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
        paths = {name: ours.folder / f"{number}.mkv" for number, name in enumerate(ENCODERS)}
        encode(film(empty, passers), FPS, {paths[name]: ENCODERS[name] for name in ENCODERS})
        for name, path in paths.items():
            floor_s, _ = timed(partial(decode_floor, path))
            print(f"{name}: floor {floor_s:.1f} s")
            for rest in (False, True):
                scan_s, events = timed(partial(ours.scan, path, liveness=False, rest=rest))
                named = {event["person_id"] for event in events} & {each.stem for each in photos}
                print(
                    f"  {'resting' if rest else 'awake'}: named {len(named)} of {len(photos)}, "
                    f"{scan_s / floor_s:.2f} x the floor"
                )


if __name__ == "__main__":
    main()
