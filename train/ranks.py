"""This process's place in distributed training under torchrun. Without torchrun it is alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist

from engine.errors import EngineError

WAIT = timedelta(days=1)
"""The others wait while the first rank aligns the photos."""


@dataclass(frozen=True)
class Rank:
    """One of the `count` processes that train together, and its device."""

    number: int
    count: int
    device: torch.device

    @property
    def is_first(self) -> bool:
        return self.number == 0

    def wait_for_all(self) -> None:
        if self.count > 1:
            dist.barrier()


@contextmanager
def joined(wanted_device: str) -> Iterator[Rank]:
    """Picks this process's device, and joins torchrun's process group if there is one."""
    if wanted_device == "cuda" and not torch.cuda.is_available():
        raise EngineError('The recipe has device = "cuda", but this torch sees no GPU.')
    on_gpu = wanted_device != "cpu" and torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_gpu else "cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    if not dist.is_torchelastic_launched():
        yield Rank(0, 1, device)
        return
    dist.init_process_group("nccl" if on_gpu else "gloo", timeout=WAIT)
    try:
        yield Rank(dist.get_rank(), dist.get_world_size(), device)
    finally:
        dist.destroy_process_group()
