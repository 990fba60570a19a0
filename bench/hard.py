"""Accuracy under harder conditions: a crowded gallery, small photos, night, covered faces."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from bench.clips import Truth
from bench.rig import parser, rig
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


def refilmed(source: Path, target: Path, change: Callable[[Pixels, float], Pixels]) -> Path:
    with av.open(str(source)) as before, av.open(str(target), "w") as after:
        original = before.streams.video[0]
        rate = original.average_rate or Fraction(25)
        stream = after.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "23"})
        encoder, decoder = stream.codec_context, original.codec_context
        encoder.width, encoder.height = decoder.width, decoder.height
        for av_frame in before.decode(original):
            image = change(av_frame.to_ndarray(format="bgr24"), av_frame.time)
            after.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        after.mux(stream.encode(None))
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


def main() -> None:
    data = parser(__doc__).parse_args().data
    door, lobby = data / "door", data / "lobby"
    video, truth = lobby / "lobby.mp4", Truth(lobby / "truth.csv")
    with rig() as ours:
        for others in ([], [lobby / "people"]):
            for half in ("people", "strangers"):
                gallery = ours.enrol(door / half, *others)
                score = Truth(door / "truth.csv").score(ours.scan(door / "door.mp4"), gallery)
                print(f"door, {half}/, {len(gallery)} enrolled: {score}", flush=True)

        gallery = ours.enrol(lobby / "people")
        for name, change in (("at night", at_night), ("lower faces covered", masking(truth))):
            events = ours.scan(refilmed(video, ours.folder / "changed.mp4", change))
            print(f"lobby, {name}: {truth.score(events, gallery)}", flush=True)

        ours.enrol()
        ours.enrol(small_photos(lobby / "people", ours.folder / "small"))
        taken = ours.host.gallery.count_people()
        print(f"lobby, {taken} small photos taken: {truth.score(ours.scan(video), gallery)}")


if __name__ == "__main__":
    main()
