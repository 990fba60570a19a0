"""The training loop. Killed at any moment, it goes on from its last checkpoint to the same end."""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.parallel import DistributedDataParallel
from torch.optim import swa_utils
from torch.utils.data import DataLoader

from common.files import private_file
from engine.errors import EngineError
from train.dataset.batches import Batches
from train.dataset.faces import FaceSet, Progress
from train.losses.objective import Objective, mine_offline
from train.network import Network
from train.precision import Precision
from train.ranks import Rank
from train.recipe import OptimiserRecipe, Recipe

DEFAULT_STEPS = 250
RECALIBRATION_STEPS = 100
MAX_LOADERS = 12


class Learner(nn.Module):
    """Network and objective as one module, so that DDP averages the gradients of both."""

    def __init__(self, network: Network, objective: Objective) -> None:
        super().__init__()
        self.network, self.objective = network, objective

    def forward(self, images: Tensor, labels: Tensor, anchors: Tensor | None) -> Tensor:
        embeddings = self.network(images)
        # Half precision is too coarse for angles.
        with torch.autocast(images.device.type, enabled=False):
            loss: Tensor = self.objective(embeddings.float(), labels, anchors)
        return loss


class Training:
    """One rank's training of a network: its optimiser, its batches and its checkpoints."""

    def __init__(
        self, network: Network, faces: FaceSet, recipe: Recipe, rank: Rank, progress: Progress
    ) -> None:
        self._faces, self._recipe, self._rank, self._progress = faces, recipe, rank, progress
        options, on_gpu = recipe.optimiser, rank.device.type == "cuda"
        self._frozen_bn = (
            recipe.model.knows_faces if options.frozen_bn is None else options.frozen_bn
        )
        mixed = on_gpu if options.mixed_precision is None else options.mixed_precision
        self._precision = Precision(rank.device, mixed=mixed)
        self._epoch_steps = math.ceil(len(faces) / (options.batch_size * rank.count))
        by_epochs = (
            math.ceil(options.epochs * self._epoch_steps) if options.epochs else DEFAULT_STEPS
        )
        self.steps = options.steps or by_epochs
        self.losses: list[float] = []

        if on_gpu and rank.count > 1 and not self._frozen_bn:
            network = nn.SyncBatchNorm.convert_sync_batchnorm(network)  # type: ignore[no-untyped-call]
        self._network = network.to(rank.device)
        self._labels = torch.from_numpy(faces.labels)
        self._clean = network.embed_all(faces, progress) if recipe.model.knows_faces else None
        self._learner = Learner(network, Objective(recipe.loss, self._centres())).to(rank.device)
        self._optimiser = _optimiser(self._learner, options)
        # Buffers are copied, not averaged: they are averages already, or counts.
        averaging = swa_utils.get_ema_multi_avg_fn(options.ema)  # type: ignore[no-untyped-call]
        self._average = (
            swa_utils.AveragedModel(network, multi_avg_fn=averaging) if options.ema else None
        )
        self._batches = Batches(faces, recipe, rank.number)

    def run(self, checkpoint: Path) -> Network:
        """Trains to the last step, from the checkpoint if it exists.

        Returns the network to export.
        """
        if checkpoint.exists():
            self._restore(torch.load(checkpoint, map_location="cpu", weights_only=True))
        learner = DistributedDataParallel(self._learner) if self._rank.count > 1 else self._learner
        saved_s = time.monotonic()
        for images, indexes in self._remaining_batches():
            self._step(learner, images, indexes)
            self._progress("Training", len(self.losses), self.steps)
            due = time.monotonic() - saved_s >= self._recipe.optimiser.checkpoint_s
            if self._rank.is_first and (due or len(self.losses) == self.steps):
                with private_file(checkpoint) as file:
                    torch.save(self._state(), file)
                saved_s = time.monotonic()

        network: Any = self._average.module if self._average else self._network
        if self._recipe.optimiser.recalibrate_bn:
            steps = range(self.steps, self.steps + min(RECALIBRATION_STEPS, self._epoch_steps))
            swa_utils.update_bn(self._loader(steps), network, self._rank.device)
        result: Network = network.cpu().eval()
        return result

    def _centres(self) -> Tensor:
        """The classifier's first centres: each person's mean embedding, if the model knows faces.

        Random centres would drag a trained model's embeddings together while its loss falls.
        """
        people = len(self._faces.by_person)
        if self._clean is None:
            return torch.randn(people, self._recipe.model.dimensions) * 0.01
        sums = torch.zeros(people, self._clean.shape[1]).index_add(0, self._labels, self._clean)
        return F.normalize(sums)

    def _remaining_batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        """The batches not yet trained on. Offline mining runs again before each epoch."""
        mines = self._recipe.uses_triplets and self._recipe.loss.mining == "offline"
        span = self._epoch_steps if mines else self.steps
        while (step := len(self.losses)) < self.steps:
            if mines and step % span == 0:
                vectors = self._network.embed_all(self._faces, self._progress)
                triplets = mine_offline(vectors, self._labels).numpy()
                self._batches = replace(self._batches, triplets=triplets)
            self._learner.train()
            for module in self._network.modules():
                if self._frozen_bn and isinstance(module, _BatchNorm):
                    module.eval()
            yield from self._loader(range(step, min(step - step % span + span, self.steps)))

    def _loader(self, steps: range) -> DataLoader[tuple[Tensor, Tensor]]:
        # On a CPU, the cores are better spent on the network.
        loaders = 0
        if self._rank.device.type == "cuda":
            spare_cores = (os.cpu_count() or 1) // self._rank.count - 1
            loaders = min(max(spare_cores, 0), MAX_LOADERS)
        return DataLoader(self._batches, batch_size=None, sampler=steps, num_workers=loaders)

    def _step(self, learner: nn.Module, images: Tensor, indexes: Tensor) -> None:
        step, device, options = len(self.losses), self._rank.device, self._recipe.optimiser
        torch.manual_seed(hash((self._recipe.seed, step, self._rank.number)))
        for group in self._optimiser.param_groups:
            group["lr"] = options.learning_rate * schedule(step, self.steps, options.warmup)
        anchors = None if self._clean is None else self._clean[indexes].to(device)
        with self._precision.forward_pass():
            loss = learner(images.to(device), self._labels[indexes].to(device), anchors)
        if not loss.isfinite():
            raise EngineError(f"The loss blew up at step {step + 1}. Lower the learning rate.")
        self._precision.descend(loss, self._learner, self._optimiser)
        if self._average:
            self._average.update_parameters(self._network)
        self.losses.append(loss.item())

    def _parts(self) -> dict[str, Any]:
        scaler = self._precision.scaler
        parts = {"learner": self._learner, "optimiser": self._optimiser, "scaler": scaler}
        return parts | ({"average": self._average} if self._average else {})

    def _state(self) -> dict[str, Any]:
        mined = self._batches.triplets
        state = {name: part.state_dict() for name, part in self._parts().items()}
        return state | {
            "losses": self.losses,
            "triplets": None if mined is None else torch.tensor(mined),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.losses = state["losses"]
        if state["triplets"] is not None:
            self._batches = replace(self._batches, triplets=state["triplets"].numpy())


def schedule(step: int, steps: int, warmup: float) -> float:
    """The factor on the learning rate at a step: a linear warm-up, and then a cosine decay."""
    rising = round(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def _optimiser(learner: nn.Module, options: OptimiserRecipe) -> torch.optim.Optimizer:
    learnt = [parameter for parameter in learner.parameters() if parameter.requires_grad]
    # Decay would pull gains, biases and PReLU slopes to zero, which regularises nothing.
    groups = [
        {
            "params": [p for p in learnt if p.squeeze().ndim > 1],
            "weight_decay": options.weight_decay,
        },
        {"params": [p for p in learnt if p.squeeze().ndim <= 1], "weight_decay": 0},
    ]
    if options.kind == "sgd":
        return torch.optim.SGD(groups, options.learning_rate, momentum=0.9)
    return torch.optim.AdamW(groups, options.learning_rate)
