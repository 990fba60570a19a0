"""People, their photos, and rosters."""

import io
import threading
import unicodedata
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.convertors import PathConvertor, register_url_convertor

from doorpost import erasure, reporting, rostering, safekeeping
from doorpost.web.access import Admin, Operator, Viewer
from doorpost.web.api.common import FILE, UPLOAD, Body, Text, Word, uploaded
from gallery.enrolment import Options, Outcome
from gallery.lookalikes import lookalikes
from records import lookup
from records.database import now_ms
from records.dates import Order
from records.roster import roster_of
from records.settings import DAY_MS

ADVICE_DAYS = 30
ADVICE_ROWS = 100


class _PersonId(PathConvertor):
    """An id may hold slashes, as HR/0042 does, but is none if it ends as one of our routes."""

    regex = "(?!.*/(?:photos(?:/[^/]*)?|export|retirement)$).+"


register_url_convertor("person", _PersonId())
router = APIRouter(tags=["people"])
_enrolling = threading.Lock()
Upload = Annotated[bytes, Depends(uploaded)]
Items = Annotated[list[Word], Field(max_length=50)]


class PersonOut(BaseModel):
    person_id: str
    name: str | None
    photos: int
    sites: list[str]
    department: str | None
    shift: str | None
    groups: list[str]
    consent_date: date | None
    valid_from: date | None
    valid_until: date | None
    photo_ids: list[str]


class PersonIn(Body):
    """What is left out stays as it is. Null clears a field."""

    name: Text | None = None
    department: Text | None = None
    shift: Text | None = None
    sites: Items | None = None
    groups: Items | None = None
    consent_date: date | None = None
    valid_from: date | None = None
    valid_until: date | None = None


class People(BaseModel):
    total: int
    people: list[PersonOut]
    departments: list[str]
    shifts: list[str]


class RosterRow(BaseModel):
    person_id: str
    status: str
    has_photo: bool
    changes: list[str]


class Imported(BaseModel):
    people: list[RosterRow]
    remarks: list[str]


class Named(BaseModel):
    person_id: str
    name: str | None


class Weak(Named):
    passages: int
    margin: float
    """By how much they pass the threshold, on average."""


class Alike(BaseModel):
    people: list[Named]
    score: float


class Advice(BaseModel):
    weak: list[Weak]
    alike: list[Alike]


@router.get("/people")
def list_people(
    caller: Viewer,
    q: Annotated[Text, Query(description="Part of an id, a name or a department.")] = "",
    department: Text = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> People:
    rows, words = reporting.describe(caller.host, caller.host.store.people()), _folded(q).split()
    departments = sorted({row["department"] for row in rows} - {None})
    found = [
        row
        for row in rows
        if department in ("", row["department"])
        if (text := _folded(f"{row['person_id']} {row['name'] or ''} {row['department'] or ''}"))
        if all(word in text for word in words)
    ]
    found.sort(key=lambda row: _folded(row["name"] or row["person_id"]))
    page = [PersonOut(**row) for row in found[offset : offset + limit]]
    shifts = list(caller.host.settings.shifts)
    return People(total=len(found), people=page, departments=departments, shifts=shifts)


@router.get("/advice")
def advise(caller: Viewer) -> Advice:
    """Who needs a better photo, and who looks like someone else."""
    host, head = caller.host, caller.host.store.head()

    def named(person_id: str) -> Named:
        person = host.store.person(person_id)
        return Named(person_id=person_id, name=person.name if person else None)

    with host.database.connect() as connection:
        weak = lookup.weakly_matched(connection, now_ms() - ADVICE_DAYS * DAY_MS, ADVICE_ROWS)
    curve = host.active_manifest().calibration
    alike = lookalikes(host.store, head.active, curve, ADVICE_ROWS) if head and curve else []
    return Advice(
        weak=[Weak(**vars(named(who)), passages=n, margin=margin) for who, n, margin in weak],
        alike=[Alike(people=[named(a), named(b)], score=score) for a, b, score in alike],
    )


@router.post("/roster", openapi_extra=UPLOAD)
def import_roster(
    caller: Operator,
    content: Upload,
    dry_run: bool = False,
    column: Annotated[list[Text], Query(description="FIELD=HEADING")] = [],  # noqa: B006
    date_order: Order | None = None,
    since: date | None = None,
) -> Imported:
    """The body is a CSV or XLSX file. Its column of photo files is not followed."""
    columns = {field: heading for field, _, heading in (each.partition("=") for each in column)}
    options = rostering.ImportOptions(columns, date_order, since, dry_run)
    changes, remarks = rostering.import_file(caller.host, content, "The roster", options)
    if not dry_run:
        caller.audit("imported a roster", None, f"{len(changes)} people")
    rows = [RosterRow(**rostering.described(c, bool(c.person.photo_ids))) for c in changes]
    return Imported(people=rows, remarks=remarks)


@router.post("/people/{person_id:path}/photos", openapi_extra=UPLOAD)
def add_photo(
    person_id: Word,
    caller: Operator,
    content: Upload,
    request: Request,
    allow_lookalike: bool = False,
    allow_mismatch: bool = False,
) -> Outcome:
    """The body is one image. A refusal is an ordinary answer, with its reason."""
    state = vars(request.app.state)
    with _enrolling:
        if "enroller" not in state:  # it holds the networks and a copy of the gallery
            state["enroller"] = caller.host.enroller(Options())
        enroller = state["enroller"]
        enroller.options = Options(allow_lookalike=allow_lookalike, allow_mismatch=allow_mismatch)
        outcome: Outcome = enroller.enrol_bytes(content, "upload", person_id)
    if outcome.status == "enrolled":
        caller.audit("added a photo", outcome.person_id)
    return outcome


@router.get(
    "/people/{person_id:path}/photos/{photo_id}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": FILE}}},
)
def get_photo(person_id: Word, photo_id: Word, caller: Operator) -> Response:
    store = caller.host.store
    for photo in store.photos(store.require(person_id)):
        if photo.photo_id == photo_id:
            return Response(photo.cutout_jpeg, media_type="image/jpeg")
    raise HTTPException(404, "They have no such photo.")


@router.delete("/people/{person_id:path}/photos/{photo_id}", status_code=204)
def delete_photo(person_id: Word, photo_id: Word, caller: Operator) -> None:
    person = caller.host.store.require(person_id)
    if photo_id not in person.photo_ids:
        raise HTTPException(404, "They have no such photo.")
    caller.host.store.update(
        person.person_id,
        lambda now: now.with_photos(tuple(each for each in now.photo_ids if each != photo_id)),
    )
    caller.host.scrub()
    caller.audit("deleted a photo", person.person_id)


@router.post("/people/{person_id:path}/retirement", status_code=204)
def retire_person(person_id: Word, caller: Operator) -> None:
    """Deletes the face, and keeps the attendance."""
    person = erasure.retire(caller.host, caller.host.store.require(person_id).person_id)
    caller.host.scrub()
    caller.audit("retired a person", person.person_id)


@router.get(
    "/people/{person_id:path}/export",
    response_class=Response,
    responses={200: {"content": {"application/zip": FILE}}},
)
def export_person(person_id: Word, caller: Admin) -> Response:
    """All that is held on them."""
    person = caller.host.store.require(person_id)
    caller.audit("exported a person", person.person_id)
    safekeeping.export_person(caller.host, person, file := io.BytesIO())
    headers = {"Content-Disposition": 'attachment; filename="person.zip"'}
    return Response(file.getvalue(), media_type="application/zip", headers=headers)


@router.get("/people/{person_id:person}")
def get_person(person_id: Word, caller: Viewer) -> PersonOut:
    return PersonOut(**reporting.describe(caller.host, [caller.host.store.require(person_id)])[0])


@router.patch("/people/{person_id:person}")
def save_person(person_id: Word, fields: PersonIn, caller: Operator) -> PersonOut:
    """Adds a person, or changes them from today, as one row of a roster would."""
    given = fields.model_dump(mode="json", exclude_unset=True)
    row = {
        key: ",".join(value) if isinstance(value, list) else value or ""
        for key, value in given.items()
    }
    [change], _ = rostering.import_roster(
        caller.host, roster_of(row | {"id": person_id}), rostering.ImportOptions()
    )
    caller.audit("changed a person", change.person.person_id, ", ".join(given))
    return get_person(change.person.person_id, caller)


@router.delete("/people/{person_id:person}")
def erase_person(person_id: Word, caller: Admin) -> erasure.Receipt:
    """For good. The receipt lists what could not be reached."""
    receipt = erasure.erase(caller.host, erasure.require_erasable(caller.host, person_id))
    caller.audit("erased a person")
    return receipt


def _folded(text: str) -> str:
    """So that pena finds Peña."""
    if text.isascii():
        return text.lower()
    return "".join(
        c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c)
    )
