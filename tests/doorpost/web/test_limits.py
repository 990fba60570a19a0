"""Every operation of the API's spec, called by accounts that are limited to a department or a site.

A new operation fails here until it has an entry in REQUESTS.
"""

import hashlib
import io
import itertools
import json
import re
import zipfile
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from doorpost.actions import calendar, enrolment, rosters
from doorpost.demo.footage import orl_photo
from doorpost.installation import Installation
from doorpost.settings import Settings
from gallery.enrolment.enroller import EnrolOptions
from records import erased_people
from stream.worker.preview import CHANNEL
from stream.worker.status import CameraStatus, WorkerStatus, announce
from tests.support.command import Host
from tests.support.records import hint, passed
from tests.support.served import served

INSIDER, OUTSIDER = "ina-1", "otto-9"
SPARE = "sam-2"
"""The insider at whom requests are aimed, so that they change nothing about INSIDER."""
SECRETS = (OUTSIDER, "Ottokar", "Secretariat")
"""The outsider's id, name and department."""
SITE_SECRETS = ("annex",)
ROSTER = f"""id,name,department,sites
{INSIDER},Ina,Sales,default
{SPARE},Sam,SALES,default
{OUTSIDER},Ottokar,Secretariat,annex"""
PHOTOS = {INSIDER: orl_photo(2, 1), SPARE: orl_photo(3, 1), OUTSIDER: orl_photo(4, 1)}
LIMITS = {"department": {"departments": ["sales"]}, "site": {"sites": ["default"]}}
LAST_IN_STREAM = "the-last-one"
PERIOD = "from={day}&to={today}"


class Ask(NamedTuple):
    """One request, in whose line and body the names in braces are filled in.

    {day} is two days ago, and {today} today. The name of a parameter with an enum in the spec, such
    as {format}, stands for each of its values. {who}, {photo}, {passage} and {spoof} aim at a
    person. Such a request is made three times: for the outsider it must get the same answer as for
    an id that nobody has, and for an insider it must succeed.
    """

    line: str
    body: dict | bytes | None = None
    shows: str | None = None
    """What the answer must hold."""
    status: int | dict[str, int] | None = None
    """The status, if not one of success, also for an insider. It may differ by the limit."""


def correction(kind, **fields):
    return Ask("POST /corrections", {"kind": kind, "reason": "forgot", **fields})


def for_admins(line, body=None):
    return [Ask(line, body, status=403)]


NEW = {"department": "Sales", "sites": ["default"]}
REQUESTS = {
    "sign_in": [Ask("POST /session", {"name": "x", "password": "y"}, status=401)],
    "use_ticket": [Ask("POST /session/ticket", {"ticket": "x"}, status=401)],
    "who_am_i": [Ask("GET /session")],
    "sign_out": [Ask("DELETE /session")],
    "list_people": [
        Ask("GET /people", shows=INSIDER),
        Ask("GET /people?q={who}"),
        Ask("GET /people?q=Ottokar", shows='"total":0'),
        Ask("GET /people?department=Secretariat", shows='"total":0'),
    ],
    "list_choices": [Ask("GET /choices", shows="default")],
    "get_person": [Ask("GET /people/{who}")],
    "save_person": [
        Ask("PATCH /people/{who}", {"name": "Renamed"}),
        Ask("PATCH /people/{who}", {"department": "Secretariat", "sites": ["annex"]}, status=403),
        Ask("PATCH /people/new", {"department": "Secretariat", "sites": ["annex"]}, status=403),
        Ask(f"PATCH /people/{OUTSIDER}", NEW, status=409),
        Ask(f"PATCH /people/0{OUTSIDER.upper()}", NEW, status=409),
    ],
    "add_person": [
        Ask(
            "POST /people",
            {"person_id": "new", "department": "Secretariat", "sites": ["annex"]},
            status=403,
        ),
        Ask("POST /people", NEW | {"person_id": SPARE}, status=409),
        Ask("POST /people", NEW | {"person_id": OUTSIDER}, "is not free", status=409),
    ],
    "retire_person": [Ask("POST /people/{who}/retirement")],
    "reinstate_person": [Ask("DELETE /people/{who}/retirement")],
    "export_person": for_admins("GET /people/{who}/export"),
    "erase_person": for_admins("DELETE /people/{who}"),
    "add_photo": [
        Ask("POST /people/{who}/photos", orl_photo(3, 2).read_bytes()),
        Ask(f"POST /people/{SPARE}/photos", PHOTOS[OUTSIDER].read_bytes(), "refused"),
        Ask(
            f"POST /people/{SPARE}/photos?allow_lookalike=true&allow_mismatch=true",
            PHOTOS[OUTSIDER].read_bytes(),
            "refused",
        ),
        Ask(f"POST /people/{SPARE}/photos", PHOTOS[INSIDER].read_bytes(), INSIDER),
    ],
    "get_photo": [Ask("GET /people/{who}/photos/{photo}")],
    "delete_photo": [Ask("DELETE /people/{who}/photos/{photo}")],
    "import_roster": for_admins("POST /roster", f"id,department\n{OUTSIDER},Sales".encode()),
    "advise": [Ask("GET /advice", shows=INSIDER)],
    "list_alarms": [Ask("GET /alarms", shows="default-door")],
    "list_backups": for_admins("GET /backups"),
    "ask_for_backup": for_admins("POST /backups"),
    "download_fresh_backup": for_admins("GET /backup"),
    "download_stored_backup": for_admins("GET /backups/x"),
    "delete_backup": for_admins("DELETE /backups/x"),
    "list_cameras": [Ask("GET /cameras", shows="default-door")],
    "preview": [
        Ask("GET /cameras/default-door/preview", status={"department": 403, "site": 200}),
        Ask("GET /cameras/annex-door/preview", status={"department": 403, "site": 404}),
    ],
    "find_streams": for_admins("POST /camera-streams", {"host": "/"}),
    "try_camera": for_admins("POST /camera-trials", {"value": {}}),
    "walk_test": for_admins("GET /cameras/default-door/walk-test"),
    "list_events": [
        Ask("GET /events?limit=1000", shows=INSIDER),
        Ask("GET /events?type={type}&limit=1000"),
        Ask("GET /events?person_id={who}"),
        Ask("GET /events?site=annex", shows='"events":[]'),
    ],
    "follow_events": [Ask("GET /events/live", shows=INSIDER)],
    "punch": [Ask("POST /punches", {"id": "{passage}", "person_id": "{who}"})],
    "get_report": [
        Ask(f"GET /reports/{{kind}}?{PERIOD}&format={{format}}", shows=INSIDER),
        Ask(f"GET /reports/{{kind}}?{PERIOD}&format={{format}}&department=Secretariat"),
        Ask(f"GET /reports/{{kind}}?{PERIOD}&person_id={{who}}"),
        Ask(f"GET /reports/days?{PERIOD}&site=annex", status={"department": 200, "site": 409}),
    ],
    "get_today": [
        Ask("GET /today", shows=INSIDER),
        Ask("GET /today?group={group}"),
        Ask("GET /today?q={who}"),
    ],
    "correct": [
        correction("add", person_id="{who}", time="{day}T17:00"),
        correction("excuse", person_id="{who}", date="{day}"),
        correction("stayed", person_id="{who}", date="{day}"),
        correction("void", target="{passage}"),
        correction("accept", target="{spoof}"),
    ],
    "get_attendance": [
        Ask(f"GET /attendance?{PERIOD}", shows=INSIDER),
        Ask(f"GET /attendance?{PERIOD}&q={{who}}"),
        Ask(f"GET /attendance?{PERIOD}&person_id={{who}}"),
    ],
    "get_day": [Ask("GET /attendance/day?person_id={who}&date={day}")],
    "list_review": [
        Ask(f"GET /review?{PERIOD}", shows=INSIDER),
        Ask(f"GET /review?{PERIOD}&person_id={{who}}"),
    ],
    "decide_review": [
        Ask(f"POST /review?{PERIOD}&person_id={{who}}", {"verdict": "keep"}),
        Ask(f"POST /review?{PERIOD}&q=Ottokar", {"verdict": "keep"}, '"decided":0'),
    ],
    "list_calendar": [Ask("GET /calendar", shows=INSIDER), Ask("GET /calendar?person_id={who}")],
    "add_to_calendar": [
        Ask("POST /calendar", {"kind": "leave", "person_id": "{who}", "first": "{today}"}),
        Ask(
            "POST /calendar",
            {"kind": "shift", "person_id": "{who}", "first": "{day}", "shift": "off"},
        ),
        Ask("POST /calendar", {"kind": "holiday", "first": "{day}"}, status=403),
    ],
    "add_public_holidays": for_admins("POST /public-holidays", {"country": "DE"}),
    "remove_from_calendar": [Ask("DELETE /calendar/{leave}")],
    "list_closed_months": [Ask("GET /months")],
    "close_month": for_admins("POST /months/2026-03/closing"),
    "reopen_month": for_admins("POST /months/2026-03/reopening", {"reason": "x"}),
    "list_rules": [Ask("GET /rules")],
    "list_settings": for_admins("GET /settings"),
    "list_setting_changes": for_admins("GET /setting-changes"),
    "save_setting": for_admins("PUT /settings/pay", {"value": {}, "version": 0}),
    "remove_setting": for_admins("DELETE /settings/pay?version=1"),
    "list_models": [Ask("GET /models")],
    "compare": for_admins("POST /models/comparison", {"pack": "x"}),
    "swap": for_admins("POST /models/swap", {"pack": "x"}),
    "roll_back": for_admins("POST /models/rollback"),
    "list_accounts": for_admins("GET /accounts"),
    "add_account": for_admins("POST /accounts", {"name": "x", "kind": "key", "role": "viewer"}),
    "limit_account": for_admins("PUT /accounts/site/limit", {"departments": [], "sites": []}),
    "invite": for_admins("POST /accounts/x/invitation"),
    "remove_account": for_admins("DELETE /accounts/admin"),
    "read_audit": for_admins("GET /audit"),
    "search_audit": for_admins("GET /audit/entries"),
    "export_audit": for_admins("GET /audit/export"),
}


class Workplace:
    """Two sites, at which an insider and an outsider have every kind of record."""

    def __init__(self, inside, client_of):
        self.inside, self._now = inside, datetime.now(UTC)
        self._then = (self._now - timedelta(2)).replace(hour=8, minute=0, second=0, microsecond=0)
        self.dates = {"day": str(self._then.date()), "today": str(self._now.date())}
        rosters.import_file(inside, "test", ROSTER.encode(), "", rosters.ImportOptions())
        self._enroller = enrolment.make_enroller(inside, EnrolOptions())
        self.clients = {name: client_of(name, "operator", **LIMITS[name]) for name in LIMITS}
        self.admin = client_of("admin", "admin")
        paths = self.admin.get("/openapi.json").json()["paths"]
        self.operations = {
            operation["operationId"]: operation | {"method": method.upper(), "path": path}
            for path, methods in paths.items()
            for method, operation in methods.items()
        }
        self.targets = {who: self.give_records(who) for who in (OUTSIDER, INSIDER)}
        for who in (OUTSIDER, INSIDER):
            added = {"kind": "add", "person_id": who, "time": f"{self._then:%FT07:00}"}
            self.admin.post("/corrections", json=added | {"reason": "x"}).raise_for_status()
            punch = {"id": who, "person_id": who, "direction": "in"}
            self.admin.post("/punches", json=punch).raise_for_status()
        passed(inside.redis, None, self._then, nearest=hint(OUTSIDER))
        passed(inside.redis, None, self._then, site="annex", nearest=hint(INSIDER))
        passed(inside.redis, None, self._then, site="annex", type="camera_down")
        passed(inside.redis, INSIDER, self._now, "in", id=LAST_IN_STREAM)
        inside.recorder().catch_up()

    def give_records(self, who):
        """Gives them a photo, weak passages and a spoof. Returns the names that aim at those."""
        enrolment.add_photo(self.inside, "test", self._enroller, who, PHOTOS[who])
        site = "annex" if who == OUTSIDER else "default"
        more = {"camera": f"{site}-door", "site": site, "score": 0.51, "threshold": 0.5}
        redis = self.inside.redis
        passed(redis, who, self._now, "in", **more)
        passed(redis, who, self._then, "in", access="denied", **more)
        passage = passed(redis, who, self._then + timedelta(hours=1), "in", **more)
        spoof = passed(redis, who, self._then, "in", type="spoof", **more)
        self.inside.recorder().catch_up()
        photo = hashlib.sha256(PHOTOS[who].read_bytes()).hexdigest()[:16]
        passed(redis, who, self._then + timedelta(hours=2), "out", **more)
        far = self._now.date() + timedelta(30)
        leave = calendar.give_leave(self.inside, "test", who, calendar.LeaveWanted(far, far))
        return {
            "who": who,
            "leave": leave.id,
            "photo": photo,
            "passage": passage["id"],
            "spoof": spoof["id"],
        }

    def variants(self, name, ask):
        """The values to fill in, for each combination of the enums that the request names."""
        enums = enums_of(self.operations[name])
        keys = sorted(enums.keys() & names_in(ask))
        for chosen in itertools.product(*(enums[key] for key in keys)):
            yield self.dates | dict(zip(keys, chosen, strict=True))

    def about_outsider(self):
        with self.inside.database.connect() as connection:
            rows = erased_people.export_rows(connection, OUTSIDER)
        return self.inside.gallery.require(OUTSIDER), rows, self.inside.gallery.person_ids()

    def answer(self, client, ask, values):
        """The status, and all text of the answer."""
        method, path = filled(ask.line, values).split()
        is_file = ask.body is None or isinstance(ask.body, bytes)
        content = ask.body if is_file else filled(json.dumps(ask.body), values)
        headers = {"Last-Event-ID": "0-0"} | (
            {} if is_file else {"Content-Type": "application/json"}
        )
        self._announce_cameras()
        with client.stream(method, path, content=content, headers=headers) as reply:
            if reply.headers.get("content-type", "").startswith("text/event-stream"):
                return reply.status_code, self._stream_text(reply)
            return reply.status_code, unpacked(reply.read())

    def _stream_text(self, reply):
        for site, who in (("annex", OUTSIDER), ("default", INSIDER)):
            frame = {"jpeg": LAST_IN_STREAM, "faces": [{"person_id": who}]}
            self.inside.redis.publish(CHANNEL.format(camera=f"{site}-door"), json.dumps(frame))
        text = ""
        for line in reply.iter_lines():
            text += line
            if LAST_IN_STREAM in line:
                return text
        pytest.fail(f"The stream ended early: {text}")

    def _announce_cameras(self):
        """As a worker would that is overloaded, so that an alarm names each camera."""
        numbers = dict.fromkeys(("up_s", "fps", "templates", "threshold", "threshold_rise"), 1)
        usual = {"lease": "", "address": "", "scene": "door", "reason": "", "cure": None}
        usual |= {"up": True, "keeping_up": False, "preview": True, "extrapolated": False}
        cameras = [
            CameraStatus(name=f"{site}-door", site=site, faces={}, pairs=0, **numbers, **usual)
            for site in ("default", "annex")
        ]
        worker = dict.fromkeys(("name", "model", "provider", "precision"), "one")
        worker |= dict.fromkeys(("pid", "gallery_serial", "gallery_lag_s", "outbox_backlog"), 0)
        status = WorkerStatus(gallery="current", cameras=cameras, offers=[], **worker)
        announce(self.inside.redis, status)


def filled(text, values):
    return re.sub(r"{(\w+)}", lambda name: values[name[1]], text)


def names_in(ask):
    return set(re.findall(r"{(\w+)}", f"{ask.line} {isinstance(ask.body, dict) and ask.body}"))


def unpacked(content):
    """A zip's files, also those of an XLSX, as one text."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content.decode(errors="replace")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return " ".join(name + unpacked(archive.read(name)) for name in archive.namelist())


def enums_of(operation):
    """The values of each parameter that has a fixed set of them."""
    return {
        parameter["name"]: schema["enum"]
        for parameter in operation.get("parameters", ())
        for schema in parameter["schema"].get("anyOf", [parameter["schema"]])
        if "enum" in schema
    }


@pytest.fixture(scope="module")
def workplace(tmp_path_factory, models_dir, pack_store):
    host = Host(tmp_path_factory.mktemp("limits"), models_dir, pack_store.cache_dir)
    own = {"data_dir": host.data_dir, "models_dir": models_dir, "timezone": ZoneInfo("UTC")}
    settings = Settings(sites={"annex": {"workdays": ["mon"]}}).model_copy(update=own)
    with Installation(settings).opened() as inside, served(inside) as client_of:
        yield Workplace(inside, client_of)


def test_every_operation_is_asked_in_every_kind_and_format(workplace):
    assert REQUESTS.keys() == workplace.operations.keys()
    for name, operation in workplace.operations.items():
        path = re.sub("{.*?}", "[^/]+", operation["path"].removeprefix("/api/v1"))
        for ask in REQUESTS[name]:
            assert re.fullmatch(rf"{operation['method']} {path}(\?.*)?", ask.line), name
        needed = enums_of(operation).keys() & {"kind", "format"}
        assert any(needed <= names_in(ask) for ask in REQUESTS[name]), name


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize("name", REQUESTS)
def test_the_outsider_is_neither_seen_nor_changed_and_insiders_are(workplace, name, limit):
    client, before = workplace.clients[limit], workplace.about_outsider()
    secrets = SECRETS + (SITE_SECRETS if limit == "site" else ())

    def answer(ask, values):
        status, text = workplace.answer(client, ask, values)
        sent = filled(f"{ask.line} {isinstance(ask.body, dict) and ask.body}", values)
        leaked = [each for each in secrets if each in text and each not in sent]
        assert not leaked, f"{sent} gave {text}"
        assert workplace.about_outsider() == before, sent
        return status, text

    def masked(ask, values, target):
        status, text = answer(ask, values | target)
        for key, value in target.items():
            text = text.replace(value, key)
        return status, text

    for ask in REQUESTS[name]:
        outsider = workplace.targets[OUTSIDER]
        is_aimed = names_in(ask) & outsider.keys()
        insider = workplace.give_records(SPARE) if is_aimed else {}
        for values in workplace.variants(name, ask):
            if is_aimed:
                nobody = {key: str(uuid4()) for key in outsider}
                assert masked(ask, values, outsider) == masked(ask, values, nobody), ask.line
            status, text = answer(ask, values | insider)
            expected = ask.status[limit] if isinstance(ask.status, dict) else ask.status
            assert status == expected if expected else 200 <= status < 300, (ask.line, values, text)
            assert (ask.shows or "") in text, (ask.line, values)


def test_without_a_limit_the_same_requests_show_the_outsider(workplace):
    """So the test above would notice a leak."""
    for name, asks in REQUESTS.items():
        for ask in asks:
            if ask.line.startswith("GET") and ask.shows == INSIDER:
                for values in workplace.variants(name, ask):
                    assert OUTSIDER in workplace.answer(workplace.admin, ask, values)[1], values
