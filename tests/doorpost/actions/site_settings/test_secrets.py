"""A camera's password is never shown, and goes only to its own device."""

import zipfile
from dataclasses import replace
from urllib.parse import unquote

import pytest

from common.errors import DoorpostError
from doorpost.actions import backups
from doorpost.actions.site_settings import (
    list_changes,
    list_settings,
)
from doorpost.site_settings import kinds
from tests.support.site_settings import (
    DOOR,
    NO_LIVENESS,
    PASSWORD,
    audit_details,
    listed,
    password_of,
    save,
)


@pytest.mark.parametrize(
    ("camera", "secret", "shown"),
    [
        (DOOR, PASSWORD, DOOR["url"]),
        ({"url": f"rtsp://ann:{PASSWORD}@a.example/1"}, PASSWORD, "rtsp://a.example/1"),
        ({"url": "rtsp://a.example/u=a&password=hunter2&c=1"}, "hunter2", "u=a&password=***&c=1"),
        ({"url": "http://a.example/v?user=a&psw=hunter2"}, "hunter2", "psw=***"),
        ({"url": "rtsp://a.example/u=a_password=hunter2_channel=1"}, "hunter2", "***_channel=1"),
        ({"url": "http://a.example/v?u=a&p=hunter2&map=1"}, "hunter2", "p=***&map=1"),
        ({"url": "rtsps://a.example:7441/QnPrxRCmueGTKMPz"}, "QnPrxRCmueGTKMPz", "7441/***"),
        (DOOR | {"url": "http://a.example/ann/hunter2/1", "password": "hunter2"}, "hunter2", "*/1"),
        (
            {"url": "rtsp://a.example/1", "substream": "rtsp://ann:hunter2@a.example/hunter2/2"},
            "hunter2",
            "rtsp://a.example/***/2",
        ),
    ],
)
def test_a_secret_is_write_only(firm, host, tmp_path, camera, secret, shown):
    saved = save(firm.host, "cameras.door", camera)
    resolved = firm.host.settings.cameras["door"].resolve("door", None)
    assert secret in unquote((resolved.substream or resolved.address).target)
    assert saved.value.get("substream", saved.value["url"]).endswith(shown)
    save(firm.host, "cameras.door", saved.value | {"direction": "in"})
    after = firm.host.settings.cameras["door"].resolve("door", None)
    assert after == replace(resolved, direction="in")

    backups.back_up(firm.host, "kim", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        texts = [archive.read(name).decode() for name in archive.namelist()]
    texts += [repr(list_settings(firm.host)), repr(list_changes(firm.host, kinds.KINDS, None, 9))]
    texts += [host("settings").stdout]
    cipher = (firm.host.settings.data_dir / "camera-keys").read_text().strip()
    assert "cameras.door" in texts[-1]
    assert not any(word in text for text in texts for word in (secret, cipher, "camera-keys"))


@pytest.mark.parametrize(
    "change",
    [
        {"url": "rtsps://other.example/1"},
        {"url": "rtsps://camera.example:555/1"},
        {"url": "rtsp://camera.example:322/1", "tls_verify": None},
        {"tls_verify": False},
        {"tls_name": "other.example"},
        {"substream": "rtsps://ann@camera.example:555/2"},
    ],
)
def test_a_stored_password_goes_to_no_other_device(firm, change):
    door = DOOR | {"url": "rtsps://camera.example/1", "tls_verify": True}
    shown = save(firm.host, "cameras.door", door).value
    with pytest.raises(DoorpostError, match="Type the password again"):
        save(firm.host, "cameras.door", shown | change)
    save(firm.host, "cameras.door", shown | {"url": "rtsps://CAMERA.example:322/2"})
    assert password_of(firm.host) == PASSWORD
    save(firm.host, "cameras.door", shown | change | {"password": "typed"})
    assert password_of(firm.host) == "typed"
    assert "another password" in audit_details(firm.host)[0]


def test_a_secret_in_the_path_goes_to_no_other_device(firm):
    shown = save(firm.host, "cameras.door", {"url": "rtsp://a.example/?token=abc"}).value
    with pytest.raises(DoorpostError, match="Type the whole address again"):
        save(firm.host, "cameras.door", {"url": shown["url"].replace("a.example", "b.example")})


def test_a_substream_gets_the_stored_password_only_where_it_has_gone_before(firm):
    shown = save(firm.host, "cameras.door", DOOR).value
    save(firm.host, "cameras.door", shown | {"substream": "rtsp://camera.example:554/2"})
    elsewhere = {"substream": "http://camera.example/2?token=abc"}
    with pytest.raises(DoorpostError, match="Type the password again"):
        save(firm.host, "cameras.door", shown | elsewhere)
    shown = save(firm.host, "cameras.door", DOOR | elsewhere).value
    save(firm.host, "cameras.door", shown | {"direction": "in"})
    assert password_of(firm.host) == PASSWORD
    with pytest.raises(DoorpostError, match="Type the whole substream again"):
        save(firm.host, "cameras.door", DOOR | {"substream": "http://b.example/2?token=***"})
    with pytest.raises(DoorpostError, match="must be at the same host"):
        save(firm.host, "cameras.door", DOOR | {"substream": "rtsp://other.example/2"})
    with pytest.raises(DoorpostError, match="leave out its own"):
        save(firm.host, "cameras.door", shown | {"substream": "rtsp://bo:pw@camera.example/2"})
    with pytest.raises(DoorpostError, match="The substream must begin with rtsp://"):
        save(firm.host, "cameras.door", shown | {"substream": "/etc/passwd"})


def test_a_login_in_the_files_substream_is_not_shown(firm):
    urls = 'url = "rtsp://ann:first@a.example/1"\nsubstream = "rtsp://ann:first@a.example/first"'
    firm.configure(f"{NO_LIVENESS}[cameras.door]\n{urls}\n")
    shown = {"url": "rtsp://a.example/1", "substream": "rtsp://a.example/***", "username": "ann"}
    assert listed(firm.host)["cameras.door"].value == shown


def test_what_is_shown_of_a_url_says_nothing_of_a_stored_password(firm):
    door = {"url": "http://a.example/ann/hunter2", "username": "ann", "password": "hunter2"}
    shown = save(firm.host, "cameras.door", door).value
    guesses = shown | {"url": "http://a.example/12345/hunter2/secret"}
    assert save(firm.host, "cameras.door", shown | {"password": "new"}).value == shown
    assert not any("hunter2" in detail for detail in audit_details(firm.host))
    save(firm.host, "cameras.door", door)
    assert save(firm.host, "cameras.door", guesses).value == guesses
