"""Footage for tests, drawn from the ORL photos."""

from doorpost.demo.footage import FPS, Figure, hallway, orl_photo, procession

ENROLLED = (1, 2, 3, 4)
STRANGERS = (31, 32)
PASSING_PHOTO = 5


def passing(*subjects):
    """Frames in which these subjects walk past, one after another."""
    return procession([orl_photo(subject, PASSING_PHOTO) for subject in subjects])


def standing(subject, seconds, centre_xy=(320, 200), head_px=110):
    """Frames in which the subject stands still."""
    image = hallway([Figure(orl_photo(subject, PASSING_PHOTO), centre_xy, head_px)])
    return [image] * round(seconds * FPS)


def empty(seconds):
    return [hallway()] * round(seconds * FPS)


class Stage:
    """Endless footage for a simulated camera. Every client sees the image that was set last."""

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
