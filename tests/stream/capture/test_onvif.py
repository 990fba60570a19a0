import gzip
from pathlib import Path

import pytest

from bench.mediamtx import free_port
from stream.address import Address
from stream.capture import onvif
from stream.capture.errors import LoginRefusedError, SourceError
from stream.capture.makes import MAKES, usual_substream
from stream.capture.onvif import Stream, TypedHost, find_device, list_streams
from stream.capture.soap import MAX_REPLY_BYTES
from tests.support.onvif import Exchange, onvif_device

LOGIN = "view<er>", "p&ss wörd"
MAIN = {"Main": "rtsp://127.0.0.1:8554/main?channel=1&subtype=0"}


def streams_of(device, login=LOGIN):
    return list_streams(find_device(TypedHost.parse(device.address)), *login)


@pytest.mark.parametrize("by_http", [False, True], ids=["token", "digest"])
def test_only_the_right_login_gets_the_streams_although_the_clock_is_wrong(by_http):
    with onvif_device(LOGIN, MAIN, by_http) as device:
        assert streams_of(device) == [Stream("Main, 640 by 480", MAIN["Main"])]
        for login in [(LOGIN[0], "typo"), ("", "")]:
            device.calls.clear()
            with pytest.raises(LoginRefusedError):
                streams_of(device, login)
            assert "GetProfiles" not in device.calls


def test_another_host_that_a_reply_names_is_neither_asked_nor_offered():
    streams = {"Main": "rtsp://admin:hunter2@localhost:8554/main"}
    with onvif_device(LOGIN, {}) as other, onvif_device(LOGIN, streams) as device:
        device.media_origin = f"http://{other.address}"
        assert [each.url for each in streams_of(device)] == ["rtsp://127.0.0.1:8554/main"]
        assert other.calls == []


def test_unfit_streams_are_left_out():
    unfit = {"File": "file:///clip.mp4", "Empty": None, "Bad port": "rtsp://127.0.0.1:x/"}
    unfit |= {"Telling": "rtsp://127.0.0.1/user=admin_password=hunter2_channel=1"}
    with onvif_device(LOGIN, unfit | MAIN) as device:
        assert [each.url for each in streams_of(device)] == [MAIN["Main"]]
    with onvif_device(LOGIN, unfit) as device, pytest.raises(SourceError, match="cannot be read"):
        streams_of(device)


def altering(change):
    """A device whose list of profiles is sent by `change(exchange, send, body)`."""

    class Altered(Exchange):
        def reply(self, status, body, headers=None):
            if "GetProfilesResponse" in body:
                return change(self, super().reply, body)
            return super().reply(status, body, headers)

    return Altered


def test_a_redirect_is_not_followed():
    with onvif_device(LOGIN, MAIN) as other:
        location = {"Location": f"http://{other.address}/onvif/Media"}
        exchange = altering(lambda _, send, body: send(307, "", location))
        with onvif_device(LOGIN, MAIN, exchange=exchange) as device, pytest.raises(SourceError):
            streams_of(device)
        assert other.calls == []


@pytest.mark.parametrize(
    "change",
    [
        lambda _, send, body: send(200, body + " " * MAX_REPLY_BYTES),
        lambda _, send, body: send(200, gzip.compress(body.encode()), {"Content-Encoding": "gzip"}),
        lambda _, send, body: send(200, "<html>secret-of-the-reply"),
        lambda _, send, body: send(200, '<?xml version="1.0" encoding="secret"?><a/>'),
        lambda exchange, send, body: exchange.rfile.read(),
    ],
    ids=["too large", "packed", "no xml", "no encoding", "mute"],
)
def test_a_bad_reply_fails_and_shows_nothing_of_itself(change, monkeypatch, request):
    if "mute" in request.node.name:
        monkeypatch.setattr(onvif, "LISTING_S", 0.3)
    with (
        onvif_device(LOGIN, MAIN, exchange=altering(change)) as device,
        pytest.raises(SourceError, match=r"^its list of streams cannot be read$"),
    ):
        streams_of(device)


def test_without_a_port_the_usual_ones_are_asked_with_no_login(monkeypatch):
    with onvif_device(LOGIN, MAIN) as device:
        monkeypatch.setattr(onvif, "USUAL_PORTS", (free_port(), device.server_port))
        assert find_device(TypedHost("127.0.0.1")).origin == f"http://{device.address}"
        assert device.calls == ["GetSystemDateAndTime"]


@pytest.mark.parametrize(
    ("typed", "first_origin"),
    [
        (" Cam.example ", "http://cam.example:80"),
        ("192.0.2.7:8000", "http://192.0.2.7:8000"),
        ("192.0.2.7:443", "https://192.0.2.7:443"),
        ("HTTPS://192.0.2.7/", "https://192.0.2.7:443"),
        ("2001:db8::7", "http://[2001:db8::7]:80"),
        ("[2001:db8::7]:81", "http://[2001:db8::7]:81"),
    ],
)
def test_a_host_is_read_as_people_type_it(typed, first_origin):
    assert TypedHost.parse(typed).origins[0] == first_origin


@pytest.mark.parametrize(
    "typed",
    ["", "192.0.2.0/24", "192.0.2.700", "a b", "a:0", "a:70000", "a:b@c", "ftp://a", "a..b", "[:]"],
)
def test_anything_but_one_host_is_refused(typed):
    with pytest.raises(ValueError, match="such as"):
        TypedHost.parse(typed)


def test_the_manual_lists_the_makes_that_the_console_offers():
    lines = (Path(__file__).parents[3] / "docs/cameras.md").read_text().splitlines()
    rows = [line for line in lines if line.startswith("| ") and "://HOST" in line]
    assert [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in rows] == [
        [make.name, make.url("HOST"), make.note] for make in MAKES
    ]


def test_a_substream_is_the_smallest_usable_one_of_the_same_channel():
    pictures = {
        "main": ("first", 1920, 1080),
        "middle": ("first", 1280, 720),
        "small": ("first", 640, 360),
        "tiny": ("first", 176, 144),
        "other-port": ("first", 352, 288),
        "other-channel": ("second", 352, 288),
        "unsaid": ("", 1920, 1080),
        "unsaid-small": ("", 640, 360),
    }
    urls = {name: f"rtsp://127.0.0.1:8554/{name}" for name in pictures}
    with onvif_device(LOGIN, urls | {"other-port": "rtsp://127.0.0.1:8555/"}) as device:
        device.pictures = pictures
        found = {each.url: each.substream for each in streams_of(device) if each.substream}
    assert found == {urls["main"]: urls["small"], urls["middle"]: urls["small"]}


@pytest.mark.parametrize(
    ("main", "small"),
    [
        ("/Streaming/Channels/1201", "/Streaming/Channels/1202"),
        ("/cam/realmonitor?channel=2&subtype=0", "/cam/realmonitor?channel=2&subtype=1"),
        ("/h264Preview_03_main", "/h264Preview_03_sub"),
        ("/stream1", "/stream2"),
        ("/unicast/c4/s0/live", "/unicast/c4/s1/live"),
        ("/Streaming/Channels/102", None),
        ("/stream1?password=hunter2", None),
    ],
)
def test_a_makes_substream_keeps_the_channel_and_no_secret(main, small):
    address = Address.parse(f"rtsp://ann:hunter2@door:8554{main}")
    assert usual_substream(address) == (small and f"rtsp://door:8554{small}")
