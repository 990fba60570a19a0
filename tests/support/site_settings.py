"""Saves and reads settings as the console does."""

from doorpost.actions.site_settings import (
    list_settings,
    remove_setting,
    save_setting,
)
from doorpost.installation import Installation
from doorpost.site_settings import merging
from records import audit

PASSWORD = "s3cr#t/Pw"
DOOR = {"url": "rtsp://camera.example/1", "username": "ann", "password": PASSWORD}
NO_LIVENESS = "[scenes.attendance]\nliveness = false\n"
EARLY = {"start": "06:00", "end": "14:00"}


def listed(host):
    return {each.name: each for each in list_settings(host)}


def save(host, name, value, since=None):
    version = each.version if (each := listed(host).get(name)) else 0
    return save_setting(host, "kim", name, value, version, since)


def remove(host, name):
    remove_setting(host, "kim", name, listed(host)[name].version)


def elsewhere(host, folder=None, **changes):
    """Another process, with the same file. With a folder, it is on another machine."""
    changes |= {"data_dir": folder} if folder else {}
    return Installation(merging.without_console(host.settings).model_copy(update=changes)).opened()


def password_of(host, name="door"):
    password = host.settings.cameras[name].password
    return password and password.get_secret_value()


def audit_details(host):
    with host.database.connect() as connection:
        return [row["detail"] for row in audit.newest(connection, 2**62, 100)]
