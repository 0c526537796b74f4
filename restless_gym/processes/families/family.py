"""The laws that some drawn keywords can make, and which of them each episode gets."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from restless_gym.distributions import as_text
from restless_gym.errors import InputError
from restless_gym.limits import MAX_LAWS
from restless_gym.processes.base import Process
from restless_gym.processes.families.keywords import EachArm, Keyword, midpoints

#: A share for each drawn keyword, of one episode.
Point = Mapping[Keyword, np.ndarray | float]
MeansRule = Callable[[Mapping[str, Any]], np.ndarray]

# The quantiles that a range is cut into where each value needs its own fit: for one such range, two, or more.
_LEVELS = (32, 8, 4)


class Group(NamedTuple):
    """The episodes of a batch that one law can sample together."""

    lanes: np.ndarray
    law: Process
    #: What differs between them, for `law.varied`.
    values: dict[str, np.ndarray]


class LawFamily:
    """Keywords that are not numbers, such as a kernel's name, pick a *kind* of law.

    A kind takes the numbers that it lists as `varying` episode by episode. Each of its other keywords is held
    to a few *levels*, so that only so many laws are ever built.
    """

    def __init__(
        self,
        build: Callable[..., Process],
        fixed: Mapping[str, object],
        keywords: Sequence[Keyword],
        means_rule: MeansRule | None,
    ) -> None:
        """`means_rule` gives the means from the drawn numbers, where they follow them."""
        self.keywords, self._build, self._fixed, self._means_rule = keywords, build, fixed, means_rule
        self._picks = [keyword for keyword in keywords if not keyword.numeric]
        self._check_count(math.prod(keyword.n_options for keyword in self._picks))
        self._kinds = list(self._points({}, {pick: midpoints(pick.n_options) for pick in self._picks}))
        by_kind = [self._levels_of(kind) for kind in self._kinds]
        self._check_count(sum(math.prod(filter(None, levels)) for levels in by_kind))
        #: For each keyword, its number of levels under each kind, or 0 where it varies freely.
        self.levels = dict(zip(keywords, np.array(by_kind).T, strict=True))
        self._laws: dict[tuple[int, int], Process] = {}

    def law(self, point: Point, horizon: int | None = None) -> Process:
        """The law at this point, ready to be sampled if there is a `horizon`."""
        try:
            law = self._law_with(self.values(point), horizon)
        except InputError:
            # A corner lies just inside the ends that the user gave. If those fail too, they read better.
            ends = self.values({keyword: np.round(share, 9) for keyword, share in point.items()})
            self._law_with({name: _rounded(value) for name, value in ends.items()}, horizon)
            raise
        if law.reacts():
            raise InputError(f"the keywords of arms that react cannot be drawn, as {self} is; give one value")
        return law

    def values(self, point: Point) -> dict[str, object]:
        try:
            return {keyword.name: keyword.value(point[keyword]) for keyword in self.keywords}
        except InputError as error:
            raise InputError(f"{self}: {error}") from None

    def shares(self, keys: np.ndarray) -> dict[Keyword, np.ndarray]:
        """What the episodes with these noise keys draw."""
        return self._settled({keyword: keyword.shares(keys) for keyword in self.keywords})

    def groups(self, keys: np.ndarray, horizon: int) -> Iterator[Group]:
        return self._grouped(self.shares(keys), horizon)

    def prepare(self, horizon: int) -> None:
        """Make every law that sampling will need, and so refuse now any that cannot be sampled."""
        for number, kind in enumerate(self._kinds):
            levels = {each: midpoints(self.levels[each][number] or 1) for each in self._numbers()}
            for point in self._points(kind, levels):
                shares = {each: each.filled(share) for each, share in point.items()}
                next(self._grouped(shares, horizon))

    def test_points(self) -> Iterator[Point]:
        """The first kind's middle; then for each kind every corner of the numbers, and every option.

        The laws' conditions are all bounds that tighten towards a corner, so these stand for every draw.
        """
        for kind in self._kinds:
            yield kind
            yield from self._points(kind, {each: each.extremes() for each in self._numbers()})
            for each in self._numbers():
                yield from self._points(kind, {each: midpoints(each.n_options)})

    def __str__(self) -> str:
        return " with ".join(map(str, self.keywords))

    def _law_with(self, values: dict[str, object], horizon: int | None) -> Process:
        try:
            law = self._build(**{**self._fixed, **self._with_means(values)})
            if horizon is not None:
                law.prepare(horizon)
        except InputError as error:
            drawn = " with ".join(f"{name}={_brief(value)}" for name, value in values.items())
            raise InputError(f"{self} can draw {drawn}, and then {error}") from None
        return law

    def _numbers(self) -> list[Keyword]:
        return [keyword for keyword in self.keywords if keyword.numeric]

    def _points(self, base: Point, axes: Mapping[Keyword, Sequence[np.ndarray | float]]) -> Iterator[Point]:
        for shares in product(*axes.values()):
            yield {**dict.fromkeys(self.keywords, 0.5), **base, **dict(zip(axes, shares, strict=True))}

    def _levels_of(self, kind: Point) -> list[int]:
        varying = self.law(kind).varying()
        held = [keyword for keyword in self.keywords if not (keyword.numeric and keyword.name in varying)]
        for keyword in held:
            if isinstance(keyword, EachArm):
                raise InputError(
                    f"this law cannot draw {keyword.name} arm by arm; give one distribution for all arms"
                )
        ranges = sum(not keyword.n_options for keyword in held)
        levels = _LEVELS[min(ranges, len(_LEVELS)) - 1]
        return [(keyword.n_options or levels) * (keyword in held) for keyword in self.keywords]

    def _check_count(self, laws: int) -> None:
        if laws > MAX_LAWS:
            raise InputError(
                f"the drawn keywords need {laws:,} laws to be set up, past the limit of {MAX_LAWS:,}; "
                "give fewer options"
            )

    def _kind_numbers(self, shares: Mapping[Keyword, np.ndarray]) -> np.ndarray:
        kinds = np.zeros(len(shares[self.keywords[0]]), np.int64)
        for pick in self._picks:
            kinds = kinds * pick.n_options + (shares[pick] * pick.n_options).astype(np.int64)
        return kinds

    def _settled(self, shares: dict[Keyword, np.ndarray]) -> dict[Keyword, np.ndarray]:
        """Each share that is held to levels, moved to the middle of its level."""
        kinds = self._kind_numbers(shares)
        for keyword, by_kind in self.levels.items():
            if by_kind.any() and not keyword.n_options:
                share, levels = shares[keyword], by_kind[kinds]
                shares[keyword] = np.divide(np.floor(share * levels) + 0.5, levels, share, where=levels > 0)
        return shares

    def _grouped(self, shares: Mapping[Keyword, np.ndarray], horizon: int) -> Iterator[Group]:
        codes = kinds = self._kind_numbers(shares)
        numbers = {keyword: keyword.numbers(shares[keyword]) for keyword in self._numbers()}
        for keyword, values in numbers.items():
            if values.ndim == 1:
                # At 0 a law may leave out a part, such as its white noise, so zeros are grouped apart.
                levels = self.levels[keyword][kinds]
                cells = np.where(levels, shares[keyword] * levels, values == 0).astype(np.int64)
                codes = codes * (MAX_LAWS + 1) + cells
        for lanes in _alike(codes):
            first = lanes[0]
            if (law := self._laws.get((horizon, codes[first]))) is None:
                law = self.law({keyword: share[first] for keyword, share in shares.items()}, horizon)
                self._laws[horizon, codes[first]] = law
            free = {
                k.name: values[lanes] for k, values in numbers.items() if not self.levels[k][kinds[first]]
            }
            yield Group(lanes, law, self._with_means(free))

    def _with_means(self, values: dict[str, Any]) -> dict[str, Any]:
        return values | {"means": self._means_rule(values)} if self._means_rule else values


def _alike(codes: np.ndarray) -> list[np.ndarray]:
    """The places of each distinct code."""
    if (codes == codes[0]).all():
        return [np.arange(len(codes))]
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _rounded(value: object) -> object:
    if isinstance(value, list):
        return list(map(_rounded, value))
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_brief, value[:5]))}{',...' * (len(value) > 5)}]"
    return f"{value:.12g}" if isinstance(value, float) else as_text(value)
