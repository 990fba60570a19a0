"""A person's enrolment photos."""

from fastapi import APIRouter, HTTPException, Response

from doorpost.stores.scrubbing import scrubbing
from doorpost.web.api.schemas import FILE, Word
from doorpost.web.api.uploads import UPLOAD, Upload
from doorpost.web.auth import Operator
from gallery.enrolment.enroller import EnrolOptions, EnrolOutcome

router = APIRouter(prefix="/people/{person_id:path}/photos", tags=["people"])


@router.post("", openapi_extra=UPLOAD)
def add_photo(
    person_id: Word,
    caller: Operator,
    content: Upload,
    allow_lookalike: bool = False,
    allow_mismatch: bool = False,
    allow_erased: bool = False,
) -> EnrolOutcome:
    """The body is one image, and a new id makes a person. A refusal is an ordinary answer."""
    options = EnrolOptions(
        allow_lookalike=allow_lookalike, allow_mismatch=allow_mismatch, allow_erased=allow_erased
    )
    outcome = caller.desk.enrol(content, person_id, options)
    if outcome.status == "enrolled":
        caller.audit("added a photo", outcome.person_id)
    return outcome


@router.get(
    "/{photo_id}", response_class=Response, responses={200: {"content": {"image/jpeg": FILE}}}
)
def get_photo(person_id: Word, photo_id: Word, caller: Operator) -> Response:
    store = caller.host.store
    for photo in store.photos(store.require(person_id)):
        if photo.photo_id == photo_id:
            return Response(photo.cutout_jpeg, media_type="image/jpeg")
    raise HTTPException(404, "They have no such photo.")


@router.delete("/{photo_id}", status_code=204)
def delete_photo(person_id: Word, photo_id: Word, caller: Operator) -> None:
    person = caller.host.store.require(person_id)
    if photo_id not in person.photo_ids:
        raise HTTPException(404, "They have no such photo.")
    with scrubbing(caller.host):
        caller.host.store.update(
            person.person_id,
            lambda now: now.with_photos(tuple(each for each in now.photo_ids if each != photo_id)),
        )
        caller.audit("deleted a photo", person.person_id)
