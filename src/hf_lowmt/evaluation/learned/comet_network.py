"""COMET's estimator model (Rei et al., 2020), with its weights named as in the checkpoints."""

import torch
from torch import Tensor, nn
from transformers import XLMRobertaConfig, XLMRobertaModel

from hf_lowmt.evaluation.learned.comet_settings import CometSettings


class CometNetwork(nn.Module):
    def __init__(self, config: XLMRobertaConfig, settings: CometSettings) -> None:
        super().__init__()
        self._settings, self.pad = settings, config.pad_token_id or 0
        self.encoder = nn.ModuleDict({"model": XLMRobertaModel(config, add_pooling_layer=False)})
        if settings.layer == "mix":
            self.layerwise_attention = _LayerMix(config.num_hidden_layers + 1, settings)
        elif settings.layer > config.num_hidden_layers:
            raise ValueError(
                f"layer is {settings.layer}, and the encoder has {config.num_hidden_layers}"
            )
        self.estimator = nn.ModuleDict({"ff": _feed_forward(6 * config.hidden_size, settings)})

    def embed(self, ids: Tensor, mask: Tensor) -> Tensor:
        """One vector a sentence."""
        encoded = self.encoder["model"](ids, attention_mask=mask, output_hidden_states=True)
        layers: tuple[Tensor, ...] = encoded.hidden_states
        layer, pool = self._settings.layer, self._settings.pool
        if pool == "default":
            return layers[-1][:, 0].clone()
        words: Tensor = self.layerwise_attention(layers, mask) if layer == "mix" else layers[layer]
        if pool == "cls":
            return words[:, 0].clone()
        # As in unbabel-comet, a "<pad>" in the text is left out of the sum but is counted.
        is_pad = ids[..., None].eq(self.pad)
        if pool == "max":
            return words.masked_fill(is_pad, -torch.inf).amax(1)
        return words.masked_fill(is_pad, 0).sum(1) / mask.sum(1, keepdim=True)

    def estimate(self, source: Tensor, hypothesis: Tensor, reference: Tensor) -> Tensor:
        features = [hypothesis, reference]
        for other in (reference, source):
            features += [hypothesis * other, (hypothesis - other).abs()]
        scores: Tensor = self.estimator["ff"](torch.cat(features, dim=1))
        return scores[:, 0]


class _LayerMix(nn.Module):
    def __init__(self, count: int, settings: CometSettings) -> None:
        super().__init__()
        self._settings = settings
        self.scalar_parameters = nn.ParameterList(torch.zeros(1) for _ in range(count))
        self.gamma = nn.Parameter(torch.ones(1))

    def forward(self, layers: tuple[Tensor, ...], mask: Tensor) -> Tensor:
        logits = torch.cat(list(self.scalar_parameters))
        is_sparse = self._settings.layer_transformation == "sparsemax"
        shares = _sparsemax(logits) if is_sparse else logits.softmax(0)
        mixed = torch.zeros_like(layers[0])
        for share, layer in zip(shares, layers, strict=True):
            mixed += share * (_standardised(layer, mask) if self._settings.layer_norm else layer)
        return self.gamma * mixed


def _sparsemax(logits: Tensor) -> Tensor:
    """The nearest point of the probability simplex (Martins and Astudillo, 2016)."""
    sums = logits.sort(descending=True).values.cumsum(0)
    counts = torch.arange(1, len(logits) + 1, device=logits.device)
    return (logits - ((sums - 1) / counts).max()).clamp(min=0)


def _standardised(layer: Tensor, mask: Tensor) -> Tensor:
    """To mean 0 and variance 1 over a whole sentence, not token by token."""
    shares = (mask / mask.sum(1, keepdim=True))[..., None] / layer.shape[-1]
    centred = layer - (layer * shares).sum((1, 2), keepdim=True)
    return centred / ((centred.square() * shares).sum((1, 2), keepdim=True) + 1e-12).sqrt()


def _feed_forward(width: int, settings: CometSettings) -> nn.Sequential:
    steps: list[nn.Module] = []
    for size in settings.hidden_sizes:
        # The third step holds the place of dropout in the weights' numbering.
        steps += [nn.Linear(width, size), getattr(nn, settings.activations)(), nn.Identity()]
        width = size
    steps.append(nn.Linear(width, 1))
    if settings.final_activation:
        steps.append(getattr(nn, settings.final_activation)())
    return nn.Sequential(*steps)
