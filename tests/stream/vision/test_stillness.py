"""A portrait is unchanged whatever happens around it, and a person who sways is not."""

import av
import cv2
import numpy as np
import pytest

from doorpost.demo.footage import Figure, hallway, orl_photo
from stream.capture.frame import Frame
from stream.vision.stillness import Change, Snapshot, Stillness
from stream.vision.tracking import Track

BOX_XYXY = np.array([80, 160, 160, 260], np.float32)
random = np.random.default_rng(0)


def scene(x=120, head_px=100):
    return hallway([Figure(orl_photo(2, 1), (x, 200), head_px)])


def filmed(image):
    noisy = cv2.add(image, random.integers(0, 12, image.shape, np.uint8))
    return Frame(av.VideoFrame.from_ndarray(noisy, "bgr24"), 0, 0)


def shaken(image):
    return cv2.warpAffine(image, np.array([[1, 0, 2.5], [0, 1, -2]]), (640, 480), borderMode=1)


def covered(*corners_xy):
    return cv2.rectangle(scene(), *corners_xy, (40, 40, 40), cv2.FILLED)


CHANGES = {
    "noise": (scene(), Change.NONE),
    "dimmed": (scene() // 2, Change.NONE),
    "one side covered": (covered((0, 0), (112, 480)), Change.NONE),
    "the lower half covered": (covered((0, 215), (640, 480)), Change.NONE),
    "the camera shakes": (shaken(scene()), Change.NONE),
    "sways by a pixel": (scene(x=121.2), Change.MOVED),
    "comes nearer": (scene(head_px=108), Change.MOVED),
    "all covered": (covered((0, 0), (200, 480)), Change.UNCLEAR),
}


@pytest.mark.parametrize(("image", "change"), CHANGES.values(), ids=CHANGES)
def test_only_the_face_s_own_movement_counts(image, change):
    assert Snapshot.of(filmed(scene()), BOX_XYXY).change(filmed(image)) is change


def test_a_known_picture_is_passed_over_while_covered_and_forgotten_once_it_moves():
    stillness, track = Stillness(), Track(1, BOX_XYXY, 0)
    stillness.look(filmed(scene()), track)
    stillness.take_for_picture(track)
    in_front = np.array([60, 130, 190, 290], np.float32)
    images = [scene(), covered((0, 0), (200, 480)), scene(x=123), scene()]
    boxes = np.stack([BOX_XYXY, in_front])
    assert [len(stillness.without_pictures(filmed(each), boxes)) for each in images] == [1, 1, 2, 2]
