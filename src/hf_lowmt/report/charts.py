"""The geometry of charts. The page draws them as SVG, so the browser shapes every script."""

from collections.abc import Mapping, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

Points = Sequence[tuple[float, float]]

# The plot's edges, in a picture of 480 by 300.
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 464, 12, 252
_TICKS = 5


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    series: dict[str, list[tuple[float, float, str]]]
    """Places in the picture, each with its values in words."""
    is_joined: bool


def chart(
    title: str,
    labels: tuple[str, str],
    series: Mapping[str, Points],
    *,
    categories: Sequence[str] = (),
    is_joined: bool = True,
) -> Chart:
    """With `categories`, each x is the number of one of them."""
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
    across, up = _ticks(xs), _ticks(ys)
    names: dict[float, str] = {tick: f"{tick:,g}" for tick in across}
    names = dict(enumerate(categories)) if categories else names
    first, last = (-0.5, len(categories) - 0.5) if categories else (across[0], across[-1])

    def x_of(value: float) -> float:
        return round(_LEFT + (value - first) / (last - first) * (_RIGHT - _LEFT), 1)

    def y_of(value: float) -> float:
        return round(_BOTTOM - (value - up[0]) / (up[-1] - up[0]) * (_BOTTOM - _TOP), 1)

    placed = {
        name: [(x_of(x), y_of(y), f"{names.get(x, f'{x:,.6g}')}: {y:.4g}") for x, y in points]
        for name, points in series.items()
        if points
    }
    x_ticks = [(x_of(value), name) for value, name in names.items()]
    return Chart(
        title, *labels, x_ticks, [(y_of(tick), f"{tick:,g}") for tick in up], placed, is_joined
    )


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers around the values."""
    low, high = min(values), max(values)
    if high - low < 1e-6:
        low, high = low - 1, high + 1
    power = 10.0 ** floor(log10(rough := (high - low) / _TICKS))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return [round(at * step, 9) for at in range(floor(low / step), ceil(high / step) + 1)]
