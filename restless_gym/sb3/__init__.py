"""Stable-Baselines3: a native VecEnv, policies for arms, training, and playing models. The only torch."""

from typing import Any

import lazy_loader

from restless_gym.sb3.extra import LOADING, require_extra
from restless_gym.waiting import waiting

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    try:
        with waiting(LOADING):
            return _load(name)
    except ModuleNotFoundError:
        require_extra(name, recurrent=True, error=ImportError)
        raise
