"""Downloading backups through the API."""

import errno
import os
from pathlib import Path

import pytest

from doorpost.actions import restoring, stored_backups
from records.backup import archive
from records.settings import BackupSettings
from tests.support.served import served
from tests.support.waiting import wait_until


@pytest.fixture
def admin(site):
    with served(site) as client_of:
        yield client_of("kim", "admin")


def logged(admin):
    return [entry["action"] for entry in admin.get("/audit").json() if entry["actor"] == "kim"]


def copies(site):
    """Backups in the data folder, and files without a name that are still open."""
    files = [os.path.realpath(each) for each in Path("/proc/self/fd").glob("*")]
    nameless = [each for each in files if str(site.settings.data_dir) in each and "deleted" in each]
    return [*site.settings.data_dir.rglob("*.zip*"), *nameless]


def test_a_fresh_backup_restores_is_logged_and_leaves_no_copy(site, admin, tmp_path):
    admin.patch("/people/ana", json={"name": "Ana"}).raise_for_status()
    # More than the sockets hold, so that the server is still sending when the client leaves.
    site.redis.set("doorpost:ballast", os.urandom(12_000_000))
    with admin.stream("GET", "/backup"):
        assert len(copies(site)) == 1
    wait_until(lambda: not copies(site))

    site.redis.delete("doorpost:ballast")
    reply = admin.get("/backup")
    assert int(reply.headers["content-length"]) == len(reply.content)
    wait_until(lambda: not copies(site))
    assert logged(admin)[:2] == ["downloaded a backup"] * 2

    admin.patch("/people/ana", json={"name": "Changed"}).raise_for_status()
    (path := tmp_path / "a.zip").write_bytes(reply.content)
    restoring.restore(site, "test", path, replace=True)
    assert admin.get("/people/ana").json()["name"] == "Ana"


def test_a_backup_that_fails_halfway_is_an_error_and_no_file(site, admin, monkeypatch):
    def fill_the_disk(file, *_):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(archive, "write", fill_the_disk)
    reply = admin.get("/backup")
    assert reply.status_code == 409
    assert reply.json()["detail"].startswith("No backup was made: no space left on device. Check")
    assert (copies(site), logged(admin)) == ([], [])


def test_only_daily_backups_can_be_listed_downloaded_and_deleted(site, admin):
    assert admin.post("/backups").json()["detail"].startswith("Daily backups are off.")
    site.settings = site.settings.model_copy(update={"backups": BackupSettings(daily_at="02:00")})
    assert admin.get("/backups").json()["under_way"]
    stored_backups.make_if_due(site)
    (site.backup_dir / "other.zip").touch()

    state = admin.get("/backups").json()
    [stored] = state["stored"]
    assert (state["under_way"], state["last_made"]) == (False, stored["made"])
    path = f"/backups/{stored['name']}"
    assert admin.get(path).content == (site.backup_dir / stored["name"]).read_bytes()
    for name in ("other.zip", "..%2Frecords.sqlite"):
        assert admin.get(f"/backups/{name}").status_code == 404
        assert admin.delete(f"/backups/{name}").status_code == 404
    assert (admin.delete(path).status_code, admin.get(path).status_code) == (204, 404)
    assert admin.post("/backups").is_success
    assert admin.get("/backups").json()["under_way"]
    assert sorted(logged(admin)) == [
        "asked for a backup",
        "deleted a backup",
        "downloaded a backup",
    ]
