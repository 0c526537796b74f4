"""Fit everything in `adaptive`, and write it to fitted.npz beside its code.

python benchmarks/fit_adaptive [--rounds 1300]

Each round plays a few episodes of some fresh problems (lessons.py), each twice (trials.py). The network
learns its blend of forecasts from the arms' true means (blend.py). The temper learns from the differences in
regret (temper.py), and so do the forecasters' own numbers (priors.py). That lowers the geometric mean of the
problems' regrets. A round takes under a second.
"""

import argparse
import sys
import time
from collections import defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
import torch
from blend import Blend
from lessons import lesson
from priors import MOVES, START, as_numbers
from temper import Temper
from trials import study

from restless_baselines.adaptive.fitted import FILE, pack
from restless_baselines.adaptive.network import SHARED

PROBLEMS, EPISODES = 11, 3  # in a round
BLEND_RATE, NUMBERS_RATE = 2.5e-3, 0.03
# The temper's rate is this over the number of rounds, so that more rounds average more noise away.
TEMPER_TRAVEL = 12
# The share of problems on which the numbers are moved, which adds noise to the temper's slopes.
MOVED = 0.3


def fit(rounds: int, out: Path) -> None:
    torch.manual_seed(0)
    rng, blend, temper, point, losses = np.random.default_rng(0), Blend(), Temper(), START, []
    # For each source of problems, the logarithms of regret as a share of uniform play's.
    regrets: dict[str, list[float]] = defaultdict(list)
    for number in range(1, rounds + 1):
        pace, layers, found = min(number / 20, 1.02 - number / rounds), blend.layers() | temper.layers(), []
        for _ in range(PROBLEMS):
            (source, episodes), move = lesson(rng, EPISODES), MOVES * rng.choice([-1, 1], len(point))
            move *= rng.random() < MOVED
            sides, past = [pack(layers | as_numbers(point + way)) for way in (move, -move)], regrets[source]
            found.append(latest := study(rng, sides, episodes, np.exp(np.mean(past[-50:] or [-2]))))
            point = point - pace * NUMBERS_RATE * np.clip(latest.difference, -2, 2) * move
            past.append(np.log(latest.regret))
        snapshots, contexts, slopes, stakes = map(np.concatenate, [*zip(*found, strict=True)][:4])
        if number == 1:
            blend.standardise(snapshots["features"][:, 0])
            temper.standardise(snapshots["features"][:, 0, :SHARED])
        losses.append(blend.learn(snapshots[rng.permutation(len(snapshots))], pace * BLEND_RATE))
        temper.learn(contexts, slopes / PROBLEMS, stakes / PROBLEMS, pace * min(TEMPER_TRAVEL / rounds, 0.04))
        if number % 100 == 0 or number == rounds:
            np.savez(out, **blend.layers(), **temper.layers(), **as_numbers(point))
            regret = np.exp(np.mean([np.mean(past[-30:]) for past in regrets.values()]))
            print(
                f"round {number}, {time.process_time():.0f} s: log loss {np.mean(losses[-100:]):.3f}, "
                f"regret {regret:.4f} of uniform play's",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=1300)
    parser.add_argument("--out", type=Path, default=FILE)
    options = parser.parse_args()
    torch.set_num_threads(1)
    fit(options.rounds, options.out)


if __name__ == "__main__":
    main()
