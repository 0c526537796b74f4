"""restless-gym train"""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from restless_gym.checks import one_of
from restless_gym.cli.loading import loading
from restless_gym.cli.options import EnvArgument, SetOption, env_settings
from restless_gym.envs.catalogue import FAMILIES
from restless_gym.errors import InputError
from restless_gym.sb3.model_file import zip_path
from restless_gym.sb3.recipes import ALGORITHMS, algorithm_name
from restless_gym.sb3.trainer import Options, train_one, train_seeds
from restless_gym.settings import parse_settings
from restless_gym.waiting import waiting


def train(
    env: EnvArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="M.zip", help="Where the model goes. By default ENV-ALGO.zip.")
    ] = None,
    steps: Annotated[
        float | None,
        typer.Option(metavar="N", help="Steps to train, such as 1e6. By default 1e6 for PPO on most ids."),
    ] = None,
    algo: Annotated[str | None, typer.Option(help=f"One of {', '.join(ALGORITHMS)}. By default ppo.")] = None,
    seed: Annotated[
        int | None, typer.Option(help="Fixes all randomness. By default 0, or a resumed model's own.")
    ] = None,
    seeds: Annotated[
        str | None,
        typer.Option(
            metavar="N|LIST",
            help="Train N seeds side by side, or those listed (0,3,7 or 5-9), as M-seed0.zip, ...",
        ),
    ] = None,
    assignments: SetOption = None,
    hp: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A hyperparameter, such as gamma=0.95. Repeat for more."),
    ] = None,
    checkpoint_every: Annotated[
        float | None, typer.Option(metavar="N", help="Save every N steps, with a copy in M.checkpoints/.")
    ] = None,
    tensorboard: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Log for TensorBoard.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Train the model at --out further.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the model at --out.")] = False,
) -> None:
    """Train a Stable-Baselines3 agent, and show its learning curve against the baselines.

    Ctrl-C or SIGTERM stops it, and keeps the model so far.
    """
    env = one_of("env id", env.removeprefix("restless_gym:"), FAMILIES)
    out = zip_path(out or f"{env}-{algorithm_name(algo or 'ppo')}.zip")
    options = Options(
        algorithm=algo,
        steps=steps,
        env_kwargs=env_settings(assignments),
        hyperparameters=parse_settings(hp or []),
        resume=resume,
        overwrite=overwrite,
        checkpoint_every=checkpoint_every,
        tensorboard=tensorboard,
    )
    if seeds is None:
        model, path = train_one(env, out, seed, options)
        out, models = path or out, [model]
    else:
        paths = train_seeds(env, out, _listed(seeds, seed), **options)
        from restless_gym.sb3.storage import load_model

        with waiting("loading the models"):
            models = [load_model(path) for path in paths]
    with loading():
        from restless_gym.cli.learning_curve import show_learning_curve

    show_learning_curve(models, out.with_suffix(".curve.png"))
    agent = str(out) if seeds is None else f"{out.stem}={out.with_suffix('')}-seed*.zip"
    sets = [word for assignment in assignments or [] for word in ("--set", assignment)]
    command = shlex.join(["restless-gym", "compare", env, *sets, "-a", agent])
    print(f"For regret on held-out episodes: {command}", file=sys.stderr)


def _listed(text: str, first: int | None) -> Sequence[int]:
    number = r"\s*(\d{1,10})\s*"
    if re.fullmatch(number, text):
        return range(first or 0, (first or 0) + int(text))
    if first is not None:
        raise InputError(f"--seeds {text} lists the seeds; leave --seed out")
    if ends := re.fullmatch(f"{number}-{number}", text):
        return range(int(ends[1]), int(ends[2]) + 1)
    if re.fullmatch(f"{number}(,{number})+", text):
        return [int(seed) for seed in text.split(",")]
    raise InputError(f"--seeds is {text!r}; give how many, such as 5, or which, such as 0,3,7 or 5-9")
