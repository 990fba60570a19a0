"""Each change, made once on the command line and once through the API, from the same start."""

import getpass
import json
import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pytest
from fastapi.testclient import TestClient

from doorpost.actions import accounts, backups, enrolment, models, months, restoring
from doorpost.demo.footage import orl_photo
from doorpost.installation import Installation
from doorpost.runtime.background_jobs import BackgroundJobs
from doorpost.runtime.supervisor import Supervisor
from doorpost.settings import Settings
from doorpost.web.app import API, make_app
from gallery.enrolment.enroller import EnrolOptions
from records.accounts import Account
from records.database import tables
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact
from stream.scenes import SceneSettings
from tests.support.command import Host
from tests.support.packs import derived_pack
from tests.support.records import passed
from tests.support.waiting import wait_until

KEY = "clerk"
PHOTO = orl_photo(4, 1)
ROSTER = "id,name,department\nana,Ana,Sales\ncy,Cy,Stores\n"
WHY = f"--why forgot --by {KEY}"
LIMIT = {"departments": ["Sales", "Stores"], "sites": ["default"]}
ENTRY = "an entry on 2026-03-02 at 07:00"
YESTERDAY = (datetime.now(UTC) - timedelta(1)).date()


class Change(NamedTuple):
    command: str
    request: str
    body: dict | bytes | None
    entries: list[tuple]
    """Action, person and detail. {twin} stands for the id of that model."""
    alters: bool = True


def correction(kind, **fields):
    return {"kind": kind, "reason": "forgot", **fields}


CHANGES = {
    "add a user": Change(
        "users add dee --role operator",
        "POST /accounts",
        {"name": "dee", "kind": "user", "role": "operator"},
        [("added a user", None, "dee, operator")],
    ),
    "add a key": Change(
        "keys add pay",
        "POST /accounts",
        {"name": "pay", "kind": "key", "role": "viewer"},
        [("added a key", None, "pay, viewer")],
    ),
    "add a limited key": Change(
        "keys add gate --role punch --department Sales --department Stores --site default",
        "POST /accounts",
        {"name": "gate", "kind": "key", "role": "punch"} | LIMIT,
        [("added a key", None, "gate, punch, department Sales or Stores, site default")],
    ),
    "limit a user": Change(
        "users limit eve --department Sales --department Stores --site default",
        "PUT /accounts/eve/limit",
        LIMIT,
        [
            (
                "changed an account's limit",
                None,
                "eve: from “everyone” to “department Sales or Stores, site default”",
            )
        ],
    ),
    "punch": Change(
        f"punch ana --id 7 --device gate --time {YESTERDAY}T12:00 --direction in",
        "POST /punches",
        {
            "id": "7",
            "person_id": "ana",
            "device": "gate",
            "time": f"{YESTERDAY}T12:00",
            "direction": "in",
        },
        [("recorded a punch", "ana", f"Punched in on {YESTERDAY} at 12:00, at gate")],
    ),
    "invite": Change(
        "users link eve",
        "POST /accounts/eve/invitation",
        None,
        [("invited a user", None, "eve")],
        alters=False,
    ),
    "remove a user": Change(
        "users remove eve", "DELETE /accounts/eve", None, [("removed an account", None, "eve")]
    ),
    "add a passage": Change(
        f"correct add ana 2026-03-02T17:00 --direction out {WHY}",
        "POST /corrections",
        correction("add", person_id="ana", time="2026-03-02T17:00", direction="out"),
        [("made a correction", "ana", "Added an exit on 2026-03-02 at 17:00\nReason: forgot")],
    ),
    "void a passage that is still in the stream": Change(
        f"correct void unrecorded {WHY}",
        "POST /corrections",
        correction("void", target="unrecorded"),
        [("made a correction", "ana", f"Voided {ENTRY}\nReason: forgot")],
    ),
    "accept a spoof that is still in the stream": Change(
        f"correct accept refused {WHY}",
        "POST /corrections",
        correction("accept", target="refused"),
        [("made a correction", "bo", f"Accepted a refused face as {ENTRY}\nReason: forgot")],
    ),
    "excuse a day": Change(
        f"correct excuse bo 2026-03-02 {WHY}",
        "POST /corrections",
        correction("excuse", person_id="bo", date="2026-03-02"),
        [("made a correction", "bo", "Excused 2026-03-02\nReason: forgot")],
    ),
    "keep a day": Change(
        f"review keep ana 2026-03-02 {WHY}",
        "POST /review?person_id=ana&from=2026-03-02&to=2026-03-02",
        {"verdict": "keep", "reason": "forgot"},
        [("reviewed days", "ana", "Left unchanged: 2026-03-02\nReason: forgot")],
    ),
    "book leave": Change(
        "calendar leave ana 2026-03-03T12:00 --type sick",
        "POST /calendar",
        {
            "kind": "leave",
            "person_id": "ana",
            "first": "2026-03-03",
            "start": "12:00",
            "type": "sick",
        },
        [("gave leave", "ana", "Leave “sick” on 2026-03-03, starting 12:00, paid")],
    ),
    "take leave back": Change(
        "calendar remove booked",
        "DELETE /calendar/booked",
        None,
        [("removed a leave or holiday", "bo", "Leave “leave” on 2026-04-01, paid")],
    ),
    "add public holidays": Change(
        "calendar holidays DE --region BY --year 2026",
        "POST /public-holidays",
        {"country": "DE", "region": "BY", "years": [2026]},
        [("added public holidays", None, "DE-BY, 2026 to 2026, 12 days")],
    ),
    "close a month": Change(
        "month close 2/2026",
        "POST /months/2026-02/closing",
        None,
        [("closed a month", None, "2026-02")],
    ),
    "reopen a month": Change(
        "month reopen 2026-01 --why forgot",
        "POST /months/2026-01/reopening",
        {"reason": "forgot"},
        [("reopened a month", None, "2026-01: forgot")],
    ),
    "add a photo": Change(
        f"enroll {PHOTO} --person cy",
        "POST /people/cy/photos",
        PHOTO.read_bytes(),
        [("added a photo", "cy", "")],
    ),
    "import a roster": Change(
        "enroll --roster staff.csv",
        "POST /roster",
        ROSTER.encode(),
        [
            (
                "changed a person",
                "ana",
                "Name: set to “Ana”\nDepartment: set to “Sales”\nFrom a roster",
            ),
            (
                "added a person",
                "cy",
                "Name: set to “Cy”\nDepartment: set to “Stores”\nFrom a roster",
            ),
            ("imported a roster", None, "People listed: 2, added: 1, changed: 1"),
        ],
    ),
    "retire": Change(
        "people retire ana", "POST /people/ana/retirement", None, [("retired a person", "ana", "")]
    ),
    "bring back": Change(
        "people reinstate gone",
        "DELETE /people/gone/retirement",
        None,
        [("brought a person back", "gone", f"Retired since {YESTERDAY}")],
    ),
    "erase": Change(
        "people erase ana --yes", "DELETE /people/ana", None, [("erased a person", None, "")]
    ),
    "swap": Change(
        "models swap twin",
        "POST /models/swap",
        {"pack": "twin"},
        [("began a swap", None, "{twin}"), ("swapped the model", None, "{twin}")],
    ),
    "roll back": Change(
        "models rollback", "POST /models/rollback", None, [("rolled back", None, "{twin}")]
    ),
    "export a person": Change(
        "people show ana --export",
        "GET /people/ana/export",
        None,
        [("exported a person", "ana", "")],
    ),
    "export a report": Change(
        "report --person ana --from 2026-03-02 --to 2026-03-03 -o days.csv",
        "GET /reports/days?person_id=ana&from=2026-03-02&to=2026-03-03&format=csv",
        None,
        [("exported a report", "ana", "days, 2026-03-02 to 2026-03-03")],
    ),
}
REFUSALS = {
    "a date without a time": (
        f"correct add ana 2026-03-02 {WHY}",
        2,
        "POST /corrections",
        correction("add", person_id="ana", time="2026-03-02"),
    ),
    "a date with only an offset": (
        f"correct add ana 2026-03-02+01:00 {WHY}",
        2,
        "POST /corrections",
        correction("add", person_id="ana", time="2026-03-02+01:00"),
    ),
    "a period that runs backwards": (
        "report --kind inside --from 2026-03-09 --to 2026-03-02 --json",
        2,
        "GET /reports/inside?from=2026-03-09&to=2026-03-02",
        None,
    ),
    "an id that nobody has": ("people retire nobody", 1, "POST /people/nobody/retirement", None),
    "a name that is taken": (
        "users add Eve",
        1,
        "POST /accounts",
        {"name": "Eve", "kind": "user", "role": "viewer"},
    ),
    "a mistyped site": (
        "users limit eve --site defualt",
        2,
        "PUT /accounts/eve/limit",
        {"departments": [], "sites": ["defualt"]},
    ),
    "a column without its heading": (
        "enroll --roster staff.csv --column id",
        2,
        "POST /roster?column=id",
        ROSTER.encode(),
    ),
}
WITHOUT_A_COMMAND = {
    "ask_for_backup",
    "delete_backup",
    "sign_in",
    "use_ticket",
    "sign_out",
    "add_person",
    "save_person",
    "delete_photo",
    "compare",
    "save_setting",
    "remove_setting",
    "find_streams",
    "try_camera",
}


def opened(host, models_dir):
    own = {"data_dir": host.data_dir, "models_dir": models_dir}
    return Installation(Settings().model_copy(update=own)).opened()


@pytest.fixture(scope="module")
def start(tmp_path_factory, models_dir, pack_store, engine):
    """A backup with three people, two accounts and a previous pack; its key; that pack's id."""
    host = Host(tmp_path_factory.mktemp("start"), models_dir, pack_store.cache_dir)
    with opened(host, models_dir) as inside:
        enroller = enrolment.make_enroller(inside, EnrolOptions())
        for person_id, subject in (("ana", 2), ("bo", 3)):
            enrolment.add_photo(inside, "test", enroller, person_id, orl_photo(subject, 1))
        twin = inside.engine(str(derived_pack(engine, host.folder / "twin", np.eye(128))))
        for each in (twin, engine):
            models.swap_to(inside, "test", each, force=False)
        accounts.add_account(inside, "test", Account("eve", "user", "viewer"))
        secret = accounts.add_account(inside, "test", Account(KEY, "key", "admin"))
        noon_s = datetime.fromisoformat(f"{YESTERDAY}T12:00Z").timestamp()
        inside.gallery.update("gone", lambda new: replace(new, retired_s=noon_s), create=True)
        months.close_month(inside, "test", "2026-01")
        with inside.database.begin() as connection:
            day = date(2026, 4, 1)
            dated_facts.add(connection, [DatedFact("bo", "leave", "leave", day, day, "booked")])
        backups.back_up(inside, "test", archive := host.folder / "start.zip")
    return archive, secret, twin.model_id


class Side:
    """A copy of the start, with both ways in."""

    def __init__(self, host, inside, archive, secret):
        restoring.restore(inside, "test", archive, replace=False)
        passed(inside.redis, "ana", "2026-03-02T08:00", "in", id="unrecorded")
        passed(inside.redis, "bo", "2026-03-02T08:00", "in", id="refused", type="spoof")
        (host.folder / "staff.csv").write_text(ROSTER)
        self.host, self.inside = host, inside
        # The jobs are not started, so no recorder hides whether an action catches up by itself.
        self.app = make_app(inside, Supervisor(), BackgroundJobs(inside))
        self._client = TestClient(self.app, headers={"Authorization": f"Bearer {secret}"})

    def request(self, line, body):
        method, path = line.split()
        content = {"content": body} if isinstance(body, bytes) else {"json": body}
        reply = self._client.request(method, API + path, **content)
        if reply.status_code == 202:
            wait_until(lambda: self._client.get(f"{API}/models").json()["swap"]["state"] == "done")
        return reply

    def entries(self):
        """The audit entries since the start, by actor."""
        found = {}
        for entry in reversed(accounts.read_audit_log(self.inside, 2**53, 100)):
            if entry["actor"] != "test":
                row = entry["action"], entry["about"], entry["detail"]
                found.setdefault(entry["actor"], []).append(row)
        return found

    def state(self):
        """All of the gallery and of SQL, less random ids and the times when things were made."""
        store, random = self.inside.gallery, {"id", "mark", "token"}
        random |= {"made_ms", "erased_ms", "expires_ms", "closed_ms"}
        with self.inside.database.connect() as connection:
            rows = {
                table.name: sorted(
                    json.dumps(
                        {key: row[key] for key in row if key not in random}, default=str
                    ).replace(f"{getpass.getuser()} (command line)", KEY)
                    for row in connection.execute(table.select()).mappings()
                )
                for table in tables.metadata.sorted_tables
                if table not in (tables.audit, tables.clock)
            }
        people = [
            replace(each, face_changes_s=len(each.face_changes_s), retired_s=bool(each.retired_s))
            for each in store.people()
        ]
        templates = [(m, dict(store.scan_templates(m, "default"))) for m in store.head().models]
        return rows, people, templates


@pytest.fixture
def make_side(start, make_host, models_dir):
    with ExitStack() as stack:

        def make_side(name):
            host = make_host(name)
            return Side(host, stack.enter_context(opened(host, models_dir)), *start[:2])

        yield make_side


@pytest.mark.long
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_leaves_the_same_state_and_the_same_audit_entry(make_side, start, change):
    terminal, web = make_side("terminal"), make_side("web")
    before = web.state()
    terminal.host(*change.command.split())
    web.request(change.request, change.body).raise_for_status()

    assert terminal.state() == web.state()
    assert (web.state() != before) == change.alters
    entries = [
        (action, who, detail.format(twin=start[2])) for action, who, detail in change.entries
    ]
    assert terminal.entries() == {f"{getpass.getuser()} (command line)": entries}
    assert web.entries() == {KEY: entries}


@pytest.mark.parametrize(
    ("command", "status", "request_line", "body"), REFUSALS.values(), ids=REFUSALS
)
def test_a_refusal_has_the_same_words_and_leaves_nothing(
    make_side, command, status, request_line, body
):
    side = make_side("both")
    before, reply = side.state(), side.request(request_line, body)
    assert side.host(*command.split(), status=status).stderr.strip() == reply.json()["detail"]
    assert (side.state(), side.entries()) == (before, {})


def test_every_route_that_changes_something_is_tried_above(make_side):
    def is_tried(method, path):
        pattern = re.sub("{.*?}", "[^/]+", f"{method.upper()} {path.removeprefix(API)}")
        return any(
            re.fullmatch(pattern, change.request.partition("?")[0]) for change in CHANGES.values()
        )

    untried = {
        operation["operationId"]
        for path, methods in make_side("web").app.openapi()["paths"].items()
        for method, operation in methods.items()
        if method != "get" and not is_tried(method, path)
    }
    assert untried == WITHOUT_A_COMMAND


def test_no_two_routes_share_a_name(make_side):
    """A route's name is its id in the spec, by which its known parameters are looked up."""
    paths = make_side("web").app.openapi()["paths"].values()
    names = [operation["operationId"] for methods in paths for operation in methods.values()]
    assert len(names) == len(set(names))


def test_a_comparison_gives_the_reason_for_which_the_swap_is_refused(make_side):
    side = make_side("both")
    side.host.configure("[scenes.vault]\nthreshold = 0.6")
    side.inside.settings = side.inside.settings.model_copy(
        update={"scenes": {"vault": SceneSettings(threshold=0.6)}}
    )
    objection = side.request("POST /models/comparison", {"pack": "twin"}).json()["objection"]
    assert "vault has a fixed threshold" in objection
    assert objection in side.host("models", "swap", "twin", status=1).stderr
