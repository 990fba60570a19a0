"""The record through the command line."""

import json
import zipfile
from datetime import UTC, datetime, timedelta

import openpyxl
import pytest

from bench.films import write_video
from doorpost.demo.footage import orl_photo
from tests.support.command import names, published
from tests.support.films import passing
from tests.support.records import passed, watched
from tests.support.waiting import wait_until

SETTINGS = 'timezone = "Europe/Berlin"\n[shifts.day]\nstart = "09:00"\nend = "17:00"\n'
DAY = ("--from", "2026-03-02", "--to", "2026-03-02")


def test_from_a_roster_and_a_recording_to_a_report(host, redis, tmp_path, database_url):
    host.env["DOORPOST_DATABASE_URL"] = database_url
    host.configure(f'{SETTINGS}[cameras.front]\nurl = "rtsp://cam.example/1"')
    (host.folder / "staff.csv").write_text(
        f"id;name;department;shift;photo\n0042;张伟;=1+1;day;{orl_photo(2, 1)}\n"
        f"0043;Bo;Sales;day;{orl_photo(3, 1)}\n0044;Cy;Sales;day;"
    )
    assert "0044  name Cy" in host("enroll", "--roster", "staff.csv").stdout
    watched(redis, "front", "2026-03-01T00:00", "2026-03-02T08:58:00")
    watched(redis, "front", "2026-03-02T08:58:06", "2026-03-03T00:00")
    passed(redis, "0042", "2026-03-02T17:00", camera="front")
    assert [row["status"] for row in host.json("report", *DAY, "--json")] == [
        "incomplete",
        "no_coverage",
        "no_coverage",
    ]

    clip = write_video(tmp_path / "clip.mp4", passing(2, 31))
    fill = ("scan", clip, "--camera", "front", "--start", "2026-03-02T08:58", "--record")
    assert [host(*fill).stderr.split()[-1] for _ in range(2)] == ["2.", "0."]
    host("correct", "add", "0044", "2026-03-02T09:30", "--why", "declines")
    host("correct", "add", "0044", "2026-03-02T17:00", "--why", "declines")
    rows = host.json("report", *DAY, "--format", "json")
    assert (rows[0]["status"], rows[0]["first_in"][:18]) == ("present", "2026-03-02T08:58:0")
    assert (rows[2]["status"], rows[2]["late_min"]) == ("late", 30)

    host("report", *DAY, "--department", "=1+1", "-o", "march.xlsx")
    book = openpyxl.load_workbook(host.folder / "march.xlsx")
    assert [cell.value for cell in book["Totals"][2][:2]] == ["0042", "张伟"]
    assert book["Days"].max_row == 2


@pytest.mark.long
def test_validity_consent_and_access_at_a_live_camera(host, server, redis, camera, stage):
    host.enrol(1, 2, 3, 4, 10)  # before consent is required
    host.configure(
        f'require_consent = true\n[cameras.vault]\nurl = "{camera.url}"\n'
        '[[cameras.vault.access]]\ngroups = ["finance"]'
    )
    (host.folder / "staff.csv").write_text(
        "id,groups,consent_date,valid_until\ns1,Finance,2020-01-01,\ns2,sales,2020-01-01,\n"
        "s3,finance,,\ns4,finance,2020-01-01,2020-12-31\ns10,finance,2020-01-01,"
    )
    host("enroll", "--roster", "staff.csv")
    with host.running("run") as service:
        for count, subject in enumerate((1, 3, 2, 4), 1):
            stage.show(subject)
            wait_until(lambda count=count: len(names(redis)) == count)
        with server.frozen():
            wait_until(lambda: service.metric("gallery_lag_seconds") > 5)
            stage.show(10)
            wait_until(lambda: service.metric("events_total", type="recognized") == 3)
        wait_until(lambda: len(names(redis)) == 5)
    verdicts = [
        (e["person_id"], e.get("access")) for e in published(redis, "recognized", "unknown")
    ]
    assert verdicts == [
        ("s1", "allowed"),
        (None, "denied"),
        ("s2", "denied"),
        (None, "denied"),
        ("s10", None),
    ]
    denials = host.json("report", "--from", "yesterday", "--kind", "denials", "--json")
    assert [row["reason"] for row in denials][:2] == ["not recognised", "in no allowed group"]
    assert host.json("people", "show", "s4", "--json")[0]["photos"] == 3


@pytest.mark.long
def test_erasure_leaves_no_byte_and_survives_a_restore(doorpost, camera, stage, tmp_path):
    def traces():
        files = [path for path in doorpost.data_dir.rglob("*") if path.is_file()]
        return {(path.name, word) for path in files for word in words if word in path.read_bytes()}

    (doorpost.folder / "staff.csv").write_text(
        f"id,name,department,photo\nana-0042,Ana Quill,Orchids,{orl_photo(2, 1)}\nbo,Bo,,"
    )
    doorpost("enroll", "--roster", "staff.csv")
    doorpost("correct", "excuse", "ana-0042", "today", "--why", "toothache")
    stage.show(2)
    with doorpost.running("run", camera.url) as service:
        wait_until(lambda: service.metric("events_total", type="recognized"))
        wait_until(lambda: doorpost.json("report", "--kind", "passages", "--json"))
        doorpost("people", "show", "ana-0042", "--export")
        doorpost("backup", "backup.zip")
        with zipfile.ZipFile(doorpost.folder / "ana-0042.zip") as copy:
            assert len(json.loads(copy.read("events.json"))) == 1
            [jpeg] = [copy.read(name) for name in copy.namelist() if name.endswith(".jpg")]
        words = [b"ana-0042", b"Ana Quill", b"Orchids", b"toothache", jpeg[2000:2040]]
        assert {word for _, word in traces()} == set(words)
        [receipt] = doorpost.json("people", "erase", "ana-0042", "--yes", "--json")
        assert (receipt["photos"], receipt["rows"]["events"]) == (1, 1)
        assert traces() == set()
    doorpost("people", "erase", "ana-0042", "--yes")
    assert "--yes" in doorpost("restore", "backup.zip", status=1).stderr
    doorpost("restore", "backup.zip", "--yes")
    assert [row["person_id"] for row in doorpost.json("people", "list", "--json")] == ["bo"]
    assert traces() == set()


@pytest.mark.long
def test_a_backup_moves_everything_to_other_servers_and_back(
    make_host, host, redis, postgres_url, tmp_path
):
    def state(each):
        commands = [
            ("people", "list"),
            ("report", "--from", "yesterday"),
            ("report", "--from", "yesterday", "--kind", "passages"),
            ("events",),
            ("calendar", "list"),
        ]
        return [each.json(*command, "--json") for command in commands]

    host.env["DOORPOST_DATABASE_URL"] = postgres_url
    host.enrol(2)
    host("calendar", "leave", "s2", "2099-01-01")
    passed(redis, "s2", datetime.now(UTC) - timedelta(minutes=5))
    host("backup", archive := tmp_path / "a.zip")
    before = state(host)
    assert all(before)

    embedded = make_host("embedded")
    embedded("restore", archive)
    embedded("backup", archive)
    [event] = embedded.json("scan", write_video(tmp_path / "clip.mp4", passing(2)))
    assert event["person_id"] == "s2"
    redis.flushall()
    with host.running("serve") as service:
        service.get("/healthz")
        host("restore", archive, "--yes")
    assert state(host) == before


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-30], lambda b: b[:500] + bytes([b[500] ^ 1]) + b[501:]]
)
def test_a_damaged_backup_is_refused_before_anything_changes(host, site, tmp_path, damage):
    host.enrol(2)
    host("backup", archive := tmp_path / "a.zip")
    archive.write_bytes(damage(archive.read_bytes()))
    before = site.gallery.head()
    assert "damaged" in host("restore", archive, "--yes", status=1).stderr
    assert site.gallery.head() == before
