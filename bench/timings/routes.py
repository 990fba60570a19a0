"""The API's routes. A step names one by its id, and takes its method and path from the spec."""

import json
import re
import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import httpx2

from bench.timings.console import PASSWORD
from bench.timings.site import Site
from bench.timings.steps import StepError
from records.reports.rows import Kind

KEPT_BYTES = 10_000
OF_NOW = "inside", "muster"
OF_A_PERIOD = [kind for kind in get_args(Kind) if kind not in OF_NOW]
LEFT_OUT = {
    **dict.fromkeys(
        ("preview", "walk_test", "find_streams", "try_camera"), "takes as long as one camera does"
    ),
    "follow_events": "waits for the next event; see bench.live",
    "ask_for_backup": "only has the service do what `doorpost backup` does",
}


@dataclass(frozen=True)
class Call:
    route: str
    """An id in the spec, or else a path."""
    values: dict[str, Any] = field(default_factory=dict)
    """For the path and the query."""
    body: dict[str, Any] | None = None
    upload: str | None = None
    keeps: dict[str, str] = field(default_factory=dict)
    """The names under which later steps know fields of the answer."""
    key: str | None = "key"
    """The name of the key that it sends. Without one, it sends the session's cookie."""

    @property
    def label(self) -> str:
        values = " ".join(f"{name}={value}" for name, value in self.values.items())
        limited = "(limited)" if self.key == "limited_key" else ""
        return " ".join(filter(None, ("API", self.route, values, limited)))

    def run(self, site: Site) -> None:
        method, path = operations(site.spec).get(self.route, ("get", self.route))
        query = site.filled(self.values)
        path = re.sub(r"\{(\w+)\}", lambda name: str(query.pop(name[1])), path)
        headers = {"X-CSRF-Token": site.known.get("csrf", "")}
        if self.key:
            headers = {"Authorization": f"Bearer {site.known[self.key]}"}
        content = Path(site.folder, site.filled(self.upload)).read_bytes() if self.upload else None
        request = site.client.build_request(
            method,
            path,
            params=query,
            json=site.filled(self.body),
            content=content,
            headers=headers,
        )
        answer = _send(site, request)
        for name, key in self.keeps.items():
            value = json.loads(answer)[key]
            site.known[name] = str(value[0] if isinstance(value, list) else value)


def _send(site: Site, request: httpx2.Request) -> bytes:
    """Reads the whole answer, and returns its start."""
    start, deadline_s = b"", time.monotonic() + site.limit_s
    try:
        with closing(site.client.send(request, stream=True)) as response:
            for chunk in response.iter_bytes():
                start += chunk[: KEPT_BYTES - len(start)]
                if time.monotonic() > deadline_s:
                    raise TimeoutError
    except httpx2.TimeoutException:
        raise TimeoutError from None
    except httpx2.TransportError as error:
        raise StepError(repr(error)) from None
    if not response.is_success:
        raise StepError(f"{response.status_code} {start.decode()}")
    return start


def operations(spec: dict[str, Any]) -> dict[str, tuple[str, str]]:
    """The method and the path of each route, by its id."""
    return {
        operation["operationId"]: (method, path)
        for path, methods in spec["paths"].items()
        for method, operation in methods.items()
    }


BASELINE = Call("/healthz")
PERSON = {"person_id": "{person}"}
MONTH = {"from": "{first}", "to": "{last}"}
NEWCOMER = {"person_id": "hired"}
READINGS = [
    *map(Call, ("/", "/readyz", "/metrics", "who_am_i", "list_choices", "advise", "list_alarms")),
    *map(Call, ("list_backups", "list_cameras", "list_closed_months", "list_rules", "list_models")),
    *map(Call, ("list_accounts", "list_settings", "list_setting_changes", "list_people")),
    *map(Call, ("list_events", "get_today", "read_audit", "search_audit", "export_audit")),
    Call("list_people", {"q": "muller"}),
    Call("get_person", PERSON),
    Call("export_person", PERSON),
    Call("list_events", PERSON),
    Call("list_events", {"type": "spoof", "access": "allowed"}),
    Call("search_audit", {"q": "nowhere"}),
    *(Call("get_report", {"kind": kind, "format": "csv"} | MONTH) for kind in OF_A_PERIOD),
    *(Call("get_report", {"kind": kind}) for kind in OF_NOW),
    Call("get_attendance", MONTH),
    Call("get_day", PERSON | {"date": "{last}"}),
    Call("list_review", MONTH),
    Call("list_calendar", MONTH),
    Call("list_calendar", PERSON),
    *(
        Call(route, key="limited_key")
        for route in ("list_people", "advise", "list_events", "get_today", "list_calendar")
    ),
]
CHANGES = [
    [Call("punch", body=PERSON | {"id": "bench"})],
    [Call("correct", body=PERSON | {"kind": "add", "time": "{last}T03:00", "reason": "bench"})],
    [Call("decide_review", MONTH | {"site": "depot"}, {"verdict": "accept"})],
    [Call("add_public_holidays", body={"country": "FR", "site": "office"})],
    [
        Call("import_roster", {"dry_run": True}, upload="roster.csv"),
        Call("import_roster", upload="roster.csv"),
    ],
    [
        Call("add_person", body=NEWCOMER | {"name": "Ada Lovelace"}),
        Call("add_photo", NEWCOMER, upload="{other_photo}"),
        Call("save_person", NEWCOMER, {"department": "{department}"}, keeps={"id": "photo_ids"}),
        Call("get_photo", NEWCOMER | {"photo_id": "{id}"}),
        Call("delete_photo", NEWCOMER | {"photo_id": "{id}"}),
    ],
    [Call(route, {"person_id": "e0003"}) for route in ("retire_person", "reinstate_person")],
    [
        Call(
            "add_to_calendar",
            body={"kind": "leave", "person_id": "e0004", "first": "{tomorrow}"},
            keeps={"entry": "id"},
        ),
        Call("remove_from_calendar", {"entry_id": "{entry}"}),
    ],
    [
        Call("add_account", body={"name": "ben", "kind": "user", "role": "viewer"}),
        Call("limit_account", {"name": "ben"}, {"departments": [], "sites": ["plant"]}),
        Call("invite", {"name": "ben"}, keeps={"invitation": "secret"}),
        Call("use_ticket", body={"ticket": "{invitation}", "password": PASSWORD}),
        Call("sign_in", body={"name": "ben", "password": PASSWORD}, keeps={"csrf": "csrf_token"}),
        Call("sign_out", key=None),
        Call("remove_account", {"name": "ben"}),
    ],
    [
        Call(
            "save_setting",
            {"name": "shifts.short"},
            {"value": {"parts": ["10:00-14:00"]}, "version": 0},
            keeps={"version": "version"},
        ),
        Call("remove_setting", {"name": "shifts.short", "version": "{version}"}),
    ],
]
HEAVY = [
    [
        Call("close_month", {"month": "{month}", "force": True}),
        Call("reopen_month", {"month": "{month}"}, {"reason": "bench"}),
    ],
    [Call("erase_person", {"person_id": "e0005"})],
    [Call("download_fresh_backup")],
]
SWAP = [
    Call("compare", body={"pack": "second"}),
    Call("swap", body={"pack": "second", "force": True}),
    Call("roll_back", body={"to": "sface"}),
]
STORED_BACKUP = [
    Call(route, {"name": "{backup}"}) for route in ("download_stored_backup", "delete_backup")
]
