"""Which state of the workers and the settings is an alarm."""

import pytest

from doorpost.actions import site_settings
from doorpost.actions.alarms import all_alarms, host_alarms
from doorpost.actions.worker_alarms import worker_alarms
from doorpost.site_settings.merging import KEY_LOST
from doorpost.stores import shared_settings
from gallery.search.replica import ReplicaState
from stream.worker.status import CONNECTING, CameraStatus, WorkerStatus


def worker(*cameras, **fields):
    usual = {"name": "w", "model": "m", "gallery": ReplicaState.CURRENT, "gallery_lag_s": 0}
    return WorkerStatus.model_construct(cameras=cameras, **usual | fields)


def camera(up, reason):
    usual = {"name": "front", "site": "default", "templates": 1, "keeping_up": True}
    return CameraStatus.model_construct(up=up, reason=reason, cure="Plug it in.", **usual)


@pytest.mark.parametrize(
    ("workers", "expected"),
    [
        ([worker(camera(True, "receiving"))], []),
        ([worker(camera(False, CONNECTING))], []),
        ([worker(camera(False, "no answer")), worker(camera(True, "receiving"))], []),
        ([worker(camera(False, "no answer"))], ["camera: The camera front is down: no answer."]),
        ([], ["camera: No worker watches front"]),
        ([worker()], ["worker: No worker watches front"]),
        ([worker(camera(True, ""), gallery_lag_s=31)], ["worker: Worker w has not learnt"]),
    ],
)
def test_a_camera_is_an_alarm_only_if_people_are_missed(workers, expected):
    found = [f"{each.kind}: {each.problem}" for each in worker_alarms(workers, ["front"], "m")]
    assert [text[: len(start)] for text, start in zip(found, expected, strict=True)] == expected


def test_a_camera_whose_password_is_lost_is_one_alarm_that_leads_to_its_page(site, redis):
    value = {"url": "rtsp://127.0.0.1:1/", "username": "u", "password": "secret"}
    site_settings.save_setting(site, "test", "cameras.front", value, 0)
    (site.settings.data_dir / "camera-keys").unlink()
    redis.delete("doorpost:camera-keys")
    shared_settings.replace_file(site, site.settings)
    [alarm] = all_alarms(site, [], host_alarms(site))
    assert (alarm.problem, alarm.page) == ("The camera front cannot be used.", "cameras")
    assert alarm.cure.startswith(KEY_LOST)
