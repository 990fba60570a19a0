import av
import cv2
import numpy as np
import pytest

from bench.pictures import grey, grey_in_a_colour_scene
from doorpost.demo.footage import hallway
from stream.capture.frame import Frame
from stream.vision.colour import MEMORY_S, ColourMode

ROOM = cv2.resize(np.random.default_rng(0).integers(60, 200, (12, 16, 3), np.uint8), (640, 480))
NIGHT = grey(ROOM, 0)


def is_colour(*timed_images, pixels="yuv420p"):
    mode = ColourMode()
    for time_s, image in timed_images:
        av_frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=pixels)
        mode.update(Frame(av_frame, time_s, time_s))
    return mode.is_colour


PICTURES = {
    "a pale hallway": (hallway(), True),
    "a large grey print in a room": (grey_in_a_colour_scene(ROOM.copy(), 0), True),
    "infrared": (NIGHT, False),
    "infrared with a tint": (cv2.add(NIGHT, (20, 0, 20, 0)), False),
    "infrared with a violet cast": (cv2.multiply(NIGHT, (1.3, 0.8, 1.2, 0)), False),
    "infrared with a logo": (cv2.rectangle(NIGHT.copy(), (0, 0), (90, 25), (0, 0, 255), -1), False),
}


@pytest.mark.parametrize("pixels", ["yuv420p", "nv12", "bgr24"])
@pytest.mark.parametrize(("image", "expected"), PICTURES.values(), ids=PICTURES)
def test_the_whole_frame_decides(image, expected, pixels):
    assert is_colour((0, image), pixels=pixels) is expected


def test_covering_the_lens_for_a_moment_does_not_switch_the_check_off():
    assert is_colour((0, ROOM), (MEMORY_S - 1, NIGHT))
    assert not is_colour((0, ROOM), (MEMORY_S + 1, NIGHT))
    assert is_colour((0, NIGHT), (0.1, ROOM))
