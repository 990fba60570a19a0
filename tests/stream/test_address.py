import pytest

from stream.address import Address

TARGET = "rtsp://admin:p%40s%23s%2Fw%3F@cam.example:554/live?ch=1"


@pytest.mark.parametrize(
    "arguments",
    [
        (TARGET,),
        (" RTSP://admin:p@s#s/w?@cam.example:554/live?ch=1\n",),
        ("rtsp://cam.example:554/live?ch=1", "admin", "p@s#s/w?"),
        ("rtsp://admin@cam.example:554/live?ch=1", None, "p@s#s/w?"),
    ],
)
def test_a_password_reaches_ffmpeg_encoded_and_shows_nowhere(arguments):
    address = Address.parse(*arguments)
    assert address.target == TARGET
    assert repr(address) == "Address(kind='rtsp', label='rtsp://cam.example:554')"


def test_a_password_in_the_path_does_not_show():
    address = Address.parse("rtsp://cam.example/user=a&password=top@secret&channel=1")
    assert (address.label, address.credentials) == ("rtsp://cam.example", "top@secret")
    assert address.device == Address.parse("rtsp://CAM.example:554/").device


@pytest.mark.parametrize(
    "url",
    [
        "admin:secret@cam.example/live",
        "ftp://a:secret@cam.example",
        "rtsp://a:secret@:x/",
        "http://cam.example:81/video?pwd=top@secret",
        "rtsp://a:b@cam.example/pwd=top@secret",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(ValueError, match="URL") as caught:
        Address.parse(url)
    assert "secret" not in str(caught.value)


def test_webcams_and_files():
    assert Address.parse("/dev/video2").target == Address.parse("webcam:2").target == "2"
    assert Address.parse("concat:a.mp4").target == "file:concat:a.mp4"
