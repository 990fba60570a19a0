"""Changes to a face that leave it aligned, and leave it the same person's."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from engine.arrays import SIDE_PX, Pixels
from engine.measure.degradation import compressed, degrade
from train.recipe import AugmentRecipe


def _colour(face: Pixels, random: Generator) -> Pixels:
    gains = random.uniform(0.7, 1.3) * random.uniform(0.9, 1.1, 3)
    return cv2.transform(
        face, np.column_stack([np.diag(gains), np.full(3, random.uniform(-20, 20))])
    )


def _affine(face: Pixels, random: Generator) -> Pixels:
    """Rotates, scales and shifts the face about as far as a detector's landmarks err."""
    middle = (SIDE_PX / 2, SIDE_PX / 2)
    matrix = cv2.getRotationMatrix2D(middle, random.uniform(-4, 4), random.uniform(0.95, 1.05))
    matrix[:, 2] = matrix[:, 2] + random.uniform(-2, 2, 2)
    return cv2.warpAffine(face, matrix, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REPLICATE)


def _occlusion(face: Pixels, random: Generator) -> Pixels:
    left, top = random.integers(10, 80, 2)
    width, height = random.integers(20, 50, 2)
    covered = face.copy()
    covered[top : top + height, left : left + width] = random.integers(0, 256, 3)
    return covered


def _poor_camera(face: Pixels, random: Generator) -> Pixels:
    side_px, quality = map(int, random.integers((18, 35), (44, 85)))
    return degrade(face, side_px, random.uniform(0.3, 0.9), quality)


CHANGES: dict[str, Callable[[Pixels, Generator], Pixels]] = {
    "flip": lambda face, _: cv2.flip(face, 1),
    "affine": _affine,
    "occlusion": _occlusion,
    "colour": _colour,
    "grey": lambda face, _: cv2.cvtColor(
        cv2.cvtColor(face, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR
    ),
    "blur": lambda face, random: cv2.GaussianBlur(face, (0, 0), random.uniform(0.8, 2.5)),
    "low_resolution": lambda face, random: degrade(face, int(random.integers(20, 64)), 1, None),
    "darkness": lambda face, random: cv2.convertScaleAbs(face, alpha=random.uniform(0.25, 0.7)),
    "compression": lambda face, random: compressed(face, int(random.integers(15, 60))),
    "poor_camera": _poor_camera,
}
"""The augmentations, applied in the order in which a scene and a camera would cause them."""


def augmented(aligned_bgr: Pixels, recipe: AugmentRecipe, random: Generator) -> Pixels:
    for name, change in CHANGES.items():
        if random.random() < getattr(recipe, name):
            aligned_bgr = change(aligned_bgr, random)
    return aligned_bgr
