"""Before a run trusts its packed step, the step must give what the model's own forward does."""

import logging
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_lowmt.models.hardware import Precision, computing_in, is_out_of_memory, seeded
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batch import Batch, sorted_batches
from hf_lowmt.training.graphs import CaptureError
from hf_lowmt.training.objectives import OwnLoss, on_device
from hf_lowmt.training.packed_step import PackedStep, warn_of_graph

logger = logging.getLogger(__name__)

# The model's own pass holds all logits at once, so it gets few tokens at a time.
_TOKENS_AT_A_TIME = 512
# Of the mean loss. In fp16 it keeps gradients clear of both underflow and overflow.
_SCALE = 256
# A difference may be this many times what rounding does to the model's own pass,
_TIMES_ROUNDING = 4
# and besides this share of the value, and this share of the whole gradient.
_SHARE, _SHARE_OF_WHOLE = 0.02, 0.002


def prove(
    step: PackedStep, model: PreTrainedModel, args: TranslationArguments, batch: Batch
) -> bool:
    """Leave `step` ready to train: with a graph where one is wanted and proves right.

    Each failure is logged as a warning. The comparison is made without dropout.

    Args:
        step: The step under test.
        model: The model that it trains. Its weights do not change.
        args: The run's settings.
        batch: A batch of the step's shape.

    Returns:
        False if the step is wrong even without a graph.
    """
    with seeded(0, args.device):
        expected = _OwnResult(model.eval(), args, batch)
        # It is captured on filler, so a graph that ignores its input fails.
        of_graph = args.cuda_graph and (
            _fault_in(step.capture) or _fault_in(expected.compare, step)
        )
        step.release()
        if of_graph:
            warn_of_graph(args, of_graph)
        has_graph = args.cuda_graph and not of_graph
        of_step = None if has_graph else _fault_in(expected.compare, step)
        del expected
        model.train()
        if of_step:
            logger.warning("%s: training without packing, and slower: %s", args.run_name, of_step)
        elif has_graph and (fault := _fault_in(step.capture) or _fault_in(step.require_room)):
            step.release()
            warn_of_graph(args, fault)
    return not of_step


def _fault_in(attempt: Callable[..., None], *arguments: object) -> str | None:
    """What goes wrong in a call. Running out of memory is the run's fault, unless in capturing."""
    try:
        attempt(*arguments)
    except RuntimeError as error:
        if is_out_of_memory(error) and not isinstance(error, CaptureError):
            raise
        return str(error).partition("\n")[0] or repr(error)
    return None


class _OwnResult:
    """The loss and the gradients of the model's own pass in fp32, and how far others may be off."""

    def __init__(self, model: PreTrainedModel, args: TranslationArguments, batch: Batch) -> None:
        self._batch, self._divisor = batch, max(batch.target_tokens, 1) / _SCALE
        self._trained = {
            name: weight for name, weight in model.named_parameters() if weight.requires_grad
        }
        self._exact = self._computed(model, args, "fp32")
        sizes = torch.stack([value.norm() for value in self._exact])
        self._allowed = _SHARE * sizes
        self._allowed[1:] += _SHARE_OF_WHOLE * sizes[1:].norm()
        if args.precision != "fp32":
            rounding = self._errors(self._computed(model, args, args.precision))
            self._allowed += _TIMES_ROUNDING * rounding.nan_to_num(0, 0)

    def compare(self, step: PackedStep) -> None:
        """Raises a RuntimeError that names what `step` gets most wrong, if anything."""
        scale = float(step.loss_scale.factor) if step.loss_scale else 1
        loss = step.backward(self._batch, self._divisor * scale) * scale
        errors = self._errors([loss, *step.gradients])
        step.zero_gradients()
        # A model that is itself broken is left to fail as a loss that is not finite.
        if (errors <= self._allowed).all() or not self._allowed.isfinite().all():
            return
        worst = int((errors / self._allowed).nan_to_num(torch.inf).argmax())
        names = ["the loss", *(f"the gradient of {name}" for name in self._trained)]
        share = float(errors[worst] / self._exact[worst].norm())
        raise RuntimeError(
            f"{names[worst]} differs by {share:.0%} from that of the model's own pass"
        )

    def _computed(
        self, model: PreTrainedModel, args: TranslationArguments, precision: Precision
    ) -> list[Tensor]:
        own_loss, total = OwnLoss(model, args.label_smoothing_factor), torch.zeros(())
        total = total.to(args.device)
        pairs = self._batch.pairs()
        for part in sorted_batches(pairs, _TOKENS_AT_A_TIME, np.random.default_rng(0)):
            with computing_in(precision, args.device):
                loss = own_loss(on_device(part, args.device)) / self._divisor
            loss.backward()
            total += loss.detach()
        gradients = [
            torch.zeros_like(weight) if weight.grad is None else weight.grad
            for weight in self._trained.values()
        ]
        model.zero_grad()
        return [total, *gradients]

    def _errors(self, values: list[Tensor]) -> Tensor:
        return torch.stack([torch.dist(*pair) for pair in zip(values, self._exact, strict=True)])
