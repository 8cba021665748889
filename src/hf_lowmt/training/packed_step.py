"""A training step of one fixed shape, which on CUDA is replayed as graphs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hf_lowmt.models.hardware import computing_in
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batch import Batch, Shape
from hf_lowmt.training.graphs import CaptureError, Work, capture, require_room
from hf_lowmt.training.loss_scale import LossScale

logger = logging.getLogger(__name__)

_BYTES_FOR_A_KV_CACHE = 2**29


class PackedStep:
    """Adds up the gradients of packed batches, and then updates the weights.

    Whatever changes from step to step is in tensors that stay in place, and nothing is read back
    from the device. Each half is a graph of its own, so that between them come the other parts of
    a batch and the gradients of the other processes. Outside its calls, no weight has a `grad`.

    Args:
        loss: A `FastLoss`, or its compiled form.
        args: The precision, the device, the clipping and the number of processes.
        shape: Of each batch that `backward` will get.
    """

    def __init__(self, loss: torch.nn.Module, args: TranslationArguments, shape: Shape) -> None:
        self._loss, self._args, device = loss, args, args.device
        self._weights = [weight for weight in loss.parameters() if weight.requires_grad]
        sizes = [weight.numel() for weight in self._weights]
        self._gradient = torch.zeros(sum(sizes), device=device)
        self.gradients = [
            piece.view_as(weight)
            for piece, weight in zip(self._gradient.split(sizes), self._weights, strict=True)
        ]
        self._widths = [shape.source_width] * 2 + [shape.target_width] * 2
        self._batch = torch.zeros(shape.rows, sum(self._widths), dtype=torch.int32, device=device)
        self._token_weight, self._learning_rate, self._last_loss, self.gradient_norm = (
            torch.zeros((), device=device) for _ in range(4)
        )
        self.loss_scale = LossScale(device) if args.fp16 else None
        self._replay_backward: Work | None = None
        self._replay_update: Work | None = None

    @property
    def has_graph(self) -> bool:
        return self._replay_backward is not None

    def capture(self) -> None:
        """Replay graphs from now on, with dropout on or off as it is now. Raises `CaptureError`."""
        self.release()
        try:
            self._replay_backward = capture(self._backward)
        finally:
            self.zero_gradients()

    def require_room(self) -> None:
        """Beside the graph, for AdamW's two moments and validation's weights in half precision."""
        all_weights = sum(weight.numel() for weight in self._loss.parameters())
        require_room(8 * len(self._gradient) + 2 * all_weights + _BYTES_FOR_A_KV_CACHE)

    def release(self) -> None:
        """Go on without graphs, and free their memory."""
        self._replay_backward = self._replay_update = None

    def zero_gradients(self) -> None:
        self._gradient.zero_()

    def backward(self, batch: Batch, tokens: float) -> Tensor:
        """Add the gradient of a batch of arrays, and return its loss; both divided by `tokens`."""
        joined = torch.from_numpy(np.concatenate([*batch], 1))
        # From pinned memory, the copy does not wait for the steps before it.
        joined = joined.pin_memory() if self._args.dataloader_pin_memory else joined
        self._batch.copy_(joined, non_blocking=True)
        self._token_weight.fill_(1 / tokens)
        (self._replay_backward or self._backward)()
        return self._last_loss

    def update(self, optimizer: torch.optim.Optimizer) -> None:
        """Clip the gradient of all processes, and step with it. `optimizer` is a fused AdamW."""
        if self._args.world_size > 1:
            torch.distributed.all_reduce(self._gradient)
        self._learning_rate.fill_(optimizer.param_groups[0]["lr"])
        if self._replay_update:
            self._replay_update()
        elif not self.has_graph:
            self._update(optimizer)
        else:
            try:
                self._replay_update = capture(partial(self._update, optimizer))
            except CaptureError as error:
                self.release()
                warn_of_graph(self._args, error)

    def _backward(self) -> None:
        with self._gradients_attached():
            with computing_in(self._args.precision, self._batch.device):
                loss = self._loss(Batch(*self._batch.split(self._widths, 1))) * self._token_weight
            self._last_loss.copy_(loss.detach())
            (loss * self.loss_scale.factor if self.loss_scale else loss).backward()

    def _update(self, optimizer: torch.optim.Optimizer) -> None:
        scale = self.loss_scale.factor if self.loss_scale else 1
        norm = self.gradient_norm.copy_(torch.nn.utils.get_total_norm(self.gradients) / scale)
        limit = self._args.max_grad_norm if self._args.max_grad_norm > 0 else torch.inf
        self._gradient.mul_((limit / (norm + 1e-6)).clamp(max=1) / scale)
        if self.loss_scale:
            # A step that overflowed has no gradient and a learning rate of 0.
            is_finite = norm.isfinite()
            self._gradient.masked_fill_(~is_finite, 0)
            self._learning_rate.mul_(is_finite)
            self.loss_scale.adjust(is_finite)
        with self._gradients_attached(), _capturable(optimizer, self._learning_rate):
            optimizer.step()
        self.zero_gradients()

    @contextmanager
    def _gradients_attached(self) -> Iterator[None]:
        for weight, gradient in zip(self._weights, self.gradients, strict=True):
            weight.grad = gradient
        try:
            yield
        finally:
            for weight in self._weights:
                weight.grad = None


def warn_of_graph(args: TranslationArguments, problem: object) -> None:
    logger.warning("%s: training without a CUDA graph, and slower: %s", args.run_name, problem)


@contextmanager
def _capturable(optimizer: torch.optim.Optimizer, learning_rate: Tensor) -> Iterator[None]:
    """Only for the step. The schedule, the log and the checkpoints keep a plain number."""
    usual = [{key: group[key] for key in ("lr", "capturable")} for group in optimizer.param_groups]
    for group in optimizer.param_groups:
        group.update(lr=learning_rate, capturable=True)
    try:
        yield
    finally:
        for group, settings in zip(optimizer.param_groups, usual, strict=True):
            group.update(settings)
