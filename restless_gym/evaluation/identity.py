"""A plain identity for a job's stored work. It need not be complete, since a sample is played again too."""

import dis
import hashlib
import inspect
import json
import linecache
import os
import sys
from argparse import Namespace
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np

from restless_gym.agents.user_code import globals_read, methods_of, own_folders, users_modules
from restless_gym.checks import keywords_of
from restless_gym.evaluation.contender import Contender
from restless_gym.evaluation.job import Job


def identity(job: Job) -> str:
    """A digest of the release, the seed, the env and its data, and the agent's name, settings and weights."""
    scenario, contender = job.scenario, job.entered
    env = gym.registry[scenario.env_id].kwargs | scenario.settings
    settings = dict(contender.settings) or _constructor_values(contender.agent)
    named = [value for value in settings.values() if isinstance(value, str | os.PathLike)]
    parts = [
        *(_release(), job.seed, job.env, scenario.env_id, scenario.process.identity(), _plain(env)),
        *(job.label, job.run, contender.kind.__qualname__, _plain(settings), repr(contender.space)),
        *(contender.weights, [file_digest(name) for name in named]),
        *((_in_memory(contender), _notebook_cells(contender.kind)) if not contender.weights else ()),
    ]
    return _digest(json.dumps(parts, sort_keys=True).encode())


def users_files(job: Job) -> list[str]:
    """The files of the user's loaded modules, if the job may rest on them."""
    if not job.has_users_code or job.entered.weights:
        return []
    with job.entered.imports():
        return [str(module.__file__) for module in users_modules().values()]


def file_digest(path: str | os.PathLike[str]) -> str | None:
    with suppress(OSError):
        return _digest(Path(path).read_bytes()) if os.path.isfile(path) else None
    return None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@cache
def _release() -> str:
    """Our own files, since a checkout changes without a new version number."""
    files = [path for folder in own_folders() for path in Path(folder).rglob("*.*")]
    return _digest(
        str([file_digest(path) for path in sorted(files) if "__pycache__" not in path.parts]).encode()
    )


def _constructor_values(built: object) -> dict[str, Any]:
    """The attributes named after the constructor's keywords, which are an object's settings by custom."""
    with suppress(TypeError, ValueError):
        return {key: value for key, value in vars(built).items() if key in keywords_of(type(built))}
    return {}


def _plain(value: Any, deep: bool = True) -> Any:
    """Numbers, text, arrays and containers of them count, and the settings of an object, but no further."""
    if isinstance(value, dict):
        return {str(key): _plain(item, deep) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, deep) for item in value]
    if isinstance(value, str | int | float | os.PathLike | None):
        return str(value)
    settings = vars(value) if isinstance(value, Namespace | SimpleNamespace) else _constructor_values(value)
    return weights_of(value) or [type(value).__name__, _plain(settings, deep=False) if deep else None]


def weights_of(value: object) -> list[str]:
    """Digests of an array, a tensor, a torch network or an SB3 model. Anything else has none."""
    if isinstance(value, np.ndarray | np.generic):
        return [] if value.dtype.hasobject else [f"{value.shape} {_digest(value.tobytes())}"]
    if (torch := sys.modules.get("torch")) is None:
        return []
    if isinstance(value, torch.Tensor):
        return weights_of(value.detach().cpu().double().numpy())
    network = value if isinstance(value, torch.nn.Module) else inspect.getattr_static(value, "policy", None)
    parts = network.state_dict().values() if isinstance(network, torch.nn.Module) else ()
    return [digest for part in parts for digest in weights_of(part)]


def _in_memory(contender: Contender) -> list[Any]:
    """The weights that the agent holds, and the weights and constants that its methods name."""
    named = globals_read(contender.kind)
    steps = (step for method in methods_of(contender.kind) for step in dis.get_instructions(method))
    counters = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    constants = [(name, value) for name, value in named.items() if isinstance(value, str | int | float)]
    held = vars(contender.agent).values() if contender.agent is not None else ()
    return [
        *map(weights_of, (*held, *named.values())),
        [pair for pair in constants if pair[0] not in counters],
    ]


def _notebook_cells(kind: type) -> list[list[str]]:
    """A class from a notebook has no file, but Python keeps the text of the cells that hold its methods."""
    places = dict.fromkeys(method.__code__.co_filename for method in methods_of(kind))
    return [linecache.getlines(place) for place in places if not os.path.isfile(place)]
