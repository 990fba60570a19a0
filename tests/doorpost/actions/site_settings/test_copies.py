"""Settings reach other hosts, and outlast a reset or a restore."""

from dataclasses import replace

import pytest

from common.errors import DoorpostError
from doorpost.actions import backups, restoring
from doorpost.stores import shared_settings
from tests.support.site_settings import DOOR, PASSWORD, elsewhere, listed, password_of, save


def test_a_host_without_the_database_gets_settings_and_passwords(firm, tmp_path):
    save(firm.host, "cameras.door", DOOR)
    with elsewhere(firm.host, tmp_path / "worker") as worker:
        shared_settings.follow_copy(worker)
        assert password_of(worker) == PASSWORD
        worker.redis.flushall()
        shared_settings.follow_copy(worker)
        assert password_of(worker) == PASSWORD

        save(firm.host, "cameras.door", DOOR | {"password": "new"})
        shared_settings.follow_copy(worker)
        assert password_of(worker) == "new"
    assert not (tmp_path / "worker" / "records.sqlite").exists()


def test_a_database_that_was_reset_gets_the_settings_back(firm):
    save(firm.host, "cameras.door", DOOR)
    (firm.host.settings.data_dir / "records.sqlite").unlink()
    with elsewhere(firm.host) as command:
        restoring.reset(command, "kim", "database")
        assert listed(command)["cameras.door"].has_password


def test_a_restore_brings_back_the_settings_of_the_backup(firm, tmp_path, database_url):
    save(firm.host, "cameras.door", DOOR)
    backups.back_up(firm.host, "kim", tmp_path / "backup.zip")
    save(firm.host, "cameras.side", DOOR)
    with elsewhere(firm.host) as command:
        restoring.restore(command, "kim", tmp_path / "backup.zip", replace=True)
    assert "cameras.side" not in listed(firm.host)
    assert password_of(firm.host) == PASSWORD

    firm.host.redis.flushall()
    with elsewhere(firm.host, tmp_path / "new", database_url=None) as machine:
        restoring.restore(machine, "kim", tmp_path / "backup.zip", replace=True)
        door = listed(machine)["cameras.door"]
        assert "type the password again" in door.fault
        assert machine.settings.usable_cameras() == {}
        with pytest.raises(DoorpostError, match="Type it again"):
            save(machine, "cameras.door", door.value)
        keys = (firm.host.settings.data_dir / "camera-keys").read_text()
        (tmp_path / "new" / "camera-keys").write_text(keys)
        assert listed(machine)["cameras.door"] == replace(door, fault=None, has_password=True)


def test_a_restore_asks_before_it_replaces_settings(site, tmp_path):
    backups.back_up(site, "kim", tmp_path / "backup.zip")
    save(site, "timezone", "Asia/Tokyo")
    with pytest.raises(DoorpostError, match="holds data"):
        restoring.restore(site, "kim", tmp_path / "backup.zip", replace=False)
