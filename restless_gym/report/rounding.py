"""Means with their margins, rounded to the digits that the margins support."""

import math
from collections.abc import Iterable

import pandas as pd


def with_margins(rows: pd.DataFrame, name: str, most_decimals: int | None = None) -> list[str]:
    """A column as "mean ± margin", with one precision throughout: two digits of the narrower margins."""
    means, margins = rows[name], rows[f"{name}_high"] - rows[name]
    size = means.abs().max()
    visible = margins[margins > size * 1e-9]
    step = visible.quantile(0.25) if len(visible) else size / 100
    if step > means.abs().median() / 2 > 0:  # Wide margins must not round the means away.
        step = min(step, size / 10)
    decimals = 1 - math.floor(math.log10(step)) if step > 0 else 0
    if most_decimals is not None:
        decimals = min(decimals, most_decimals)
    cells = [_rounded(mean, margin, decimals, size) for mean, margin in zip(means, margins, strict=True)]
    return _aligned(cells)


def _rounded(mean: float, margin: float, decimals: int, size: float) -> tuple[str, str]:
    if math.isnan(mean):
        return "-", ""
    exponent = math.floor(math.log10(size)) if size > 0 and not -4 < decimals < 6 else 0
    places, suffix = max(decimals + exponent, 0), f"e{exponent}" if exponent else ""
    shown = f"{round(mean / 10.0**exponent, places) + 0.0:.{places}f}{suffix}"
    if math.isnan(margin):
        return shown, ""
    # Margins round up, so that no interval reads narrower than it is.
    units = math.ceil(margin / 10.0 ** (exponent - places) - 1e-6)
    return shown, f"{units / 10**places:.{places}f}{suffix}"


def _aligned(cells: Iterable[tuple[str, str]]) -> list[str]:
    """Pad the margins, so that the ± signs line up in a right-aligned column."""
    cells = list(cells)
    width = max((len(margin) for _, margin in cells), default=0)
    return [f"{mean} ± {margin:>{width}}" if margin else mean for mean, margin in cells]
