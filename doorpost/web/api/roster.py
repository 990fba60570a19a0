"""Importing a staff list."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from doorpost.actions import rosters, visibility
from doorpost.web.api.schemas import Day, Reply, Text
from doorpost.web.api.uploads import UPLOAD, Upload
from doorpost.web.auth import Operator
from records.roster.dates import Order
from records.roster.remarks import START

router = APIRouter(tags=["people"])


class RosterRow(Reply):
    person_id: str
    name: str | None
    status: Literal["added", "changed", "unchanged", "refused"]
    """The row of an id that was erased is refused, unless `allow_erased` is set."""
    has_photo: bool
    has_shift: bool
    deletes_face: bool
    """The row withdraws a required consent. For several people, set `allow_deleting_faces`."""
    changes: list[str]
    sentences: list[str]
    """The changes again, as the console shows them."""


class Imported(Reply):
    people: list[RosterRow]
    remarks: list[str]


@router.post("/roster", openapi_extra=UPLOAD)
def import_roster(
    caller: Operator,
    content: Upload,
    dry_run: bool = False,
    allow_erased: bool = False,
    allow_deleting_faces: bool = False,
    column: Annotated[list[Text], Query(description="FIELD=HEADING")] = [],  # noqa: B006
    date_order: Order | None = None,
    since: Annotated[Day | None, Query(description="When it takes effect.")] = None,
) -> Imported:
    """The body is a CSV or XLSX file. Its column of photo files is not followed."""
    visibility.require_unlimited(caller.host, "import a roster")
    columns = rosters.parse_columns(column)
    options = rosters.ImportOptions(
        columns, date_order, since, dry_run, allow_erased, allow_deleting_faces
    )
    changes, remarks = rosters.import_file(caller.host, caller.name, content, "The roster", options)
    rows = [
        RosterRow(
            **rosters.describe_change(change, bool(change.person.photo_ids)),
            name=change.person.name,
            sentences=change.sentences(),
        )
        for change in changes
    ]
    # The console's user has a field of that name, and no use for the command's option.
    return Imported(people=rows, remarks=[each.replace(START, "start date") for each in remarks])
