"""A batch in the middle of its translation."""

from collections.abc import Iterator
from itertools import chain

import torch
from torch import Tensor

from hf_lowmt.decoding.layers import Layers

# A CPU encodes fastest as many tokens as stay in its cache, which also need little padding.
_TOKENS_IN_CACHE = 1_024


class Stepper:
    """Encodes padded sources, and then gives the logits of one position after another.

    The beams of a sentence share its keys and values: those of the source, and those of all that
    any beam has written, of which a mask shows each its own past. So when beams change places,
    only that mask is copied.
    """

    def __init__(self, layers: Layers, sources: Tensor, is_real: Tensor) -> None:
        self.sentences = torch.arange(len(sources), device=sources.device)
        """The row in `sources` of each sentence that is still in the batch."""
        self._layers = layers
        self._position = 0
        self._memories = layers.new_memories(*sources.shape)
        self._source_mask = torch.where(is_real, 0, -torch.inf)[:, None, None]
        self._past_mask = self._source_mask.new_empty(len(sources), 1, 0)
        for rows, width in _parts(is_real):
            states = layers.encode(sources[rows, :width], self._source_mask[rows, ..., :width])
            for memories in self._memories:
                memories.source.write(states, rows)

    def step(self, tokens: Tensor, parents: Tensor | None = None) -> Tensor:
        """From (sentence, beam) to (sentence, beam, vocabulary).

        With beams, `parents` says which beam of the step before each token continues.
        """
        past_mask = None if parents is None else self._extended_past_mask(parents)
        logits = self._layers.decode(
            tokens, self._position, self._memories, past_mask, self._source_mask
        )
        self._position += 1
        return logits.float()

    def keep(self, goes_on: Tensor) -> Tensor:
        """Drop the other sentences. Returns the place that each of those left had before."""
        count = int(goes_on.sum())
        order = torch.arange(count, device=goes_on.device)
        if count < len(goes_on):
            # The last sentences fill the gaps, so that the memories of the others stay in place.
            gaps, fillers = order[~goes_on[:count]], count + goes_on[count:].nonzero()[:, 0]
            order[gaps] = fillers
            for memory in chain.from_iterable(self._memories):
                memory.shrink(count, gaps, fillers)
            self._source_mask, self._past_mask = self._source_mask[order], self._past_mask[order]
            self.sentences = self.sentences[order]
        return order

    def _extended_past_mask(self, parents: Tensor) -> Tensor:
        """Each beam sees what its parent saw, and itself."""
        count, beams = parents.shape
        inherited = self._past_mask.take_along_dim(parents[..., None], 1)
        itself = inherited.new_full((beams, beams), -torch.inf).fill_diagonal_(0)
        self._past_mask = torch.cat([inherited, itself.expand(count, -1, -1)], 2)
        return self._past_mask[:, None]


def _parts(is_real: Tensor) -> Iterator[tuple[slice, int]]:
    """The rows to encode together, and their width without the padding that they all have."""
    lengths, start = (is_real.cumsum(1).argmax(1) + 1).tolist(), 0
    while start < len(lengths):
        end = start + _TOKENS_IN_CACHE // lengths[start] + 1 if is_real.is_cpu else len(lengths)
        yield slice(start, end), max(lengths[start:end])
        start = end
