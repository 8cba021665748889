"""Keeping fp16 gradients from underflow, without reading anything back from the device."""

from typing import Any

import torch
from torch import Tensor

# Those of torch's `GradScaler`: halved at an overflow, and doubled over 2,000 steps without one.
_FIRST_SCALE, _STEPS_TO_DOUBLE = 2.0**16, 2_000


class LossScale(torch.amp.GradScaler):
    """Takes the place of Trainer's scaler, which then only saves and restores `factor`."""

    def __init__(self, device: torch.device) -> None:
        super().__init__(device.type, enabled=False)
        self.factor = torch.tensor(_FIRST_SCALE, device=device)

    def adjust(self, is_finite: Tensor) -> None:
        """After a step whose gradient `is_finite` or not."""
        self.factor.mul_(torch.where(is_finite, 2 ** (1 / _STEPS_TO_DOUBLE), 0.5))

    @property
    def is_exhausted(self) -> bool:
        """Whether gradients overflow even unscaled, so that no step changes the weights."""
        return bool(self.factor < 1)

    def state_dict(self) -> dict[str, Any]:
        """In the form of a plain scaler's, so that a run can resume with either."""
        plain = torch.amp.GradScaler("cpu", float(self.factor), growth_interval=_STEPS_TO_DOUBLE)
        return plain.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.factor.fill_(state_dict["scale"])
