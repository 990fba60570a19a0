from dataclasses import replace

import numpy as np
import pytest

from gallery.head import Model
from gallery.people import Person
from gallery.photos import StoredPhoto
from gallery.store import PHOTOS

MODEL = Model("test", "test-1", 8)
TEMPLATE = np.eye(1, 8, dtype=np.float32)
STORED_ID = "Pe\u00f1a"
OTHER_SPELLINGS = ["Pen\u0303a", "Pe\u00f1a "]


@pytest.fixture(autouse=True)
def one_person(store):
    person, photo = Person(STORED_ID, photo_ids=("photo",)), StoredPhoto("photo", b"jpeg", b"xy")
    store.put(store.create(MODEL), person, {MODEL: TEMPLATE}, [photo])


@pytest.mark.parametrize("spelling", OTHER_SPELLINGS)
def test_erasing_by_another_spelling_of_the_id_leaves_nothing(store, redis, spelling):
    store.erase(spelling)
    assert store.people() == []
    assert not redis.exists(PHOTOS.format(person_id=STORED_ID))
    assert store.changes_after(0, limit=10)[-1].person_id == STORED_ID


@pytest.mark.parametrize("spelling", OTHER_SPELLINGS)
def test_updating_by_another_spelling_of_the_id_keeps_the_templates(store, spelling):
    store.update(spelling, lambda person: replace(person, name="Ana"))
    assert np.array_equal(store.templates(MODEL, "default", [STORED_ID])[0], TEMPLATE)


def test_an_update_that_another_change_overtakes_starts_again(store):
    def rename(person):
        if not person.retired_s:
            store.retire(STORED_ID)
        return replace(person, name="Ana")

    store.update(STORED_ID, rename)
    [person] = store.people()
    assert (person.name, person.photo_ids) == ("Ana", ())
