import os
import subprocess
import sys
from importlib.resources import files

import pytest

from common.errors import UsageError
from doorpost.settings import load_settings

FRONT = '[cameras.front]\nurl = "rtsp://cam.example/1"\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("DOORPOST_")]:
        monkeypatch.delenv(name)

    def load(text):
        (tmp_path / "doorpost.toml").write_bytes(text.encode())
        return load_settings(tmp_path / "doorpost.toml")

    return load


def cameras_of(settings):
    return [settings.camera(name, table) for name, table in settings.cameras.items()]


def test_the_environment_overrides_single_keys_of_the_file(load, monkeypatch):
    monkeypatch.setenv("DOORPOST_HTTP__PORT", "9000")
    http = load('[http]\nhost = "::1"\nport = 1').http
    assert (http.host, http.port) == ("::1", 9000)


def test_by_default_nothing_listens_beyond_loopback(load):
    assert load("").http.host == "127.0.0.1"


def test_files_from_notepad_and_paths_beside_the_settings(load, tmp_path):
    (tmp_path / "secret").write_bytes(b"p#ss \r\n")
    text = f'\ufeff{FRONT}username = "viewer"\npassword_file = "secret"\naspect = "16:9"\n'
    [camera] = cameras_of(load(text.replace("\n", "\r\n")))
    assert camera.address.target == "rtsp://viewer:p%23ss%20@cam.example/1"
    assert camera.aspect == 16 / 9


def test_a_scene_takes_what_it_leaves_out_from_its_base(load):
    scene = load('[scenes.vault]\nbase = "access"\nfalse_match_rate = 1e-5').scene("vault")
    assert (scene.false_match_rate, scene.window_s) == (1e-5, 1.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('timezon = "UTC"', "Did you mean timezone"),
        ('timezone = "Mars/Olympus"', "timezone"),
        (f'{FRONT}pasword = "hunter2"', "Did you mean password"),
        (f'{FRONT}scene = "acess"', "Did you mean access"),
        (f'{FRONT}password = "hunter2"', "needs a username"),
        (f'{FRONT}password = "hunter2', "not valid TOML"),
        (f"{FRONT}zone = [[0, 0], [640, 0], [640, 480]]", "fractions"),
        (f"{FRONT}password = 123", "in quotes"),
        ("[scenes.a]\nvotes = 10\nwindow_s = 1", "10 votes need"),
        ("[scenes.a]\nthreshold = 0.5\nfalse_match_rate = 1e-3", "not both"),
        ("a = " + "[" * 100_000, "not valid TOML"),
    ],
    ids=range(11),
)
def test_a_fault_is_named_and_no_password_is(load, text, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        cameras_of(load(text))
    assert "hunter2" not in str(caught.value)


def test_a_mistyped_variable_is_an_error_but_those_of_kubernetes_are_not(load, monkeypatch):
    monkeypatch.setenv("DOORPOST_SERVICE_HOST", "10.0.0.1")
    monkeypatch.setenv("DOORPOST_PORT_8350_TCP", "tcp://10.0.0.1:8350")
    load("")
    monkeypatch.setenv("DOORPOST_HTTP_PORT", "1")
    with pytest.raises(UsageError, match="DOORPOST_HTTP__PORT"):
        load("")


def test_a_hosts_zone_without_a_name_can_be_sent_to_another_process(tmp_path):
    (tmp_path / "zone").write_bytes(files("tzdata").joinpath("zoneinfo/Europe/Berlin").read_bytes())
    script = (
        "import pickle; from doorpost.settings import load_settings;"
        "site = load_settings(None).site(None); assert pickle.loads(pickle.dumps(site)) == site"
    )
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"TZ": str(tmp_path / "zone")}, check=True
    )
