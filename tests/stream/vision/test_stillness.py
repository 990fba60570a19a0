"""A portrait is unchanged whatever happens around it, and a person who sways is not."""

import av
import cv2
import numpy as np
import pytest

from doorpost.demo.footage import Figure, hallway, orl_photo
from stream.capture.frame import Frame
from stream.vision.stillness import Snapshot

BOX_XYXY = np.array([80, 160, 160, 260], np.float32)
random = np.random.default_rng(0)


def scene(x=120, head_px=100):
    return hallway([Figure(orl_photo(2, 1), (x, 200), head_px)])


def filmed(image):
    noisy = cv2.add(image, random.integers(0, 12, image.shape, np.uint8))
    return Frame(av.VideoFrame.from_ndarray(noisy, "bgr24"), 0, 0)


def shaken(image):
    return cv2.warpAffine(image, np.array([[1, 0, 2.5], [0, 1, -2]]), (640, 480), borderMode=1)


CHANGES = {
    "noise": (scene(), True),
    "dimmed": (scene() // 2, True),
    "partly covered": (cv2.rectangle(scene(), (0, 0), (105, 480), (40, 40, 40), -1), True),
    "the camera shakes": (shaken(scene()), True),
    "sways by a pixel": (scene(x=121.2), False),
    "comes nearer": (scene(head_px=108), False),
    "gone": (hallway(), False),
    "someone else": (hallway([Figure(orl_photo(9, 1), (120, 200), 100)]), False),
}


@pytest.mark.parametrize(("image", "is_unchanged"), CHANGES.values(), ids=CHANGES)
def test_only_the_face_s_own_movement_is_a_change(image, is_unchanged):
    assert Snapshot.of(filmed(scene()), BOX_XYXY).is_unchanged(filmed(image)) is is_unchanged
