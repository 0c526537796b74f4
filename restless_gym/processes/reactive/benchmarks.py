"""The laws behind the ids whose arms react. Each function's keywords are its env's."""

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.checks import real_array, whole_number
from restless_gym.errors import InputError
from restless_gym.limits import MAX_ARMS
from restless_gym.processes.reactive import models
from restless_gym.processes.reactive.process import Looks, ReactingArms, RedrawnArms
from restless_gym.processes.reactive.sparse import SparseTransitions


def adherence(n_arms: int = 100) -> ReactingArms:
    words = "arms that pay their state, 0 or 1; playing makes 1 likelier; drawn afresh in each episode"
    return RedrawnArms(_adhering, _count(n_arms), words=words)


def _adhering(uniforms: np.ndarray) -> tuple[SparseTransitions, np.ndarray]:
    transitions, rewards = models.adherence(uniforms)
    return SparseTransitions(np.arange(0, 9, 2), np.arange(8) % 2, transitions.reshape(-1, 8)), rewards[:1]


def collapsing(n_arms: int = 50) -> ReactingArms:
    seen, waited = np.divmod(np.arange(2 * models.CAP), models.CAP)
    features = np.column_stack([1 - seen, seen, (waited + 1) / models.CAP, 1 / (waited + 1)])
    words = (
        "two-state arms that are seen only when played, and pay their chance of being in the good state; "
        f"state {models.CAP} s + t - 1 was seen in state s, t steps ago; drawn afresh in each episode"
    )
    return RedrawnArms(_collapsed, _count(n_arms), looks=Looks(features, seen, 1.0 * seen), words=words)


def _collapsed(uniforms: np.ndarray) -> tuple[SparseTransitions, np.ndarray]:
    return models.collapsing(models.adherence(uniforms)[0])


def restart(n_arms: int = 100) -> ReactingArms:
    words = "like arms that pay ever less while they rest, and start again when played"
    return ReactingArms(*models.restart(), _count(n_arms), words=words)


def circulant(n_arms: int = 100) -> ReactingArms:
    words = "like arms on a ring of four states, which playing turns up and resting turns down"
    return ReactingArms(*models.circulant(), _count(n_arms), words=words)


def deadline(n_arms: int = 10) -> ReactingArms:
    steps, work = np.r_[0, np.repeat(np.arange(1, 13), 10)], np.r_[0, np.tile(np.arange(10), 12)]
    looks = Looks(np.column_stack([steps / 12, work / 9]), 0 * steps, work / 9)
    words = "jobs with deadlines; state 0 is empty, and state 1 + 10 (d - 1) + w has d steps and w work left"
    return ReactingArms(
        *models.deadline(), _count(n_arms), np.zeros(_count(n_arms)), looks=looks, words=words
    )


def age(n_arms: int = 10) -> ReactingArms:
    ages, count = np.arange(1, models.CAP + 1), _count(n_arms)
    looks = Looks(np.column_stack([ages / models.CAP, 1 / ages]), 0 * ages, 1.0 * (ages == 1))
    words = "sources that cost their age, state + 1; playing resets it with a chance from 0.2 to 1, by arm"
    return ReactingArms(
        *models.age(np.linspace(0.2, 1, count)), count, np.zeros(count), looks=looks, words=words
    )


def given(
    transitions: ArrayLike, rewards: ArrayLike, n_arms: int | None = None, start: ArrayLike | None = None
) -> ReactingArms:
    """Like arms are counted by `n_arms`, or else by `start`."""
    if n_arms is None and start is not None and ReactingArms(transitions, rewards).n_arms == 1:
        n_arms = len(real_array("start", start, 1))
    arms = ReactingArms(transitions, rewards, n_arms, start)
    if n_arms is None and arms.n_arms == 1:
        raise InputError(
            "these arrays describe one arm; repeat it with n_arms=, or stack arms on a first axis"
        )
    return arms


def _count(n_arms: int) -> int:
    return whole_number("n_arms", n_arms, 2, MAX_ARMS)
