"""A family of laws as one process."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from restless_gym.errors import InputError
from restless_gym.limits import check_memory
from restless_gym.processes.base import Draws, Process
from restless_gym.processes.families.family import Group, LawFamily, Point

_NO_ONE_LAW = "the law is drawn afresh in each episode"


@dataclass
class _Running:
    """A group's episodes in play."""

    lanes: np.ndarray
    law: Process
    draws: Draws
    state: np.ndarray


class DrawnArms(Process):
    """Each episode pays as the law that it draws would, on the same noise. `means` are a middling law's.

    With `means_given`, the caller draws each episode's means, and they stand in for the law's own.
    """

    def __init__(self, family: LawFamily, means_given: bool) -> None:
        self._family, self._means_given = family, means_given
        laws = map(family.law, family.test_points())
        self._middle = middle = next(laws)
        self.means, self.arm_names, self.payoff_range = middle.means, middle.arm_names, middle.payoff_range
        self.observation_scale = middle.observation_scale
        self._calibrated = middle.calibrated()
        for law in laws:
            self._include(law)
        self.notes = (*middle.notes, *self._level_notes())

    def prepare(self, horizon: int) -> None:
        self._family.prepare(horizon)

    def default_horizon(self) -> int:
        return self._middle.default_horizon()

    def identity(self) -> str:
        return str(self._family)

    def calibrated(self) -> bool:
        return self._calibrated

    def episode_means(self, draws: Draws) -> np.ndarray:
        means = np.empty(draws.means.shape)
        for group, own in self._groups(draws):
            means[group.lanes] = group.law.episode_means(own)
        return means

    def start(self, draws: Draws) -> np.ndarray:
        """The state is one `_Running` for each group, since laws differ in what they keep."""
        running, size = [], 0
        for (lanes, law, values), own in self._groups(draws):
            law = law.varied(values) if values else law
            running.append(_Running(lanes, law, own, law.start(own)))
            size += np.asarray(running[-1].state).nbytes
            check_memory(f"the state of {len(draws.keys):,} episodes at once", size, "use fewer envs or arms")
        return np.array(running, dtype=object)

    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        for group in state:
            own = Draws(group.draws.keys, group.draws.means, draws.horizon, draws.time, draws.steps)
            part = out if len(state) == 1 else np.empty((len(group.lanes), *out.shape[1:]))
            group.law.fill(group.state, own, part)
            if part is not out:
                out[group.lanes] = part

    def drawn(self, keys: np.ndarray) -> dict[str, np.ndarray]:
        return {keyword.name: keyword.column(share) for keyword, share in self._family.shares(keys).items()}

    def drawn_keywords(self, key: np.ndarray) -> dict[str, object]:
        return self._family.values(self._point_of(key))

    def law_of(self, key: np.ndarray) -> Process:
        return self._family.law(self._point_of(key))

    def description(self, played: int = 1) -> dict[str, str]:
        limits = self.payoff_range
        return {
            "Drawn each episode": "; ".join(map(str, self._family.keywords)),
            "A middling law": self._middle.in_words(),
            "Pay-offs": "unbounded" if limits is None else f"from {limits[0]:g} to {limits[1]:g}",
            "The paper's results": "depend on the episode's law; give fixed values to see them",
        }

    def phi_sum(self) -> tuple[None, str]:
        return None, _NO_ONE_LAW

    def why_no_holder(self) -> str:
        return _NO_ONE_LAW

    def _point_of(self, key: np.ndarray) -> Point:
        return {keyword: share[0] for keyword, share in self._family.shares(key[None]).items()}

    def _groups(self, draws: Draws) -> Iterator[tuple[Group, Draws]]:
        for group in self._family.groups(draws.keys, draws.horizon):
            means = draws.means[group.lanes]
            drawn = group.values.pop("means", group.law.means)
            if not self._means_given:
                means[:] = drawn
            yield group, replace(draws, keys=draws.keys[group.lanes], means=means)

    def _include(self, law: Process) -> None:
        if not law.independent_episodes:
            raise InputError(f"{self._family}: recorded episodes cannot be drawn among; make an env for each")
        if law.n_arms != self.n_arms:
            raise InputError(
                f"{self._family} can draw {self.n_arms:,} arms or {law.n_arms:,}; give all as many arms"
            )
        ours, theirs = self.payoff_range, law.payoff_range
        self._calibrated &= law.calibrated() and (ours is None) == (theirs is None)
        self.payoff_range = ours and theirs and (min(ours[0], theirs[0]), max(ours[1], theirs[1]))

    def _level_notes(self) -> Iterator[str]:
        for keyword, levels in self._family.levels.items():
            if levels.any() and not keyword.n_options:
                counts = " or ".join(map(str, sorted(set(levels.tolist()) - {0})))
                yield (
                    f"Where a law needs a fit for each {keyword.name}, it is drawn from {counts} evenly "
                    f"spaced quantiles of {keyword.distribution}."
                )
