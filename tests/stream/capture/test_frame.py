import av
import cv2
import pytest

from stream.capture.frame import Frame
from stream.capture.shapes import stretch_of
from tests.support.films import standing


@pytest.mark.parametrize(
    "pixels", ["yuv420p", "yuvj422p", "nv12", "yuv420p10le", "yuyv422", "rgb24"]
)
def test_every_pixel_format_gives_the_same_region(pixels):
    image = standing(2, 1)[0]
    av_frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=pixels)
    region = Frame(av_frame, 0, 0).crop_bgr((200, 100, 440, 420), (240, 320))
    assert cv2.absdiff(region, image[100:420, 200:440]).mean() < 2.5


def decoded(image_bgr, **options):
    """The image after a trip through H.264."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = image_bgr.shape[:2]
    encoder.pix_fmt, encoder.options = "yuv420p", {"preset": "ultrafast", "crf": "10", **options}
    [packet] = encoder.encode(av.VideoFrame.from_ndarray(image_bgr, "bgr24")) + encoder.encode()
    decoder = av.CodecContext.create("h264", "r")
    return (decoder.decode(packet) + decoder.decode())[0]


@pytest.mark.parametrize(
    ("size_wh", "options"), [((704, 576), {}), ((960, 720), {"x264-params": "tff=1"})]
)
def test_an_interlaced_walker_loses_the_comb(size_wh, options):
    first, second = (cv2.resize(standing(2, 1, (x, 200))[0], size_wh) for x in (320, 332))
    woven = first.copy()
    woven[1::2] = second[1::2]
    seen = Frame(decoded(woven, **options), 0, 0).crop_bgr((0, 0, *size_wh), size_wh)
    moved = cv2.absdiff(woven, first) > 30
    assert cv2.absdiff(seen, first)[moved].mean() < 8


def test_plain_video_of_an_analogue_height_keeps_every_line():
    image = standing(2, 1)[0]
    av_frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p")
    shorter = av.VideoFrame.from_ndarray(image[:400], "bgr24").reformat(format="yuv420p")
    crops = [
        Frame(each, 0, 0).crop_bgr((0, 0, 640, 360), (640, 360)) for each in (av_frame, shorter)
    ]
    assert (crops[0] == crops[1]).all()


@pytest.mark.parametrize(
    ("sent_wh", "aspect", "flagged", "seen_wh"),
    [
        ((960, 1080), None, None, (1920, 1080)),
        ((960, 1080), None, 1, (1920, 1080)),
        ((960, 1080), 8 / 9, None, (960, 1080)),
        ((704, 288), None, None, (704, 528)),
        ((400, 600), None, 2, (800, 600)),
        ((1080, 1920), None, None, (1080, 1920)),
    ],
)
def test_a_squeezed_side_grows_back(sent_wh, aspect, flagged, seen_wh):
    av_frame = av.VideoFrame(*sent_wh)
    assert Frame(av_frame, 0, 0, stretch=stretch_of(av_frame, aspect, flagged)).size_wh == seen_wh
