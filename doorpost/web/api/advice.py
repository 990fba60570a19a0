"""Who needs a better photo, and who looks like someone else."""

from fastapi import APIRouter

from common.times import DAY_MS, now_ms
from doorpost.web.api.schemas import Reply
from doorpost.web.auth import Viewer
from gallery.enrolment.lookalikes import lookalikes
from records import event_queries

DAYS = 30
ROWS = 100

router = APIRouter(tags=["people"])


class Named(Reply):
    person_id: str
    name: str | None


class Weak(Named):
    passages: int
    margin: float
    """By how much they pass the threshold, on average."""


class Alike(Reply):
    people: list[Named]
    score: float


class Advice(Reply):
    weak: list[Weak]
    alike: list[Alike]


@router.get("/advice")
def advise(caller: Viewer) -> Advice:
    """Who needs a better photo, and who looks like someone else."""
    host, head = caller.host, caller.host.store.head()

    def named(person_id: str) -> Named:
        person = host.store.person(person_id)
        return Named(person_id=person_id, name=person.name if person else None)

    with host.database.connect() as connection:
        weak = event_queries.weakly_matched(connection, now_ms() - DAYS * DAY_MS, ROWS)
    curve = host.active_manifest().calibration
    alike = (
        lookalikes(host.store, head.active, curve, host.lowest_threshold, ROWS)
        if head and curve
        else []
    )
    return Advice(
        weak=[Weak(**vars(named(who)), passages=n, margin=margin) for who, n, margin in weak],
        alike=[Alike(people=[named(a), named(b)], score=score) for a, b, score in alike],
    )
