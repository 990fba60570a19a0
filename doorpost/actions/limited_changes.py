"""Changing a person or their photos, for a caller who may be limited to departments or sites.

Such a caller can neither take someone from outside the limit, nor put anyone there.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from common.errors import ForbiddenError, ServiceError
from doorpost.actions import enrolment, rosters, visibility
from doorpost.installation import Installation
from doorpost.stores import erased_ids
from gallery.enrolment.enroller import Enroller, EnrolOutcome, PhotoSource
from gallery.people import Person
from records.roster.importing import loose_id
from records.roster.parsing import roster_of
from records.scope import EVERYONE, Scope

LIKE_AN_OUTSIDER = "it looks like someone else who is enrolled; ask an admin to add it"


def save_person(
    host: Installation,
    actor: str,
    person_id: str,
    fields: Mapping[str, Any],
    *,
    allow_erased: bool,
    must_be_new: bool = False,
) -> Person:
    """As `rosters.save_person`.

    Someone outside the limit is answered like an id that nobody has. Only a request that would
    otherwise add a person shows that the id is taken.
    """
    if host.scope.is_limited:
        # The check must see the id and the department as they will be stored.
        typed = {"id": person_id, "department": fields.get("department") or ""}
        [row] = roster_of(typed).rows.values()
        is_known = bool(visibility.ids_in_sight(host, [row["id"]]))
        held = host.gallery.require(row["id"]).sites if is_known else ()
        if "department" in fields or not is_known:
            _require_department(host.scope, row["department"])
        if host.scope.sites and (fields.get("sites") or not is_known):
            fields = {**fields, "sites": _sites_after(host.scope, fields.get("sites") or (), held)}
        if not is_known:
            _require_free_id(host, row["id"])
        for site in set(fields.get("sites") or ()) - set(held):
            host.require_site(site)
    # The person keeps their other sites, which do not exist for the limited caller.
    whole = host.limited_to(EVERYONE)
    return rosters.save_person(
        whole, actor, person_id, fields, allow_erased=allow_erased, must_be_new=must_be_new
    )


def add_photo(
    host: Installation, actor: str, enroller: Enroller, person_id: str, photo: PhotoSource
) -> EnrolOutcome:
    """As `enrolment.add_photo`, but a limited caller must add the person first.

    They cannot let in the look-alike of an outsider, which would cost that person their passages.
    """
    if host.scope.is_limited:
        visibility.require_person(host, person_id)
        asked = enroller.options
        enroller.options = replace(asked, allow_lookalike=False)
        outcome = enrolment.add_photo(host, actor, enroller, person_id, photo)
        enroller.options = asked
        if outcome.resembles and not visibility.ids_in_sight(host, [outcome.resembles]):
            return replace(outcome, reason=LIKE_AN_OUTSIDER, override=None, resembles=None)
        if not (outcome.resembles and asked.allow_lookalike):
            return outcome
    return enrolment.add_photo(host, actor, enroller, person_id, photo)


def _require_department(scope: Scope, department: str) -> None:
    if not scope.allows(department, scope.sites):
        raise ForbiddenError(
            "This account can add or change only people of its own departments. "
            f"Give one of them: {', '.join(scope.departments)}."
        )


def _sites_after(scope: Scope, given: Sequence[str], held: Sequence[str]) -> list[str]:
    """The given sites, and those outside the limit that the person has."""
    if not any(map(scope.reaches, given)) or not set(given) <= {*scope.sites, *held}:
        raise ForbiddenError(
            "This account can add or change only people at its own sites. "
            f"Choose among them: {', '.join(scope.sites)}."
        )
    kept = [site for site in held if site in given or not scope.reaches(site)]
    return list(dict.fromkeys([*kept, *given]))


def _require_free_id(host: Installation, person_id: str) -> None:
    """Gives one answer for an id that is taken, that was erased, or that is too like another.

    The roster's own refusal of a similar id would name that id.
    """
    taken = {loose_id(each) for each in host.gallery.person_ids()}
    if loose_id(person_id) in taken or erased_ids.erased_among(host, [person_id]):
        raise ServiceError(f"The id {person_id!r} is not free. Choose another, or ask an admin.")
