"""Distributions that stand in for a keyword of a law, which each episode then draws afresh."""

import math
import re
import reprlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import islice

import numpy as np

from restless_gym.checks import check_length, real_number
from restless_gym.errors import InputError
from restless_gym.limits import MAX_LAWS

_LONGEST_LABEL = 80


class Distribution(ABC):
    """Its `repr` is the text that stands for it on the command line and in suites."""

    #: The values that it picks among, and empty if it spans a range.
    options: tuple[object, ...] = ()
    #: Whether it draws only numbers.
    numeric = True
    #: Whether its text says everything about it.
    textual = True

    @abstractmethod
    def quantiles(self, shares: np.ndarray, whole: bool = False) -> np.ndarray:
        """The number, or else the label, at each share between 0 and 1. `whole` asks for whole numbers."""

    def value(self, share: float, whole: bool = False) -> object:
        """What the keyword is set to at this share."""
        return self.quantiles(np.array([share]), whole).item()


class _Range(Distribution):
    def __init__(self, low: float, high: float, above: float) -> None:
        name = type(self).__name__
        self.low = real_number(f"the low end of {name}", low, above=above)
        self.high = real_number(f"the high end of {name}", high, at_least=self.low)

    def quantiles(self, shares: np.ndarray, whole: bool = False) -> np.ndarray:
        if whole and not (self.low.is_integer() and self.high.is_integer()):
            raise InputError("it takes whole numbers; give whole numbers as the ends")
        values = np.minimum(np.maximum(self._between(self.high + whole, shares), self.low), self.high)
        return np.floor(values).clip(-(2**62), 2**62).astype(np.int64) if whole else values

    @abstractmethod
    def _between(self, high: float, shares: np.ndarray) -> np.ndarray: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__.lower()}({as_text(self.low)},{as_text(self.high)})"


class Uniform(_Range):
    """Any number between `low` and `high`, all equally likely."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high, above=-math.inf)

    def _between(self, high: float, shares: np.ndarray) -> np.ndarray:
        return self.low + (high - self.low) * shares


class LogUniform(_Range):
    """A number between `low` and `high` whose logarithm is uniform, so that each decade is equally likely."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high, above=0)

    def _between(self, high: float, shares: np.ndarray) -> np.ndarray:
        return self.low * np.exp((math.log(high) - math.log(self.low)) * shares)


class Choice(Distribution):
    """One of `options`, all equally likely. List an option twice to double its chance."""

    def __init__(self, options: Iterable[object]) -> None:
        # A set of names comes in another order in each process, which would change the draws.
        if isinstance(options, str | Set | Mapping) or not np.iterable(options):
            raise InputError(f"the options of Choice are {reprlib.repr(options)}; give them as a list")
        given = list(islice(options, MAX_LAWS + 1))
        if not 1 <= len(given) <= MAX_LAWS:
            raise InputError(f"Choice takes from 1 to {MAX_LAWS:,} options; for more, draw from a range")
        for option in given:
            check_length("an option of Choice", option)
        self.options = tuple(map(_plain, given))
        if any(map(holds_distribution, self.options)):
            raise InputError("an option of Choice is itself a distribution; give plain values")
        self.numeric = all(type(option) in (int, float) for option in self.options)
        self.textual = all(map(_is_literal, self.options))
        self._column = np.array(self.options if self.numeric else _labels(self.options))

    def quantiles(self, shares: np.ndarray, whole: bool = False) -> np.ndarray:
        return self._column[(shares * len(self.options)).astype(np.int64)]

    def value(self, share: float, whole: bool = False) -> object:
        return _plain(self.options[int(share * len(self.options))])  # A list is copied.

    def __repr__(self) -> str:
        return f"choice({','.join(map(as_text, self.options) if self.textual else self._column)})"


def holds_distribution(value: object) -> bool:
    """Whether `value` is a distribution, or a list with one among its items."""
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, Distribution) for item in items)


def as_setting(value: object) -> object:
    """`value`, with a distribution as its text where that says everything, so that it can be stored."""
    if isinstance(value, Distribution):
        return repr(value) if value.textual else value
    return list(map(as_setting, value)) if isinstance(value, list) and holds_distribution(value) else value


def as_text(value: object) -> str:
    """A value as a setting that reads back to it."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(as_text, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(?i)(?!(true|false|none)$)[a-z][\w-]*", value):
        return value
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else repr(_plain(value))


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _is_literal(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_literal, value))
    return value is None or isinstance(value, int | float | str)


def _labels(options: tuple[object, ...]) -> list[str]:
    """Short names for a column of results. Options that have none, or share one, are numbered."""
    texts = [_label(option) for option in options]
    owners = Counter(text for text, _ in {(text, id(o)) for text, o in zip(texts, options, strict=True)})
    return [
        text if text and (_is_literal(option) or owners[text] == 1) else f"{type(option).__name__} {place}"
        for place, (option, text) in enumerate(zip(options, texts, strict=True))
    ]


def _label(option: object) -> str:
    text = option if isinstance(option, str) else as_text(option)
    return "" if len(text) > _LONGEST_LABEL or " at 0x" in text else text
