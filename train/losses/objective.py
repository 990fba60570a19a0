"""The loss of a batch of embeddings. None of this is exported."""

import torch
import torch.nn.functional as F  # noqa: N812
from pytorch_metric_learning import losses, miners, reducers
from torch import Tensor, nn

from train.losses.margins import Margin, make_margin
from train.recipe import LossRecipe

TRIPLET_MARGIN = 0.2
MINING_ROWS = 1024


class Classifier(nn.Module):
    """Softmax over the cosines to a centre for each person."""

    def __init__(self, centres: Tensor, margin: Margin, recipe: LossRecipe) -> None:
        super().__init__()
        self.centres = nn.Parameter(centres, requires_grad=recipe.centres == "learnt")
        self.margin = margin
        self._scale, self._sample_rate = recipe.scale, recipe.sample_rate

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        centres, labels = self._sampled(labels)
        cosines = F.normalize(embeddings) @ F.normalize(centres).T
        lengths = embeddings.norm(dim=1)
        own = self.margin(cosines.gather(1, labels[:, None])[:, 0], lengths)
        logits = cosines.scatter(1, labels[:, None], own[:, None]) * self._scale
        return F.cross_entropy(logits, labels) + self.margin.penalty(lengths)

    def _sampled(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The batch's own centres and a random share of the others, with labels to match."""
        if self._sample_rate == 1:
            return self.centres, labels
        priority = torch.rand(len(self.centres), device=labels.device).index_fill(0, labels, 2)
        count = max(round(self._sample_rate * len(self.centres)), len(torch.unique(labels)) + 1)
        kept = priority.topk(min(count, len(priority))).indices.sort().values
        return self.centres[kept], torch.searchsorted(kept, labels)


class Triplets(nn.Module):
    """The triplet loss, on the distances between unit vectors."""

    def __init__(self, recipe: LossRecipe) -> None:
        super().__init__()
        margin = TRIPLET_MARGIN if recipe.margin is None else recipe.margin
        self._loss = losses.TripletMarginLoss(margin, reducer=reducers.MeanReducer())
        self._miner = {
            "batch-hard": miners.BatchHardMiner(),
            "semi-hard": miners.TripletMarginMiner(margin, "semihard"),
            "offline": None,
        }[recipe.mining]

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        if self._miner is None:
            mined = tuple(torch.arange(len(labels), device=labels.device).reshape(3, -1))
        else:
            mined = self._miner(embeddings, labels)
        loss: Tensor = self._loss(embeddings, labels, mined)
        return loss


class Objective(nn.Module):
    """The sum of the recipe's losses, and of a pull towards the starting model's embeddings."""

    def __init__(self, recipe: LossRecipe, centres: Tensor) -> None:
        super().__init__()
        self.terms = nn.ModuleList()
        if recipe.kind != "triplet":
            margin = make_margin(recipe.kind, recipe.margin, recipe.margins)
            self.terms.append(Classifier(centres, margin, recipe))
        if recipe.kind.startswith("triplet"):
            self.terms.append(Triplets(recipe))
        self._anchor = recipe.anchor

    def forward(self, embeddings: Tensor, labels: Tensor, anchors: Tensor | None) -> Tensor:
        loss = torch.stack([term(embeddings, labels) for term in self.terms]).sum()
        if anchors is not None:
            loss = loss + self._anchor * (1 - F.cosine_similarity(embeddings, anchors)).mean()
        return loss


def mine_offline(vectors: Tensor, labels: Tensor) -> Tensor:
    """A triplet for each face, as (n, 3) rows of anchor, positive and negative.

    The positive is the person's least similar face. The negative is the nearest stranger beyond
    that, because the very nearest is too often a wrong label. A person's only photo is its own
    positive, which augmentation makes different.
    """
    triplets = []
    for rows in torch.split(torch.arange(len(labels)), MINING_ROWS):
        scores, same = vectors[rows] @ vectors.T, labels[rows, None] == labels
        # 9 and -9 lie outside every score, so the masked entries are never chosen.
        least, positives = scores.masked_fill(~same, 9).min(dim=1)
        # Strangers who are nearer than the positive rank last, and the nearest of them lowest.
        priorities = torch.where(scores < least[:, None], scores, -3 - scores).masked_fill(same, -9)
        triplets.append(torch.stack([rows, positives, priorities.argmax(dim=1)], dim=1))
    return torch.cat(triplets)
