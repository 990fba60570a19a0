"""A step of the optimiser in mixed precision. It needs nothing but torch."""

import torch
from torch import Tensor, nn

MAX_GRADIENT_NORM = 5


def has_bfloat16(device: torch.device) -> bool:
    return device.type != "cuda" or torch.cuda.is_bf16_supported(including_emulation=False)


class Precision:
    """The precision of the forward pass on a device, and the scaling of gradients that it needs."""

    def __init__(
        self, device: torch.device, *, mixed: bool, half: torch.dtype | None = None
    ) -> None:
        """`half` is by default the best that the device has."""
        # bfloat16 has the range of float32. A GPU without it needs its gradients scaled.
        self._half = half or (torch.bfloat16 if has_bfloat16(device) else torch.float16)
        self._device, self._mixed = device, mixed
        self.scaler = torch.GradScaler(device.type, enabled=mixed and self._half is torch.float16)

    def forward_pass(self) -> torch.autocast:
        return torch.autocast(self._device.type, self._half, enabled=self._mixed)

    def descend(self, loss: Tensor, learner: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        optimiser.zero_grad()
        self.scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(learner.parameters(), MAX_GRADIENT_NORM)
        self.scaler.step(optimiser)
        self.scaler.update()
