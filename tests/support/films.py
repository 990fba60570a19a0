"""Footage for tests, drawn from the ORL photos."""

import itertools
from fractions import Fraction

import av

from doorpost.demo.footage import FPS, Figure, hallway, orl_photo, procession

ENROLLED = (1, 2, 3, 4)
STRANGERS = (31, 32)
PASSING_PHOTO = 5


def passing(*subjects):
    return procession([orl_photo(subject, PASSING_PHOTO) for subject in subjects])


def standing(subject, seconds, centre_xy=(320, 200), head_px=110):
    image = hallway([Figure(orl_photo(subject, PASSING_PHOTO), centre_xy, head_px)])
    return [image] * round(seconds * FPS)


def empty(seconds):
    return [hallway()] * round(seconds * FPS)


def write_video(path, images, codec="libx264", rotation=None):
    images = iter(images)
    first = next(images)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, FPS)
        stream.height, stream.width = first.shape[:2]
        if codec == "libx264":
            stream.options = {"preset": "ultrafast", "crf": "20", "g": str(FPS)}
        if rotation:
            stream.set_display_rotation(rotation)
        for number, image in enumerate(itertools.chain([first], images)):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


class Stage:
    """A film for a simulated camera that shows every client whatever the test has put up."""

    def __init__(self):
        self.clear()

    def show(self, subject):
        self._image = standing(subject, 1)[0]

    def put_up(self, image):
        self._image = image

    def clear(self):
        self._image = hallway()

    def __call__(self):
        while True:
            yield self._image
