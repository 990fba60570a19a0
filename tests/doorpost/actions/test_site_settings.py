import json
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta
from urllib.parse import unquote

import pytest

from common.errors import DoorpostError
from common.times import today_in
from doorpost.actions import alarms, backups, months, restoring, rules
from doorpost.actions.site_settings import (
    list_changes,
    list_settings,
    remove_setting,
    save_setting,
)
from doorpost.installation import Installation
from doorpost.settings import Settings
from doorpost.site_settings import kinds, merging
from doorpost.stores import shared_settings
from records import audit
from records.roster import dated_rules
from records.work_rules import PayRules
from tests.support.firm import SETTINGS

PASSWORD = "s3cr#t/Pw"
DOOR = {"url": "rtsp://camera.example/1", "username": "ann", "password": PASSWORD}
NO_LIVENESS = "[scenes.attendance]\nliveness = false\n"
EARLY = {"start": "06:00", "end": "14:00"}


@pytest.fixture
def firm(firm):
    firm.configure(NO_LIVENESS)
    return firm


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


def test_a_changed_shift_leaves_earlier_days_alone_unless_it_is_dated(firm):
    save(firm.host, "shifts.early", EARLY)
    firm.hires("early")
    firm.passes("06:30 in, 14:00 out")
    assert firm.day("late_min") == 30
    save(firm.host, "shifts.early", EARLY | {"start": "06:20"})
    assert firm.day("late_min") == 30
    for start, late_min in (("06:10", 20), ("06:25", 5)):
        save(firm.host, "shifts.early", EARLY | {"start": start}, date(2026, 3, 1))
        assert firm.day("late_min") == late_min


def test_first_pay_rules_apply_from_today_and_need_no_file(site):
    save(site, "pay", {"round_min": 15})
    today = today_in(site.settings.site(None).timezone)
    assert [(each.name, each.since) for each in rules.list_rules(site)] == [("pay", today)]
    month = f"{today.replace(day=1) - timedelta(40):%Y-%m}"
    with elsewhere(site) as command:
        months.close_month(command, "kim", month)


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


def pay_on(host, day):
    with host.database.connect() as connection:
        return dated_rules.load(connection).on(PayRules, "pay", day) or PayRules()


def rounding_on(host, day):
    return pay_on(host, day).round_min


def test_giving_only_another_day_moves_the_last_change(firm):
    for month in (3, 4):
        saved = save(firm.host, "pay", {"round_min": 15}, date(2026, month, 1))
    assert saved.since == date(2026, 4, 1)
    assert [rounding_on(firm.host, date(2026, month, 15)) for month in (3, 4)] == [1, 15]


def test_an_edit_dates_only_what_it_changes(firm):
    def held(day):
        pay = pay_on(firm.host, day)
        return pay.round_min, pay.early_arrival, pay.break_min

    today = today_in(firm.host.settings.site(None).timezone)
    past, planned = today - timedelta(20), today + timedelta(60)
    save(firm.host, "pay", value := {"round_min": 15}, planned)
    save(firm.host, "pay", value := value | {"early_arrival": "paid"})
    assert save(firm.host, "pay", value | {"break_min": 30}, past).since == planned
    assert [held(day) for day in (past - timedelta(1), past, today, planned)] == [
        (1, "unpaid", 0),
        (1, "unpaid", 30),
        (1, "paid", 30),
        (15, "paid", 30),
    ]
    assert f"applies from {past}" in audit_details(firm.host)[0]


def test_a_sites_time_zone_has_no_first_day(firm):
    save(firm.host, "sites.plant", site := {"workdays": ["mon"]})
    moved = site | {"timezone": "Asia/Tokyo"}
    with pytest.raises(DoorpostError, match="only its workdays and pay rules"):
        save(firm.host, "sites.plant", moved, date(2026, 3, 1))
    save(firm.host, "sites.plant", moved)
    assert "applies from" not in audit_details(firm.host)[0]


def test_a_shift_that_moves_from_the_file_to_the_console_revives_its_rota(firm):
    firm.configure('early = {start = "06:00", end = "14:00"}')
    save(firm.host, "rotas.two", {"start": "2026-01-05", "pattern": ["early", "off"]})
    firm.configure()
    assert "rotas.two" in {v.name for v in rules.list_rules(firm.host) if v.settings is None}
    save(firm.host, "shifts.early", EARLY)
    [newest, *_] = [v for v in rules.list_rules(firm.host) if v.name == "rotas.two"]
    assert newest.settings["pattern"] == ["early", "off"]


def test_a_rule_that_a_restored_database_gets_back_keeps_its_first_day(firm, tmp_path):
    rules.current_rules(firm.host)
    backups.back_up(firm.host, "kim", tmp_path / "backup.zip")
    save(firm.host, "pay", {"round_min": 15}, date(2026, 3, 1))
    with elsewhere(firm.host) as command:
        path = tmp_path / "backup.zip"
        restoring.restore(command, "kim", path, replace=True, stores={"database"})
        rules.current_rules(command)
        assert [rounding_on(command, date(2026, month, 15)) for month in (2, 3)] == [1, 15]


def test_a_restore_asks_before_it_replaces_settings(site, tmp_path):
    backups.back_up(site, "kim", tmp_path / "backup.zip")
    save(site, "timezone", "Asia/Tokyo")
    with pytest.raises(DoorpostError, match="holds data"):
        restoring.restore(site, "kim", tmp_path / "backup.zip", replace=False)


def test_what_is_shown_of_a_url_says_nothing_of_a_stored_password(firm):
    door = {"url": "http://a.example/ann/hunter2", "username": "ann", "password": "hunter2"}
    shown = save(firm.host, "cameras.door", door).value
    guesses = shown | {"url": "http://a.example/12345/hunter2/secret"}
    assert save(firm.host, "cameras.door", shown | {"password": "new"}).value == shown
    assert not any("hunter2" in detail for detail in audit_details(firm.host))
    save(firm.host, "cameras.door", door)
    assert save(firm.host, "cameras.door", guesses).value == guesses
