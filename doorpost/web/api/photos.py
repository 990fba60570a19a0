"""A person's enrolment photos."""

from typing import Literal

from fastapi import APIRouter, Response

from doorpost.actions import enrolment, limited_changes, visibility
from doorpost.web.api.schemas import FILE, Reply, ShortText
from doorpost.web.api.uploads import UPLOAD, Upload
from doorpost.web.auth import Operator
from gallery.enrolment.enroller import EnrolOptions, Override

router = APIRouter(prefix="/people/{person_id:path}/photos", tags=["people"])


class Outcome(Reply, from_attributes=True):
    photo: str
    person_id: str
    status: Literal["enrolled", "unchanged", "refused"]
    reason: str | None = None
    override: Override | None = None
    """The parameter that would let a refused photo in."""
    resembles: str | None = None
    """The id of the person whom a refused photo seems to show."""


@router.post("", openapi_extra=UPLOAD)
def add_photo(
    person_id: ShortText,
    caller: Operator,
    content: Upload,
    allow_lookalike: bool = False,
    allow_mismatch: bool = False,
    allow_erased: bool = False,
) -> Outcome:
    """The body is one image, and a new id makes a person. A refusal is an ordinary answer.

    A limited account must add the person first.
    """
    options = EnrolOptions(
        allow_lookalike=allow_lookalike, allow_mismatch=allow_mismatch, allow_erased=allow_erased
    )
    with caller.state.enroller(options) as enroller:
        outcome = limited_changes.add_photo(caller.host, caller.name, enroller, person_id, content)
    return Outcome.model_validate(outcome)


@router.get(
    "/{photo_id}", response_class=Response, responses={200: {"content": {"image/jpeg": FILE}}}
)
def get_photo(person_id: ShortText, photo_id: ShortText, caller: Operator) -> Response:
    visibility.require_person(caller.host, person_id)
    photo = enrolment.get_photo(caller.host, person_id, photo_id)
    return Response(photo.cutout_jpeg, media_type="image/jpeg")


@router.delete("/{photo_id}", status_code=204)
def delete_photo(person_id: ShortText, photo_id: ShortText, caller: Operator) -> None:
    visibility.require_person(caller.host, person_id)
    enrolment.delete_photo(caller.host, caller.name, person_id, photo_id)
