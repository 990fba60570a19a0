"""Whatever form a recording has, each of its frames gets the right time."""

import re
from fractions import Fraction
from io import BytesIO
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from common.errors import UsageError
from doorpost.actions.scanning import check_rate
from stream.address import Address
from stream.cameras import Camera
from stream.capture import cures
from stream.capture.errors import SourceError
from stream.capture.source import Source
from stream.capture.survey import Survey
from stream.scenes import BUILT_IN
from tests.support.exports import B_FRAMES, FRAMES, GOP, RATE, dahua, encoded, hikvision

EVENLY_S = np.arange(FRAMES) / RATE


@pytest.fixture
def opened(tmp_path):
    def opened(data, name="export.bin", **options):
        (tmp_path / name).write_bytes(data)
        address = Address.parse(str(tmp_path / name))
        return Source(Camera("front", address, BUILT_IN["attendance"]), **options)

    return opened


def positions(source):
    with source:
        found_s = [position_s for position_s, _ in source.timed_frames()]
    assert source.damaged_packets == 0
    return pytest.approx(found_s, abs=0.002)


def with_stray_stamp(options, byte):
    """A transport stream in which one high bit of one timestamp has flipped."""
    data = bytearray(encoded("mpegts", options=options))
    data[[each.start() for each in re.finditer(b"\0\0\1\xe0", data)][15] + byte] ^= 0x04
    return data


EXPORTS = {
    "raw.h264": lambda: encoded("h264"),
    "raw with B-frames.h264": lambda: encoded("h264", options=B_FRAMES),
    "raw H.265 called.264": lambda: encoded("hevc", "libx265"),
    "after a maker's header.264": lambda: b"HXVS".ljust(512, b"\7") + encoded("h264"),
    "dahua.dav": dahua,
    "hikvision.mp4": lambda: hikvision("libx264"),
    "hikvision H.265.mp4": lambda: hikvision("libx265"),
    "B-frames.avi": lambda: encoded("avi", options=B_FRAMES),
    "B-frames.mkv": lambda: encoded("matroska", options=B_FRAMES),
    "B-frames.mp4": lambda: encoded("mp4", options=B_FRAMES),
    "B-frames.flv": lambda: encoded("flv", options=B_FRAMES),
    "windows.asf": lambda: encoded("asf", "wmv2"),
    "mjpeg.avi": lambda: encoded("avi", "mjpeg", pixels="yuvj422p"),
    "10 bits.mkv": lambda: encoded("matroska", pixels="yuv422p10le"),
    "wrapping.ts": lambda: encoded("mpegts", stamp=lambda number: number + 2**33 // 9000 - 20),
    "stray stamp.ts": lambda: with_stray_stamp({"bf": "0"}, 9),
    "stray time of showing.ts": lambda: with_stray_stamp(B_FRAMES, 9),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_frame_of_an_export_has_its_time(opened, name):
    assert positions(opened(EXPORTS[name](), name)) == EVENLY_S


@pytest.mark.parametrize("form", ["mpegts", "avi", "flv", "mp4"])
def test_a_time_that_was_not_recorded_stays_a_gap(opened, form):
    data = encoded(form, stamp=lambda number: number + 60 * RATE * (number >= 20))
    assert positions(opened(data)) == EVENLY_S + 60 * (EVENLY_S >= 2)


def test_packets_and_frames_go_on_where_the_clock_starts_again(opened):
    data = encoded("mpegts", options=B_FRAMES) * 2
    assert positions(opened(data)) == np.arange(2 * FRAMES) / RATE
    with opened(data) as source:
        assert all(a < b for (a, _), (b, _) in pairwise(source.timed_packets()))


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_data_that_a_transport_stream_has_lost_is_damage_even_if_nothing_is_decoded(opened, codec):
    data = encoded("mpegts", codec)
    with av.open(BytesIO(data)) as container:
        starts = [packet.pos for packet in container.demux(video=0)]
    with opened(data[: starts[GOP + 3]] + data[starts[GOP + 6] :]) as source:
        list(source.packets())
    assert source.damaged_packets == 1


@pytest.mark.parametrize(("form", "codec"), [("h264", "libx264"), ("mpegts", "libx265")])
def test_a_start_between_keyframes_is_no_damage_and_moves_no_time(opened, form, codec):
    assert positions(opened(encoded(form, codec, first=3))) == EVENLY_S[GOP:] - 0.3


def test_a_frame_has_its_time_though_earlier_packets_were_never_decoded(opened):
    with opened(encoded("h264")) as source:
        packets = [packet for _, packet in source.timed_packets()]
        [av_frame] = source.decode(packets[2 * GOP])
        assert source.position_of(av_frame) == pytest.approx(2 * GOP / RATE)


@pytest.mark.parametrize("form", ["mjpeg", "mpjpeg", "hevc"])
def test_a_file_without_a_rate_takes_the_one_that_is_given(opened, form):
    if form == "hevc":
        data = encoded(form, "libx265", {"x265-params": "log-level=none:vui-timing-info=0"})
    else:
        data = encoded(form, "mjpeg", pixels="yuvj420p")
    with opened(data) as source:
        assert (source.stated_fps, source.has_timestamps) == (None, False)
    assert positions(opened(data, fps=RATE)) == EVENLY_S


def test_guessed_times_are_never_recorded_and_a_low_rate_is_named(opened):
    data = encoded("mjpeg", "mjpeg", pixels="yuvj420p")
    with opened(data) as source, pytest.raises(UsageError, match="--fps"):
        check_rate(source, is_recorded=True)
    with opened(data, fps=RATE) as source:
        assert check_rate(source, is_recorded=True) is None
    with opened(data, fps=1) as source:
        assert "only 1 a second" in check_rate(source, is_recorded=True)


def test_a_given_rate_takes_the_place_of_wrong_timestamps(opened):
    assert positions(opened(encoded("mp4", options=B_FRAMES), fps=2 * RATE)) == EVENLY_S / 2


def test_the_rate_of_a_raw_file_is_not_how_fast_it_decodes(opened):
    with opened(encoded("h264")) as source:
        list((survey := Survey(source)).frames())
    assert survey.fps == pytest.approx(RATE)
    assert not survey.is_frozen


def test_a_picture_that_never_changes_is_noticed(opened):
    jpeg = cv2.imencode(".jpg", np.eye(64, dtype=np.uint8) * 255)[1].tobytes()
    with opened(jpeg * 5, "frozen.mjpeg") as source:
        list((survey := Survey(source)).frames())
    assert survey.is_frozen


def test_an_aspect_flag_is_followed_when_it_changes(opened):
    squeezed = encoded("mpegts", options={"x264-params": "sar=2/1"})
    with opened(encoded("mpegts", options=B_FRAMES) + squeezed) as source:
        sizes = [source.to_frame(each, 0, 0).size_wh for _, each in source.timed_frames()]
    assert (sizes[0], sizes[-1]) == ((96, 64), (192, 64))


def test_a_cover_picture_is_not_taken_for_the_video(opened, tmp_path):
    with av.open(str(tmp_path / "song.mp4"), "w") as container:
        cover = container.add_stream("mjpeg", width=16, height=16, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic.value
        video = container.add_stream("libx264", RATE, width=16, height=16)
        for number, stream in [(0, cover), (0, video), (1, video)]:
            av_frame = av.VideoFrame(16, 16)
            av_frame.pts, av_frame.time_base = number, Fraction(1, RATE)
            container.mux(stream.encode(av_frame))
        container.mux([*cover.encode(), *video.encode()])
    # FFmpeg writes the cover after the tracks, and other programs write it before them.
    data = (tmp_path / "song.mp4").read_bytes()
    track, cover = data.rindex(b"trak") - 4, data.rindex(b"udta") - 4
    with opened(data[:track] + data[cover:] + data[track:cover]) as source:
        assert (source.stream.index, source.codec) == (1, "h264")


def test_a_file_that_does_not_play_gets_its_cause(opened):
    whole = encoded("mp4")
    with pytest.raises(SourceError, match="index is missing") as caught:
        opened(whole[: whole.rindex(b"moov") - 4], "cut.mp4")
    assert caught.value.cure == cures.NO_INDEX
    with pytest.raises(SourceError, match="not a video"):
        opened(b"Some notes.\n" * 500, "notes.txt")
