"""Batches as a function of the seed, step and rank, so that a resumed run draws the same."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from engine.arrays import Ints, Pixels
from train.dataset.augment import augmented
from train.dataset.faces import FaceSet
from train.recipe import Recipe


def as_input(faces_bgr: Sequence[Pixels]) -> Tensor:
    """The faces as a network takes them: (n, 3, 112, 112) of RGB bytes."""
    return torch.from_numpy(np.stack(faces_bgr)[..., ::-1].copy()).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class Batches(Dataset[tuple[Tensor, Tensor]]):
    """The augmented batch of each training step, indexed by the step's number."""

    faces: FaceSet
    recipe: Recipe
    rank: int = 0
    triplets: Ints | None = None
    """(n, 3), from offline mining. A batch is then all anchors, all positives, all negatives."""

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """The images, and their indexes in the set."""
        random = np.random.default_rng([self.recipe.seed, step, self.rank])
        indexes = self._draw(random)
        images = [
            augmented(each, self.recipe.augment, random) for each in self.faces.images_bgr(indexes)
        ]
        return as_input(images), torch.from_numpy(indexes)

    def _draw(self, random: np.random.Generator) -> Ints:
        size, people = self.recipe.optimiser.batch_size, self.faces.by_person
        if self.triplets is not None:
            return np.ravel(random.choice(self.triplets, size // 3).T)
        # People are drawn evenly, so that one with many photos does not outweigh the rest.
        per_person = self.recipe.loss.photos_per_person if self.recipe.uses_triplets else 1
        count = size // per_person
        chosen = [people[n] for n in random.choice(len(people), count, replace=count > len(people))]
        return np.concatenate(
            [random.choice(rows, per_person, replace=per_person > len(rows)) for rows in chosen]
        )
