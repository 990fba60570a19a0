"""Who needs a better photo, and who looks like someone else."""

from fastapi import APIRouter

from doorpost.actions import advice, status
from doorpost.web.api.schemas import Reply
from doorpost.web.auth import Viewer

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


class SiteThreshold(Reply):
    name: str
    people_compared: int
    threshold: float
    """At the default scene, with the rise."""
    rise: float
    """What is added because the site's enrolled people look more alike than a mixed crowd."""
    learnt_rise: float
    """What a learnt template must score on top."""


class Advice(Reply):
    sites: list[SiteThreshold]
    weak: list[Weak]
    alike: list[Alike]


@router.get("/advice")
def advise(caller: Viewer) -> Advice:
    """Who needs a better photo, who looks like someone else, and how alike each site is."""
    host = caller.host
    weak, alike = advice.weakly_matched(host), advice.alike_pairs(host)
    names = host.gallery.names({row[0] for row in weak} | {who for row in alike for who in row[:2]})

    def named(person_id: str) -> Named:
        return Named(person_id=person_id, name=names.get(person_id))

    return Advice(
        sites=[SiteThreshold(**site) for site in status.Thresholds(host).of_sites()],
        weak=[Weak(**vars(named(who)), passages=n, margin=margin) for who, n, margin in weak],
        alike=[Alike(people=[named(a), named(b)], score=score) for a, b, score in alike],
    )
