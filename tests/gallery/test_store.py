from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from gallery.errors import NoSuchPersonError
from gallery.head import Model
from gallery.integrity import find_damage
from gallery.people import Person
from gallery.photos import StoredPhoto
from gallery.store import PHOTOS, GalleryStore
from tests.support.crowds import enrol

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


def test_a_change_to_several_people_is_one_commit_with_a_linked_entry_for_each(store):
    before = store.head()
    ids = [STORED_ID, "new", "newer"]
    store.update_all(dict.fromkeys(ids, lambda each: replace(each, sites=("dock",))), create=True)

    changes = store.changes_after(before.serial, limit=10)
    assert [change.person_id for change in changes] == ids
    tokens = [before.token, *(change.token for change in changes)]
    assert [change.previous_token for change in changes] == tokens[:-1]
    assert (store.head().token, store.head().serial) == (tokens[-1], before.serial + 3)
    assert np.array_equal(store.templates(MODEL, "dock", [STORED_ID])[0], TEMPLATE)
    assert store.count_templates() == {"default": 0, "dock": 1}


def test_if_one_of_several_people_is_unknown_nobody_is_changed(store):
    with pytest.raises(NoSuchPersonError):
        store.update_all(dict.fromkeys([STORED_ID, "nobody"], lambda p: replace(p, name="Ana")))
    assert store.names([STORED_ID, "nobody"]) == {STORED_ID: None}


@pytest.mark.parametrize("reading", [1, 2])
def test_people_who_change_while_the_gallery_is_checked_are_no_damage(store, monkeypatch, reading):
    enrol(store, {"ana": TEMPLATE, "ben": TEMPLATE}, MODEL)
    read, readings = GalleryStore.people, count(1)

    def overtaken(self, *ids):
        people = read(self, *ids)
        if next(readings) == reading:
            store.retire("ana")
            store.retire("ben")
        return people

    monkeypatch.setattr(GalleryStore, "people", overtaken)
    assert find_damage(store.redis) is None
    assert store.person("ben").photo_ids == ()
