"""What differs between versions of PyAV and FFmpeg. `.ci/install` runs this on other versions."""

from contextlib import closing, suppress

import av
import pytest

from bench.films import write_video
from bench.mediamtx import Player, free_port, mediamtx
from doorpost.demo.footage import hallway
from doorpost.demo.rtsp import Session, SimulatedCamera
from doorpost.settings import Settings
from stream.cameras import CameraSettings
from stream.capture import cures
from stream.capture.errors import LoginRefusedError, SourceError
from stream.capture.source import Source, Timeouts, _nvdec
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
    assert caught.value.cure == cures.CERTIFICATE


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


def failure_of(url, **table):
    with pytest.raises(SourceError) as caught:
        gives_video(url, **table)
    return caught.value


def answering(status, header="Server: secret-of-the-reply", body=b""):
    class Answering(Session):
        def answer(self, method, headers):
            protocol = "HTTP" if method == "GET" else "RTSP"
            head = f"{protocol}/1.0 {status} secret-of-the-reply\r\nCSeq: {headers.get('cseq')}"
            self.wfile.write(f"{head}\r\nContent-Length: {len(body)}\r\n{header}\r\n\r\n".encode())
            self.wfile.write(body)

    return Answering


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize(
    ("status", "cure"),
    [
        (401, cures.LOGIN),
        (404, cures.WRONG_PATH),
        (453, cures.TURNED_DOWN),
        (503, cures.TURNED_DOWN),
    ],
    ids=["401", "404", "453", "503"],
)
def test_each_refusal_has_its_cure_and_shows_nothing_of_the_reply(scheme, status, cure):
    with serving(scheme, answering(status, body=b"secret-of-the-reply")) as url:
        failure = failure_of(url)
    assert failure.cure == cure
    assert "secret" not in str(failure)


def test_a_closed_port_a_mute_one_and_a_web_page_are_told_apart():
    class Mute(Session):
        def handle(self):
            self.server.closed.wait()

    assert failure_of(f"rtsp://127.0.0.1:{free_port()}/").cure == cures.PORT_CLOSED
    with serving("http", answering(200, body=b"<html>Sign in</html>")) as url:
        assert failure_of(url).cure == cures.NOT_A_STREAM
    with serving("rtsp", Mute) as url, pytest.raises(SourceError) as caught:
        Source(resolved(url), Timeouts(open_s=0.3))
    assert caught.value.cure == cures.MUTE


def test_a_stream_that_stops_is_not_blamed_on_its_address():
    camera = SimulatedCamera(lambda: [hallway()] * 20, 100)
    with closing(camera), Source(resolved(camera.url)) as source:
        assert list(source.timed_frames())
        assert source.ended().cure == cures.STOPPED


def test_a_page_of_text_is_not_drawn_as_video():
    with serving("http", answering(200, body=b"\x1b[1mA private note.\r\n" * 500)) as url:
        assert failure_of(f"{url}.txt").cure == cures.NOT_A_STREAM


def hls(target):
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"


def dash(target):
    return f"""<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" type="static"
        profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" mediaPresentationDuration="PT1S">
        <Period><AdaptationSet mimeType="video/mp4"><Representation id="1" bandwidth="1">
        <BaseURL>{target}</BaseURL></Representation></AdaptationSet></Period></MPD>"""


LEADS = {
    "redirect": ("", lambda target: answering(302, f"Location: {target}")),
    "hls": (".m3u8", lambda target: answering(200, body=hls(target).encode())),
    "dash": (".mpd", lambda target: answering(200, body=dash(target).encode())),
    "concat": ("", lambda to: answering(200, body=f"ffconcat version 1.0\nfile {to}\n".encode())),
}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.ts", [hallway()] * 10)


@pytest.mark.parametrize("lead", LEADS)
@pytest.mark.parametrize("form", ["file:{}", "file://{}", "crypto+file:{}", "concat:{}"])
def test_no_reply_leads_to_a_file(clip, lead, form):
    assert gives_video(clip)
    suffix, session = LEADS[lead]
    with serving("http", session(form.format(clip))) as url:
        assert str(clip) not in str(failure_of(url + suffix))


def test_an_rtsp_redirect_leads_to_no_file(clip):
    with serving("rtsp", answering(302, f"Location: file:{clip}")) as url:
        failure_of(url)


@pytest.mark.parametrize("lead", ["redirect", "hls"])
def test_a_reply_may_lead_to_video_over_http(clip, lead):
    suffix, session = LEADS[lead]
    with (
        serving("http", answering(200, body=clip.read_bytes())) as video,
        serving("http", session(f"{video}.ts")) as url,
    ):
        assert gives_video(url + suffix)


def refusals_of(url):
    """Such a reply gives no video anyway, so only FFmpeg's log shows that it was not followed."""
    av.logging.set_level(av.logging.ERROR)
    try:
        with av.logging.Capture() as lines:
            failure_of(url)
    finally:
        av.logging.set_level(None)
    return " ".join(text for *_, text in lines if "not on whitelist" in text)


def test_a_playlist_leads_to_no_other_protocol():
    with serving("http", answering(200, body=bytes(16))) as other:
        key = f'#EXT-X-KEY:METHOD=AES-128,URI="{other}.ts"\n#EXTINF'
        playlist = hls(f"{other}.ts").replace("#EXTINF", key)
        with serving("http", answering(200, body=playlist.encode())) as url:
            assert "Protocol 'crypto'" in refusals_of(f"{url}.m3u8")


def test_a_session_description_opens_no_port():
    sdp = f"v=0\r\nc=IN IP4 127.0.0.1\r\nm=video {free_port()} RTP/AVP 26\r\n"
    with serving("http", answering(200, body=sdp.encode())) as url:
        assert "Format not on whitelist" in refusals_of(f"{url}.sdp")


@pytest.mark.parametrize("lead", ["rtsp", "redirect", "hls"])
def test_the_password_goes_to_no_host_that_a_reply_names(lead):
    scheme, logins = "rtsp" if lead == "rtsp" else "http", []
    challenge = answering(401, 'WWW-Authenticate: Basic realm="a"')

    class Other(challenge):
        def answer(self, method, headers):
            logins.append(headers.get("authorization"))
            super().answer(method, headers)
            return scheme == "rtsp"

    with serving(scheme, Other) as other:
        suffix, session = LEADS.get(lead, LEADS["redirect"])

        class First(session(other.replace("127.0.0.1", "localhost") + ".ts")):
            def answer(self, method, headers):
                if "authorization" in headers:
                    return super().answer(method, headers)
                challenge.answer(self, method, headers)
                return scheme == "rtsp"

        with serving(scheme, First) as url:
            failure_of(url + suffix, username="viewer", password="hunter2")
    assert set(logins) == {None}
