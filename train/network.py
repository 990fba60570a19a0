"""A backbone with its preprocessing in front, so that it takes plain RGB pixels."""

import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from engine.packs.manifest import Preprocessing
from train.dataset.batches import as_input
from train.dataset.faces import FaceSet, Progress

ROWS_AT_ONCE = 32


class Network(nn.Module):
    """Takes RGB pixels of 0-255, applies the backbone's preprocessing, and runs the backbone."""

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: nn.Module, steps: Preprocessing) -> None:
        super().__init__()
        self.backbone = backbone
        self._takes_bgr = steps.channels == "bgr"
        self.register_buffer("mean", torch.tensor(steps.mean).reshape(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(steps.std).reshape(1, 3, 1, 1))
        # A convolution swaps the channels in a way that every runtime can follow.
        self.register_buffer("swap", torch.eye(3).flip(0).reshape(3, 3, 1, 1))

    def forward(self, images_rgb: Tensor) -> Tensor:
        """Embeddings that are not normalised, since some margins read their length as quality."""
        images = images_rgb.float()
        if self._takes_bgr:
            images = F.conv2d(images, self.get_buffer("swap"))
        embeddings: Tensor = self.backbone((images - self.mean) / self.std)
        return embeddings

    @torch.no_grad()
    def embed_all(self, faces: FaceSet, progress: Progress) -> Tensor:
        """Unit vectors of the clean faces, on the CPU. It leaves the network in eval mode."""
        self.eval()
        parts = []
        for start in range(0, len(faces), ROWS_AT_ONCE):
            rows = np.arange(start, min(start + ROWS_AT_ONCE, len(faces)))
            images = as_input(faces.images_bgr(rows)).to(self.mean.device)
            parts.append(F.normalize(self(images)).cpu())
            progress("Embedding", rows[-1] + 1, len(faces))
        return torch.cat(parts)
