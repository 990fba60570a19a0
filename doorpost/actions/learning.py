"""Keeping learnt templates only while learning is on, and for people who may be recognised."""

from collections.abc import Iterable
from datetime import UTC, datetime

from doorpost.installation import SERVICE, Installation
from doorpost.stores.scrubbing import scrubbing
from gallery.learning import Lesson
from gallery.store import EVERYONE


def learn(host: Installation, lessons: Iterable[Lesson]) -> None:
    """Applies the lessons of a recording. Its people may have left, or withdrawn, since then."""
    forget_if_off(host)
    now_s = host.clock.now().likely_s
    for lesson in lessons:
        if _may_be_recognised(host, lesson.person_id, now_s):
            host.learnt.learn(lesson)


def forget_if_off(host: Installation) -> None:
    """Deletes all learnt templates, if the settings say that learning is off."""
    head = None if host.settings.learning else host.gallery.head()
    if head and host.learnt.count(head.active):
        with scrubbing(host), host.audited(SERVICE, "deleted all learnt templates"):
            host.gallery.forget_learnt(EVERYONE)


def forget_lapsed(host: Installation, now_s: float) -> int:
    """Deletes those of people who may not be recognised any more, and returns how many."""
    head = host.gallery.head()
    learners = host.learnt.person_ids(head.active) if head else []
    lapsed = [who for who in learners if not _may_be_recognised(host, who, now_s)]
    for person_id in lapsed:
        host.gallery.forget_learnt(person_id)
    return len(lapsed)


def _may_be_recognised(host: Installation, person_id: str, now_s: float) -> bool:
    person, now = host.gallery.person(person_id), datetime.fromtimestamp(now_s, UTC)
    if person is None or not person.photo_ids:
        return False
    return any(
        person.permit.admits(now.astimezone(site.timezone).date(), site.require_consent)
        for site in map(host.settings.site, person.sites)
    )
