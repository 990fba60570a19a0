"""Accuracy under harder conditions: a crowded gallery, small photos, night, covered faces."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from bench.clips import Truth
from bench.films import refilmed
from bench.rig import Rig, parser, rig
from engine.arrays import Pixels
from engine.photos.reading import read_photo

SMALL_PHOTO_PX = 100
"""An LFW photo of this size has a face about 38 pixels wide."""

MASK_BGR = (225, 200, 160)
random = np.random.default_rng(0)


def small_photos(source: Path, target: Path) -> Path:
    target.mkdir()
    for path in source.iterdir():
        photo = read_photo(path)
        small = photo.crop_bgr((0, 0, *photo.size_wh), (SMALL_PHOTO_PX, SMALL_PHOTO_PX))
        cv2.imwrite(str(target / f"{path.stem}.jpg"), small, [cv2.IMWRITE_JPEG_QUALITY, 75])
    return target


def at_night(image_bgr: Pixels, time_s: float) -> Pixels:
    """Grey, at 60% of the brightness, with sensor noise."""
    grey = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY)
    noisy = cv2.addWeighted(grey, 0.6, random.integers(0, 12, grey.shape, np.uint8), 1, 0)
    return cv2.cvtColor(noisy, cv2.COLOR_GRAY2BGR)


def masking(truth: Truth) -> Callable[[Pixels, float], Pixels]:
    def masked(image_bgr: Pixels, time_s: float) -> Pixels:
        for x, y, w, h in truth.boxes_at(time_s):
            centre, axes = (x + w / 2, y + 0.78 * h), (0.95 * w, 0.5 * h)
            cv2.ellipse(image_bgr, (centre, axes, 0), MASK_BGR, cv2.FILLED)
        return image_bgr

    return masked


def run(ours: Rig, data: Path) -> None:
    door, lobby = data / "door", data / "lobby"
    video, truth = lobby / "lobby.mp4", Truth(lobby / "truth.csv")
    for others in ([], [lobby / "people"]):
        for half in ("people", "strangers"):
            gallery = ours.enrol(door / half, *others)
            score = Truth(door / "truth.csv").score(ours.scan(door / "door.mp4"), gallery)
            print(f"door, {half}/, {len(gallery)} enrolled: {score}", flush=True)

    gallery = ours.enrol(lobby / "people")
    print(f"lobby: {truth.score(ours.scan(video, liveness=False), gallery)}", flush=True)
    for name, change in (("at night", at_night), ("lower faces covered", masking(truth))):
        events = ours.scan(refilmed(video, ours.folder / "changed.mp4", change), liveness=False)
        print(f"lobby, {name}: {truth.score(events, gallery)}", flush=True)

    ours.enrol()
    ours.enrol(small_photos(lobby / "people", ours.folder / "small"))
    taken, events = ours.host.gallery.count_people(), ours.scan(video, liveness=False)
    print(f"lobby, {taken} small photos taken: {truth.score(events, gallery)}")


def main() -> None:
    data = parser(__doc__).parse_args().data
    with rig() as ours:
        run(ours, data)


if __name__ == "__main__":
    main()
