"""The hyperparameters that `train` lets users set. SB3 checks few of them, and some only in mid-run."""

from collections.abc import Callable, Mapping
from functools import partial

from stable_baselines3 import PPO

from restless_gym.checks import flag, keywords_of, known_keywords, real_number, whole_number
from restless_gym.errors import InputError
from restless_gym.limits import MAX_ARMS, MAX_LANES
from restless_gym.sb3.updates import OwnLossPPO

_MOST_LAYERS = 16
_WIDEST = 4096


def _widths(name: str, value: object) -> list[int] | dict[str, list[int]]:
    if isinstance(value, dict) and value.keys() == {"pi", "vf"}:
        return {part: _layers(name, layers) for part, layers in value.items()}
    return _layers(name, value)


def _layers(name: str, value: object) -> list[int]:
    if not (isinstance(value, list | tuple) and 1 <= len(value) <= _MOST_LAYERS):
        raise InputError(
            f"{name} is {value!r}; give the widths of 1 to {_MOST_LAYERS} layers, such as [64,64]"
        )
    return [whole_number(f"a width in {name}", width, 1, _WIDEST) for width in value]


def _arm_counts(name: str, value: object) -> list[int]:
    if not isinstance(value, list | tuple):
        raise InputError(f"{name} is {value!r}; give a list of numbers of arms, such as [2,5,10]")
    return [whole_number(f"a number in {name}", arms, 2, MAX_ARMS) for arms in value]


def _count(low: int, high: int = 10**9) -> Callable[[str, object], int]:
    return partial(whole_number, low=low, high=high)


_positive = partial(real_number, above=0)
_weight = partial(real_number, at_least=0)
_share = partial(real_number, at_least=0, at_most=1)

_CHECKS: dict[str, Callable[[str, object], object]] = {
    "n_envs": _count(1, MAX_LANES),
    "net_arch": _widths,
    "arm_counts": _arm_counts,
    "lstm_hidden_size": _count(1, _WIDEST),
    "normalize_advantage": flag,
    "learning_starts": _count(0),
    "exploration_fraction": partial(real_number, above=0, at_most=1),
    "batch_size": _count(2),
    **dict.fromkeys(("n_steps", "n_epochs", "buffer_size", "train_freq", "gradient_steps"), _count(1)),
    "target_update_interval": _count(1),
    **dict.fromkeys(
        ("learning_rate", "clip_range", "clip_range_vf", "max_grad_norm", "target_kl"), _positive
    ),
    **dict.fromkeys(("ent_coef", "vf_coef", "barrier_coef", "guide_coef"), _weight),
    **dict.fromkeys(
        ("gamma", "gae_lambda", "tau", "exploration_initial_eps", "exploration_final_eps"), _share
    ),
}
#: These go to the policy, and fix the shapes of its weights.
OF_THE_NETWORK = ("net_arch", "lstm_hidden_size")


def checked_hyperparameters(given: Mapping[str, object], algorithm: type) -> dict[str, object]:
    own = ["n_envs", "net_arch", *(["lstm_hidden_size"] if "Recurrent" in algorithm.__name__ else [])]
    keywords = keywords_of(algorithm) + (keywords_of(PPO) if issubclass(algorithm, OwnLossPPO) else [])
    valid = own + [name for name in keywords if name in _CHECKS]
    known_keywords(f"{algorithm.__name__} hyperparameter", given, valid)
    return {name: _CHECKS[name](name, value) for name, value in given.items()}
