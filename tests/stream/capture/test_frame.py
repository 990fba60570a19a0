import av
import cv2
import pytest

from stream.capture.frame import Frame
from tests.support.films import standing


@pytest.mark.parametrize(
    "pixels", ["yuv420p", "yuvj422p", "nv12", "yuv420p10le", "yuyv422", "rgb24"]
)
def test_every_pixel_format_gives_the_same_region(pixels):
    image = standing(2, 1)[0]
    av_frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=pixels)
    region = Frame(av_frame, 0, 0).crop_bgr((200, 100, 440, 420), (240, 320))
    assert cv2.absdiff(region, image[100:420, 200:440]).mean() < 2.5
