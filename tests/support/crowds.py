"""Made-up vectors of people, whose scores against each other follow the default pack's curve."""

import numpy as np

from engine.arrays import normalised
from gallery.head import Model
from gallery.people import Person
from gallery.photos import StoredPhoto

MODEL = Model("test", "test-1", 128)


def crowd(count, seed=0, likeness=0.09, dimensions=128):
    """Their mean score is `likeness`. Fewer `dimensions` spread the scores further."""
    own = np.zeros((count, MODEL.dimensions), np.float32)
    own[:, 1:dimensions] = np.random.default_rng(seed).normal(size=(count, dimensions - 1))
    vectors = normalised(own) * np.float32(np.sqrt(1 - likeness))
    vectors[:, 0] = np.sqrt(likeness)
    return vectors


def near(vector, score, seed):
    """A vector with this score against the one given, and otherwise a random one."""
    other = np.random.default_rng(seed).normal(size=len(vector)).astype(np.float32)
    other = normalised(other - (other @ vector) * vector)
    return normalised(score * vector + np.float32(np.sqrt(1 - score**2)) * other)


def enrol(store, templates, model=MODEL, **fields):
    """`templates` has a vector, or a row for each photo, by person id."""
    for person_id, vectors in templates.items():
        rows = np.atleast_2d(vectors)
        photos = [StoredPhoto(f"photo{n}", b"jpeg", b"xy") for n in range(len(rows))]
        person = Person(person_id, photo_ids=tuple(each.photo_id for each in photos), **fields)
        store.put(store.create(model), person, {model: rows}, photos)


def named(vectors, prefix="p"):
    return {f"{prefix}{number}": vector for number, vector in enumerate(vectors)}
