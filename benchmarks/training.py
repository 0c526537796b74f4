"""What `restless-gym train` reaches with its defaults, and how long the whole command takes.

python benchmarks/training.py release
python benchmarks/training.py defaults RestlessChannel-v0 RestlessAds-v0 --seeds 0
python benchmarks/training.py family

The defaults were chosen with training seeds from 100 up, on tuning episodes. This plays evaluation episodes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import restless_gym as rg
from restless_gym.sb3.recipes import ALGORITHMS

sys.path.append(str(Path(__file__).with_name("speed")))
from process_rows import children_seconds, packages

FAMILY = "loguniform(100,3000)"


def trained(folder: str, *options: object, released: bool = False) -> tuple[Path, float]:
    """The model, and the CPU seconds from the command's start to its exit."""
    path, variables = Path(folder, "model.zip"), os.environ | {"PYTHONPATH": packages(released)}
    words = [sys.executable, "-m", "restless_gym", "train", *map(str, options), "--out", path, "--overwrite"]
    before = children_seconds()
    subprocess.run(words, check=True, capture_output=True, cwd=folder, env=variables)
    return path, children_seconds() - before


def regrets(env_id: str, agents: dict, episodes: int, seed: int, **settings: object) -> list[tuple]:
    """Each agent's hindsight regret a step, and half the width of its 95% interval."""
    results = rg.compare(env_id, agents, episodes, seed, env_kwargs=settings, progress=False)
    rates = results.episodes.assign(rate=lambda e: e["regret_hindsight"] / results.info.envs[0].horizon)
    by_agent = rates.groupby("agent", observed=True)["rate"]
    return [(by_agent.mean()[agent], 1.96 * by_agent.sem()[agent]) for agent in agents]


def release(given: argparse.Namespace, folder: str) -> None:
    """Release 0.1.0's default and today's, in turns."""
    for released in (True, False):
        trained(folder, "RestlessGP-v0", "--steps", 1, released=released)  # Compiles.
    print("seed  0.1.0: regret     CPU s  now: regret       CPU s  ratio")
    for seed in given.seeds:
        cells, times = [], []
        for released in (True, False):
            path, seconds = trained(folder, "RestlessGP-v0", "--seed", seed, released=released)
            ((mean, margin),) = regrets("RestlessGP-v0", {"model": path}, given.episodes, seed)
            cells.append(f"{mean:.4f} +- {margin:.4f}  {seconds:5.1f}")
            times.append(seconds)
        print(f"{seed:4}  {'  '.join(cells)}  {times[0] / times[1]:5.1f}", flush=True)


def defaults(given: argparse.Namespace, folder: str) -> None:
    print(f"{'env':24} {'algorithm':14} seed  hindsight regret  d-ucb,tuned       CPU s")
    for env_id, algorithm in product(given.ids, given.algos):
        trained(folder, env_id, "--algo", algorithm, "--steps", 1)  # Compiles.
        for seed in given.seeds:
            path, seconds = trained(folder, env_id, "--algo", algorithm, "--seed", seed)
            pair = regrets(env_id, {"model": path, "d-ucb": "d-ucb,tuned"}, given.episodes, seed)
            figures = "  ".join(f"{mean:.4f} +- {margin:.4f}" for mean, margin in pair)
            print(f"{env_id:24} {algorithm:14} {seed:4}  {figures}  {seconds:5.1f}", flush=True)


def family(given: argparse.Namespace, folder: str) -> None:
    """Trained on 5 arms. Discounted UCB is tuned on the same family, afresh for each number of arms."""
    print("seed  arms  ppo               d-ucb,tuned       ratio")
    for seed in given.seeds:
        path, _ = trained(folder, "RestlessGP-v0", "--set", f"length_scale={FAMILY}", "--seed", seed)
        for arms in (5, 13, 50):
            agents, law = {"ppo": path, "d-ucb": "d-ucb,tuned"}, rg.LogUniform(100, 3000)
            pair = regrets("RestlessGP-v0", agents, given.episodes, seed, n_arms=arms, length_scale=law)
            figures = "  ".join(f"{mean:.4f} +- {margin:.4f}" for mean, margin in pair)
            print(f"{seed:4}  {arms:4}  {figures}  {pair[1][0] / pair[0][0]:5.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measurement", choices=["release", "defaults", "family"])
    parser.add_argument("ids", nargs="*", default=["RestlessGP-v0"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--algos", nargs="+", choices=ALGORITHMS, default=["ppo"])
    parser.add_argument("--episodes", type=int, default=1000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"release": release, "defaults": defaults, "family": family}[given.measurement](given, folder)


if __name__ == "__main__":
    main()
