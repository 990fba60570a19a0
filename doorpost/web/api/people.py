"""People: their records, their export, retirement and erasure."""

import io
import re
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field, field_validator
from starlette.convertors import PathConvertor, register_url_convertor

from doorpost.actions import erasure, limited_changes, people, reinstating, visibility
from doorpost.web.api.schemas import FILE, Body, Day, Reply, ShortText, Text
from doorpost.web.api.search import Searching, folded
from doorpost.web.auth import Admin, Operator, Viewer

PERSON = "/people/{person_id:person}"


class _PersonId(PathConvertor):
    """Lets an id hold slashes, as HR/0042 does, unless the path ends like another route."""

    regex = "(?!.*/(?:photos(?:/[^/]*)?|export|retirement)$).+"


register_url_convertor("person", _PersonId())
router = APIRouter(tags=["people"])
Items = Annotated[list[Annotated[ShortText, Field(pattern=r"^[^\x00,;|]+$")]], Field(max_length=50)]


class PersonOut(Reply):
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
    retired: bool
    photo_ids: list[str]


class PersonIn(Body):
    """What is left out stays as it is. Null clears a field, except the name and the sites."""

    name: Text | None = None
    department: Text | None = None
    shift: Text | None = None
    """From today on. It replaces changes that are planned, except those with an end."""
    sites: Items | None = None
    groups: Items | None = None
    consent_date: Day | None = None
    valid_from: Day | None = None
    valid_until: Day | None = None


class NewPerson(PersonIn):
    person_id: ShortText

    @field_validator("person_id")
    @classmethod
    def _has_an_address(cls, person_id: str) -> str:
        if person_id.strip() in (".", "..") or not re.match(_PersonId.regex, person_id.strip()):
            raise ValueError("that id cannot be part of a web address; choose another")
        return person_id


class People(Reply):
    total: int
    people: list[PersonOut]
    departments: list[str]


class Choices(Reply):
    shifts: list[str]
    sites: list[str]
    needs_consent: bool
    """Whether any of those sites takes a photo only with a `consent_date`."""


@router.get("/people")
def list_people(
    caller: Viewer, search: Searching, department: Text = "", has_photo: bool | None = None
) -> People:
    host = caller.host
    everyone = visibility.people_in_sight(host)
    department_of = people.departments_today(host, everyone)
    spellings = sorted(set(department_of.values()) - {""}, reverse=True)
    departments = {name.casefold(): name for name in spellings}
    found = [
        each
        for each in everyone
        if department.casefold() in ("", department_of[each.person_id].casefold())
        if has_photo in (None, bool(each.photo_ids))
        if search.finds(each.person_id, each.name, department_of[each.person_id])
    ]
    found.sort(key=lambda each: folded(each.name or each.person_id))
    return People(
        total=len(found),
        people=[PersonOut(**row) for row in people.describe(host, found[search.page])],
        departments=[departments[key] for key in sorted(departments)],
    )


@router.get("/choices")
def list_choices(caller: Viewer) -> Choices:
    """What a person's `shift` and `sites` may be."""
    shifts = [*caller.host.settings.shifts, *caller.host.settings.rotas, "off", "leave"]
    sites = caller.host.site_names()
    needs_consent = any(map(caller.host.needs_consent, sites))
    return Choices(shifts=shifts, sites=sites, needs_consent=needs_consent)


@router.post("/people", status_code=201)
def add_person(wanted: NewPerson, caller: Operator, allow_erased: bool = False) -> PersonOut:
    """As a PATCH of a new id, except that an id that someone has gets 409."""
    given = wanted.model_dump(mode="json", exclude_unset=True, exclude={"person_id"})
    person = limited_changes.save_person(
        caller.host,
        caller.name,
        wanted.person_id,
        given,
        allow_erased=allow_erased,
        must_be_new=True,
    )
    return get_person(person.person_id, caller)


@router.post("/people/{person_id:path}/retirement", status_code=204)
def retire_person(person_id: ShortText, caller: Operator) -> None:
    """Deletes the face, and keeps the attendance."""
    visibility.require_person(caller.host, person_id)
    erasure.retire(caller.host, caller.name, [person_id])


@router.delete("/people/{person_id:path}/retirement", status_code=204)
def reinstate_person(person_id: ShortText, caller: Operator) -> None:
    """Brings back someone who is retired, and clears a `valid_until` that has passed."""
    visibility.require_person(caller.host, person_id)
    reinstating.reinstate(caller.host, caller.name, person_id)


@router.get(
    "/people/{person_id:path}/export",
    response_class=Response,
    responses={200: {"content": {"application/zip": FILE}}},
)
def export_person(person_id: ShortText, caller: Admin) -> Response:
    """A zip of all that is held on them."""
    people.export_person(caller.host, caller.name, person_id, file := io.BytesIO())
    headers = {"Content-Disposition": 'attachment; filename="person.zip"'}
    return Response(file.getvalue(), media_type="application/zip", headers=headers)


@router.get(PERSON)
def get_person(person_id: ShortText, caller: Viewer) -> PersonOut:
    person = visibility.require_person(caller.host, person_id)
    return PersonOut(**people.describe(caller.host, [person])[0])


@router.patch(PERSON)
def save_person(
    person_id: ShortText, fields: PersonIn, caller: Operator, allow_erased: bool = False
) -> PersonOut:
    """Adds a person, or changes them from today, as one row of a roster would.

    An id that was erased gets 404, unless `allow_erased` asks to add it again.
    A limited account must give a new person one of its own departments and sites.
    """
    given = fields.model_dump(mode="json", exclude_unset=True)
    person = limited_changes.save_person(
        caller.host, caller.name, person_id, given, allow_erased=allow_erased
    )
    return get_person(person.person_id, caller)


@router.delete(PERSON)
def erase_person(person_id: ShortText, caller: Admin) -> erasure.Receipt:
    """Erases them for good. The receipt lists what could not be reached."""
    return erasure.erase(caller.host, caller.name, person_id)
