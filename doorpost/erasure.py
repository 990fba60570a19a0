"""Erasing a person from every place that holds something of them."""

import time
from dataclasses import dataclass

from doorpost.installation import Installation
from events import outbox
from events.history import erase_events
from gallery.people import Person
from stream.status import workers

WORKERS_WAIT_S = 3


@dataclass(frozen=True)
class Receipt:
    person_id: str
    photos: int
    events: int


def retire(host: Installation, person_id: str) -> Person:
    """Deletes all of the face. Returns the person as they were."""
    host.collection.withdraw(person_id)
    return host.store.retire(person_id)


def erase(host: Installation, person_id: str) -> Receipt:
    # The face goes first, so that no new event follows. The record goes after the events, so
    # that an erasure that was cut short can be repeated.
    person = retire(host, person_id)
    _await_workers(host)
    events = erase_events(host.redis, person_id)
    outbox.forget(host.outbox_dir, person_id)
    host.store.erase(person_id)
    _await_workers(host)
    host.store.strike_from_log(person_id)
    host.scrub()
    return Receipt(person_id, len(person.photo_ids), events)


def _await_workers(host: Installation) -> None:
    """One that is behind goes on naming the person, and must reload once their entries are gone."""
    head, deadline_s = host.store.head(), time.monotonic() + WORKERS_WAIT_S
    while head and time.monotonic() < deadline_s:
        if all(worker.gallery_serial >= head.serial for worker in workers(host.redis)):
            return
        time.sleep(0.05)
