"""Adding, changing and removing settings, beside those of the file."""

import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from common.errors import DoorpostError
from doorpost.actions import alarms, rules
from doorpost.actions.site_settings import (
    list_changes,
    save_setting,
)
from doorpost.installation import Installation
from doorpost.settings import Settings
from doorpost.site_settings import kinds
from tests.support.firm import SETTINGS
from tests.support.site_settings import (
    DOOR,
    EARLY,
    NO_LIVENESS,
    PASSWORD,
    audit_details,
    elsewhere,
    listed,
    password_of,
    remove,
    save,
)


def test_each_kind_is_added_changed_and_removed(firm, database_url):
    host = firm.host
    firm.configure(NO_LIVENESS, usual="")
    values = {
        "timezone": ("Asia/Tokyo", "Asia/Seoul"),
        "require_consent": (True, False),
        "preview": (False, True),
        "backups": ({"daily_at": "02:00"}, {"daily_at": "03:30", "keep": 3}),
        "pay": ({"round_min": 5}, {"rounding": "up", "weekend": ["fri", "sat"]}),
        "scenes.gate": ({"base": "access", "liveness": False}, {"votes": 4, "liveness": False}),
        "sites.plant": ({}, {"timezone": "Europe/Rome", "pay": {"night": "23:00-05:00"}}),
        "leave_types.parental": ("paid", "unpaid"),
        "shifts.Early": (EARLY, {"parts": ["06:00-09:00", "12:00-15:00"]}),
        "rotas.two": [{"start": "2026-01-05", "pattern": ["early", x]} for x in ("off", "early")],
        "cameras.door": (
            {"url": "rtsps://camera.example/1", "tls_verify": True},
            {"url": "http://camera.example/", "site": "plant", "scene": "gate", "rotation": 90}
            | {"zone": [[0, 0], [1, 0], [1, 1]], "access": [{"groups": ["a"], "end": "18:00"}]},
        ),
    }
    assert {name.partition(".")[0] for name in values} == set(kinds.KINDS)
    before = host.settings.digests()
    for step in (0, 1):
        for name, both in values.items():
            save(host, name, both[step])
        with elsewhere(host) as other:
            found = {n: each.value for n, each in listed(other).items() if each.source != "file"}
            assert found == {name: both[step] for name, both in values.items()}
            assert other.settings.model_dump() == host.settings.model_dump()
    camera = host.settings.camera("door", host.settings.cameras["door"])
    assert (str(camera.timezone), camera.scene.votes) == ("Europe/Rome", 4)

    for name in reversed(values):
        remove(host, name)
    assert list(listed(host)) == ["scenes.attendance"]
    assert host.settings.digests() == before
    assert len(list_changes(host, kinds.KINDS, None, 100)) == 3 * len(values)


def test_a_change_is_described_from_what_to_what(firm):
    save(firm.host, "shifts.early", EARLY)
    save(firm.host, "shifts.early", EARLY | {"end": "15:00", "break_min": 30}, date(2026, 3, 1))
    save(firm.host, "shifts.early", EARLY | {"end": "15:00", "break_min": 30})  # no change
    save(firm.host, "preview", False)
    changed = (
        "Changed the shift early: end from 14:00 to 15:00; break in minutes from not set to 30"
    )
    assert f"{changed}; applies from 2026-03-01." in audit_details(firm.host)
    assert [each.description for each in list_changes(firm.host, kinds.WORK_KINDS, None, 9)] == [
        f"{changed}; applies from 2026-03-01.",
        "Added the shift early: start 06:00; end 14:00.",
    ]


def test_of_two_who_edit_at_once_one_is_told(firm, database_url):
    version = save(firm.host, "shifts.early", EARLY).version

    def edit(number):
        with elsewhere(firm.host) as host:
            save_setting(host, "kim", f"leave_types.own{number}", "paid", 0)
            try:
                value = EARLY | {"grace_min": number}
                return save_setting(host, f"user{number}", "shifts.early", value, version)
            except DoorpostError as error:
                return str(error)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(edit, range(4)))
    [won] = [each for each in results if not isinstance(each, str)]
    winner = f"user{results.index(won)} has changed the shift early since you opened it"
    assert sum(winner in str(each) for each in results) == 3
    assert listed(firm.host)["shifts.early"] == won
    assert len(firm.host.settings.leave_types) == 4


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("shifts.day", EARLY, "comes from doorpost.toml"),
        ("timezone", "Asia/Tokyo", "comes from doorpost.toml"),
        ("shifts.DAY", EARLY, "have the name day"),
        ("shifts.off", EARLY, "means a day without work"),
        ("shifts.a+b", EARLY, "The name must be"),
        ("shifts.x", {"start": "06:00"}, "End: Field required"),
        ("shifts.x", EARLY | {"brake_min": 5}, "Did you mean break_min"),
        ("shifts.x", EARLY | {"break_min": 600}, "The break leaves no time"),
        ("shifts.x", EARLY | {"since": "2026-01-01"}, "beside the value"),
        ("rotas.x", {"start": "2026-01-05", "pattern": ["nigth"]}, "Did you mean night"),
        ("sites.x", {"timezone": "Europe"}, "zone"),
        ("scenes.x", {"votes": 10, "window_s": 1}, "10 votes need"),
        ("leave_types.leave", "unpaid", "always paid"),
        ("database_url", "sqlite://", "There is no setting"),
        ("webhooks.x", {"url": "http://receiver.example"}, "There is no setting"),
        ("cameras.x", DOOR | {"scene": "gate"}, "no scene 'gate'"),
        ("cameras.x", DOOR | {"site": "defualt"}, "Did you mean default"),
        ("cameras.x", DOOR | {"entrance": "a\x00"}, "control character"),
        ("cameras.x", DOOR | {"password": None, "password_file": "a"}, "Only doorpost.toml"),
        ("cameras.x", DOOR | {"ca_file": "a"}, "Only doorpost.toml"),
        *(
            ("cameras.x", {"url": url}, "must begin with rtsp://")
            for url in ("clip.mp4", "file:///clip.mp4", "webcam:0", "concat:a|b", "rtsp://a/\r\nb")
        ),
    ],
)
def test_a_bad_setting_is_refused_and_changes_nothing(firm, name, value, cause):
    with pytest.raises(DoorpostError, match=cause) as refusal:
        save_setting(firm.host, "kim", name, value, 0)
    assert PASSWORD not in str(refusal.value)
    assert list_changes(firm.host, kinds.KINDS, None, 1) == []


def test_what_is_in_use_cannot_be_removed(firm):
    host = firm.host
    for name, value in {"shifts.early": EARLY, "sites.plant": {}}.items():
        save(host, name, value)
    save(host, "scenes.gate", {"liveness": False})
    save(host, "cameras.door", DOOR | {"scene": "gate", "site": "plant"})
    save(host, "rotas.two", {"start": "2026-01-05", "pattern": ["early", "off"]})
    firm.hires("two")
    users = {"scenes.gate": "camera door", "sites.plant": "camera door", "rotas.two": "Ana"}
    for name, user in (users | {"shifts.early": "rota two"}).items():
        with pytest.raises(DoorpostError, match=user):
            remove(host, name)
    firm.imports("id,shift\nana,day", since=date(2026, 6, 1))
    remove(host, "rotas.two")
    remove(host, "shifts.early")
    assert firm.day("shift") == "early"  # in March she was on the rota


def test_the_file_hides_the_consoles_setting_until_it_drops_it(firm):
    def start_today():
        [newest, *_] = [v for v in rules.list_rules(firm.host) if v.name == "shifts.early"]
        return newest.settings["start"], listed(firm.host)["shifts.early"].source

    save(firm.host, "shifts.early", EARLY)
    firm.configure('early = {start = "05:00", end = "13:00"}')
    assert start_today() == ("05:00:00", "file")
    own = {key: getattr(firm.host.settings, key) for key in ("data_dir", "redis_url")}
    with Installation(Settings(**own)).opened() as in_another_folder:
        rules.current_rules(in_another_folder)
        assert "needs your settings file" in str(*alarms.missing_file(in_another_folder))
    assert (start_today(), alarms.missing_file(firm.host)) == (("05:00:00", "file"), [])
    firm.configure()
    assert start_today() == ("06:00:00", "console")


def test_a_setting_that_the_file_has_broken_gets_a_fault_and_the_rest_works(firm):
    firm.configure(f"{NO_LIVENESS}[scenes.gate]\nliveness = false")
    save(firm.host, "cameras.door", DOOR | {"scene": "gate"})
    save(firm.host, "cameras.side", DOOR)
    save(firm.host, "rotas.two", {"start": "2026-01-05", "pattern": ["late", "off"]})
    firm.configure(NO_LIVENESS, usual=SETTINGS.replace("late =", "later ="))
    faults = {name: each.fault for name, each in listed(firm.host).items() if each.fault}
    assert faults == firm.host.settings_faults
    assert faults["rotas.two"] == "Pattern: there is no shift 'late'. Did you mean later?"
    assert "no scene 'gate'" in faults["cameras.door"]
    assert list(firm.host.settings.usable_cameras()) == ["side"]
    save(firm.host, "cameras.door", {"url": DOOR["url"], "username": "ann"})
    assert password_of(firm.host) == PASSWORD


def test_the_printed_settings_are_a_settings_file(site, host):
    values = {
        "timezone": "Asia/Tokyo",
        "shifts.early bird": EARLY | {"pay": {"round_min": 5}},
        "rotas.two": {"start": "2026-01-05", "pattern": ["early bird", "off"]},
        "leave_types.parental": "unpaid",
    }
    for name, value in values.items():
        save(site, name, value)
    printed = host("settings").stdout
    from_file = kinds.tables_of(Settings(**tomllib.loads(printed)))
    assert from_file == kinds.tables_of(site.settings)
    assert json.loads(host("rules", "--json").stdout.splitlines()[0])["name"] == "rotas.two"


def test_a_shift_that_moves_from_the_file_to_the_console_revives_its_rota(firm):
    firm.configure('early = {start = "06:00", end = "14:00"}')
    save(firm.host, "rotas.two", {"start": "2026-01-05", "pattern": ["early", "off"]})
    firm.configure()
    assert "rotas.two" in {v.name for v in rules.list_rules(firm.host) if v.settings is None}
    save(firm.host, "shifts.early", EARLY)
    [newest, *_] = [v for v in rules.list_rules(firm.host) if v.name == "rotas.two"]
    assert newest.settings["pattern"] == ["early", "off"]
