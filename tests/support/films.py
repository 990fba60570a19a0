"""Footage for tests, drawn from the ORL photos."""

import math
from dataclasses import replace
from itertools import count, cycle, islice

from doorpost.demo.footage import FPS, Figure, hallway, orl_photo, procession

ENROLLED = (1, 2, 3, 4)
STRANGERS = (31, 32)
PASSING_PHOTO = 5
SWAY = 0.015


def passing(*subjects):
    """Frames in which these subjects walk past, one after another."""
    return procession([orl_photo(subject, PASSING_PHOTO) for subject in subjects])


def standing(subject, seconds, centre_xy=(320, 200), head_px=110):
    """Frames in which the subject stands still, swaying by a pixel or two as people do."""
    figure = Figure(orl_photo(subject, PASSING_PHOTO), centre_xy, head_px)
    return list(islice(cycle(swaying(figure)), round(seconds * FPS)))


def swaying(*figures):
    """One round of sway. It has seven frames, so that no sampling rate shows only one of them."""
    turns = [2 * math.tau * step / 7 for step in range(7)]
    return [hallway([_leaning(figure, turn) for figure in figures]) for turn in turns]


def _leaning(figure, turn):
    (x, y), reach_px = figure.centre_xy, SWAY * figure.head_px
    return replace(figure, centre_xy=(x + reach_px * math.cos(turn), y + reach_px * math.sin(turn)))


def empty(seconds):
    return [hallway()] * round(seconds * FPS)


class Stage:
    """Endless footage for a simulated camera. Every client sees what was set last."""

    def __init__(self):
        self.clear()

    def show(self, subject):
        self.put_up(Figure(orl_photo(subject, PASSING_PHOTO), (320, 200), 110))

    def put_up(self, *figures):
        self._images = swaying(*figures)

    def clear(self):
        self._images = [hallway()]

    def __call__(self):
        for number in count():
            images = self._images
            yield images[number % len(images)]
