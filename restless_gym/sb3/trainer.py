"""`restless-gym train`, from Python. Mistakes that need no torch are refused before it is imported."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from typing_extensions import Unpack

from restless_gym.checks import known_keywords, whole_number
from restless_gym.errors import InputError
from restless_gym.sb3.extra import LOADING, require_extra
from restless_gym.sb3.model_file import ModelFile, check_writable, zip_path
from restless_gym.sb3.recipes import MAX_SEED, MAX_STEPS, algorithm_name
from restless_gym.sb3.stopping import deferred_signals
from restless_gym.waiting import waiting

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

    from restless_gym.sb3.run import Run, Status
    from restless_gym.sb3.training import Training

# Each run's process takes about 350 MB.
MAX_SEEDS = 32


class Options(TypedDict, total=False):
    """The keywords of `train` and `train_seeds`. They are the options of `restless-gym train`."""

    #: "ppo" (the default), "a2c", "dqn", "recurrent-ppo" or "hindsight-ppo".
    algorithm: str | None
    steps: float | None
    env_kwargs: Mapping[str, Any] | None
    hyperparameters: Mapping[str, object] | None
    resume: bool
    overwrite: bool
    #: Save every so many steps, and keep a copy.
    checkpoint_every: float | None
    #: The folder for TensorBoard's logs.
    tensorboard: str | os.PathLike[str] | None
    progress: bool


def train(
    env_id: str,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> "BaseAlgorithm":
    """Train a model with the defaults of `restless-gym train`, and save it at `out` if that is given.

    Ctrl-C and SIGTERM save the model so far, and then end the program as they otherwise would.
    """
    return train_one(env_id, out, seed, options)[0]


def train_one(
    env_id: str, out: str | os.PathLike[str] | None, seed: int | None, options: Options
) -> tuple["BaseAlgorithm", Path | None]:
    """The model, and where it went: another run may have taken the name meanwhile."""
    (run,) = _runs(env_id, [(seed, None if out is None else zip_path(out))], options)
    with waiting("preparing the model"):
        training = run.prepared()
    with deferred_signals() as signals:
        with _progress(training, [training.model.seed], options) as report:
            run.carry_out(training, lambda: bool(signals), report)
        if run.file:
            _say(f"Saved {run.file.path} after {training.model.num_timesteps:,} steps.", options)
            if signals:
                _say(
                    f"Stopped early; to go on, add --out {shlex.quote(str(run.file.path))} --resume.", options
                )
    return training.model, run.file.path if run.file else None


def train_seeds(
    env_id: str, out: str | os.PathLike[str], seeds: Iterable[int], **options: Unpack[Options]
) -> list[Path]:
    """`train` for each seed, side by side. Seed 3 of "ppo.zip" is saved as ppo-seed3.zip.

    The paths returned are one method's runs, for `compare(env_id, {"ppo": paths})`.
    """
    from restless_gym.sb3.side_by_side import Outcome, run_side_by_side

    seeds, stem = _checked_seeds(seeds), zip_path(out)
    paths = {seed: stem.with_name(f"{stem.stem}-seed{seed}.zip") for seed in seeds}
    runs = _runs(env_id, list(paths.items()), options)
    if options.get("resume") and options.get("steps") is None:
        # Runs that were stopped catch up with those that had finished.
        runs = [run for run in runs if run.prepared().was_cut_short] or runs
    with waiting("preparing the model"):
        training, running = runs[0].prepared(), [run.seed or 0 for run in runs]
    with deferred_signals() as signals:
        with _progress(training, running, options) as report:
            outcomes = dict(zip(running, run_side_by_side(runs, signals, report), strict=True))
        for seed, outcome in outcomes.items():
            if isinstance(outcome, Outcome):
                paths[seed] = outcome.path
                _say(f"Saved {outcome.path} after {outcome.steps:,} steps.", options)
        if signals:
            _say("Stopped early; to go on, add --resume.", options)
    for seed, outcome in outcomes.items():
        if isinstance(outcome, InputError | OSError):
            raise type(outcome)(f"seed {seed} failed: {outcome}") from outcome
        if isinstance(outcome, BaseException):
            raise outcome
    return list(paths.values())


def _checked_seeds(given: Iterable[int]) -> list[int]:
    if not isinstance(given, Iterable):
        raise InputError(f"seeds is {given!r}; give the seeds themselves, such as range(5)")
    seeds = [whole_number("a seed", seed, 0, MAX_SEED) for seed in islice(given, MAX_SEEDS + 1)]
    if not 1 <= len(seeds) <= MAX_SEEDS:
        raise InputError(
            f"from 1 to {MAX_SEEDS} seeds train side by side; give a number of seeds in that range"
        )
    if len(set(seeds)) < len(seeds):
        raise InputError("a seed is given twice, and would train the same model twice; give each once")
    return seeds


def _runs(env_id: str, places: Sequence[tuple[int | None, Path | None]], options: Options) -> list["Run"]:
    known_keywords("training option", options, Options.__annotations__)
    resume, every, logs = options.get("resume", False), options.get("checkpoint_every"), None
    algorithm = algorithm_name(name) if (name := options.get("algorithm")) else None
    if places[0][1] is None and (resume or every is not None):
        raise InputError("resuming and checkpoints need the model's file; give out")
    every = None if every is None else whole_number("checkpoint_every", every, 1, MAX_STEPS)
    overwrite = options.get("overwrite", False)
    files = [ModelFile(path, resume, overwrite) if path else None for _, path in places]
    if folder := options.get("tensorboard"):
        check_writable(logs := Path(folder).expanduser())
        if find_spec("tensorboard") is None:
            raise InputError("logging needs tensorboard, which is missing; pip install 'restless-gym[sb3]'")
    require_extra("training")
    with waiting(LOADING):
        from restless_gym.sb3.run import Run

    settings, hyperparameters = options.get("env_kwargs") or {}, options.get("hyperparameters") or {}
    return [
        Run(env_id, settings, algorithm, seed, options.get("steps"), hyperparameters, file, every, logs)
        for (seed, _), file in zip(places, files, strict=True)
    ]


def _progress(
    training: "Training", seeds: Sequence[int], options: Options
) -> AbstractContextManager[Callable[["Status"], None]]:
    from restless_gym.sb3.progress import shown_progress

    return shown_progress(training, seeds) if options.get("progress", True) else nullcontext(lambda _: None)


def _say(text: str, options: Options) -> None:
    from restless_gym.sb3.progress import say

    if options.get("progress", True):
        say(text)
