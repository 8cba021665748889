"""What each piece of evidence counts for. `benchmarks/dictionary_weights.py` fits these."""

from collections.abc import Mapping
from math import log

Weights = Mapping[str, tuple[float, float]]
"""For each feature: its weight with little text, where spelling decides, and with much."""

_LITTLE_TEXT, _MUCH_TEXT = 25_000, 1_000_000

WEIGHTS: Weights = {
    "vectors": (1.0, 4.8),
    "grammar": (3.6, 4.6),
    "topic": (3.1, 7.9),
    "source_hub": (-3.2, -5.2),
    "target_hub": (-2.5, -5.1),
    "spelling": (3.7, 1.0),
    "rarer": (-1.3, -0.4),
    "frequent": (1.6, 0.1),
    "attested": (0.4, 0.8),
    "taken": (-1.3, -0.8),
    "constant": (-5.4, -3.7),
}
WEIGHTS_WITH_PIVOT: Weights = {
    "vectors": (0.6, 3.0),
    "grammar": (3.8, 2.2),
    "topic": (2.1, 4.2),
    "source_hub": (-2.3, -4.7),
    "target_hub": (-2.1, -4.6),
    "spelling": (3.4, 1.0),
    "rarer": (-1.3, -0.5),
    "frequent": (1.1, -0.4),
    "attested": (0.4, 0.5),
    "taken": (-0.9, -0.4),
    "constant": (-5.4, -2.2),
    "pivot": (7.6, 4.3),
}


def amount_of_text(words: int) -> float:
    """From 0 for little text to 1 for much, on a logarithmic scale."""
    return min(max(log(words / _LITTLE_TEXT) / log(_MUCH_TEXT / _LITTLE_TEXT), 0), 1)
