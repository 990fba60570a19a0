"""What differs between versions of PyAV and FFmpeg. `.ci/install` runs this on other versions."""

from contextlib import closing, suppress

import av
import pytest

from bench.films import write_video
from bench.mediamtx import Player, mediamtx
from doorpost.demo.footage import hallway
from doorpost.demo.rtsp import Session
from doorpost.settings import Settings
from stream.cameras import CameraSettings
from stream.capture.source import LoginRefusedError, Source, SourceError, Timeouts, _nvdec
from stream.scenes import BUILT_IN
from tests.support.cameras import basic, digest, serving
from tests.support.servers import certificate, program
from tests.support.waiting import wait_until

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning", "error::UserWarning")

FFMPEG_9_1 = (63, 16)
TLS_SCHEMES = ["rtsps", "https"]


def resolved(url, **table):
    return CameraSettings(url=str(url), **table).resolve("front", BUILT_IN["attendance"])


def gives_video(url, **table):
    with Source(resolved(url, **table), Timeouts(open_s=5)) as source:
        return next(source.timed_frames())[1].width == 640


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("own"))


@pytest.fixture(scope="module")
def another(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("another"))


@pytest.fixture(scope="module", params=TLS_SCHEMES)
def tls_url(request, own):
    with serving(request.param, key_and_chain=own) as url:
        yield url


def test_a_file_whose_tags_are_not_utf8_opens(tmp_path):
    path = write_video(tmp_path / "clip.mkv", [hallway()] * 3)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"T\xfcr\xff"))
    assert gives_video(path)


def test_a_camera_that_signs_its_own_certificate_needs_no_setting(tls_url):
    assert gives_video(tls_url)


def test_a_camera_that_redirects_to_tls_needs_no_setting(tls_url):
    scheme = tls_url.partition("s://")[0]

    class Redirecting(Session):
        def answer(self, method, headers):
            head = f"{scheme.upper()}/1.0 302 Found\r\nCSeq: {headers.get('cseq')}"
            self.wfile.write(f"{head}\r\nLocation: {tls_url}\r\n\r\n".encode())

    with serving(scheme, Redirecting) as url:
        assert gives_video(url)


def test_with_a_ca_file_only_that_certificate_will_do(tls_url, own, another):
    assert gives_video(tls_url, ca_file=own[1])
    with pytest.raises(SourceError, match="certificate is not trusted") as caught:
        gives_video(tls_url, ca_file=another[1])
    assert "ca_file" in caught.value.cure


def test_the_certificate_must_be_made_out_to_the_host_or_to_tls_name(tls_url, own):
    by_name = tls_url.replace("127.0.0.1", "localhost")
    with pytest.raises(SourceError, match="certificate is not trusted"):
        gives_video(by_name, ca_file=own[1])
    assert gives_video(by_name, ca_file=own[1], tls_name="127.0.0.1")


def test_tls_verify_trusts_the_authorities_of_this_host(tls_url, own, monkeypatch):
    with pytest.raises(SourceError, match="certificate is not trusted"):
        gives_video(tls_url, tls_verify=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(own[1]))
    assert gives_video(tls_url, tls_verify=True)


@pytest.mark.parametrize("scheme", TLS_SCHEMES)
def test_a_port_without_tls_is_not_blamed_on_power_or_network(scheme):
    class Curt(Session):
        def handle(self):
            self.request.recv(4096)
            self.wfile.write(b"RTSP/1.0 400 Bad Request\r\n\r\n")

    with serving(scheme, session=Curt) as url, pytest.raises(SourceError, match="TLS failed"):
        gives_video(url)


def test_settings_that_would_check_nothing_are_refused(own, tmp_path):
    for url, table, cause in [
        ("rtsp://cam.example", {"ca_file": own[1]}, "rtsps://"),
        ("rtsps://cam.example", {"ca_file": own[1], "tls_verify": False}, "mean nothing"),
        ("rtsps://cam.example", {"ca_file": own[0]}, "holds no certificate"),
        ("rtsps://cam.example", {"ca_file": tmp_path / "none"}, "cannot read"),
    ]:
        with pytest.raises(ValueError, match=cause):
            resolved(url, **table)


@pytest.mark.parametrize(
    "certificate_check", [{}, {"ca_file": "/own.pem", "tls_name": "a", "tls_verify": True}]
)
def test_hosts_agree_on_a_camera_with_version_0_1_whatever_they_trust(certificate_check):
    settings = Settings(cameras={"front": {"url": "rtsps://cam.example/1", **certificate_check}})
    assert settings.digests()["cameras.front"] == "499f"


@pytest.mark.parametrize("algorithms", [["SHA-256"], ["MD5", "SHA-256"], ["SHA-256", "MD5"]])
def test_a_digest_of_sha256_is_answered_or_gets_its_cure(algorithms):
    login = {"username": "viewer", "password": "p#ss"}
    with serving("rtsp", digest(*login.values(), algorithms)) as url:
        if algorithms[-1] == "MD5" or av.library_versions["libavformat"] >= FFMPEG_9_1:
            assert gives_video(url, **login)
        else:
            with pytest.raises(LoginRefusedError) as caught:
                gives_video(url, **login)
            assert "MD5" in caught.value.cure


@pytest.mark.parametrize(
    ("scheme", "check", "password"),
    [("rtsp", digest, "a" * 120), ("rtsp", digest, "#" * 40), ("http", basic, "a" * 1016)],
    ids=["letters", "signs", "http"],
)
def test_the_longest_login_arrives_whole_and_a_longer_one_is_never_sent(scheme, check, password):
    with serving(scheme, check("viewer", password)) as url:
        assert gives_video(url, username="viewer", password=password)
        with pytest.raises(ValueError, match=r"too long.* (127|1023) characters") as caught:
            resolved(url, username="viewer", password=password + "a")
    assert password not in str(caught.value)


def test_a_colon_may_stand_in_a_password_and_not_in_a_username():
    with serving("rtsp", digest("viewer", "a:b+c %41é")) as url:
        assert gives_video(url, username="viewer", password="a:b+c %41é")
        with pytest.raises(ValueError, match="colon"):
            resolved(url, username="viewer:a", password="b")


def test_mediamtx_takes_the_longest_login(tmp_path):
    def is_up():
        with suppress(SourceError):  # until the player has begun
            return gives_video(f"{url}/door", username="viewer", password="#" * 40)

    program("mediamtx")
    clip = write_video(tmp_path / "clip.mp4", [hallway()] * 3)
    with mediamtx(("viewer", "#" * 40)) as url, closing(Player(clip, f"{url}/door")):
        wait_until(is_up)


def test_nvdec_leaves_the_primary_context_to_onnx_runtime():
    assert _nvdec(0).options["primary_ctx"] == "0"
