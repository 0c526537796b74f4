"""Fit everything in `adaptive`, and write it to fitted.npz beside its code.

python benchmarks/fit_adaptive

Each round plays a few episodes of some fresh problems (lessons.py, trials.py) and takes notes (recorder.py).
The arms' true means say what each blend should have been, and what a look would have gained (hindsight.py).
The network learns both (blend.py). The temper learns from the differences in regret between two plays of one
episode (temper.py), and so do the forecasters' own numbers (priors.py). That lowers the geometric mean of the
problems' regrets. A round takes under a second of one core.
"""

import argparse
import sys
import time
from collections import defaultdict, deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
import torch
from blend import Blend
from priors import START, as_numbers
from temper import Temper
from trials import study

from restless_baselines.adaptive.fitted import FILE

PROBLEMS = 16  # in a round
BLEND_RATE, NUMBERS_RATE, TEMPER_RATE = 3e-3, 0.006, 0.005


def fit(rounds: int, out: Path, pool: ProcessPoolExecutor) -> None:
    torch.manual_seed(0)
    rng, blend, temper, point, losses = np.random.default_rng(0), Blend(), Temper(), START, []
    # For each source of problems, the logarithms of regret as a share of uniform play's.
    regrets: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=50))
    playing, began = [], time.monotonic()
    for number in range(rounds + 1):
        # One round is played while the one before is learnt from.
        layers = blend.layers() | {"tempers": np.exp(temper.logs)}
        typical = {source: np.exp(np.mean(past)) for source, past in regrets.items()}
        played = playing
        playing = [pool.submit(study, (number, i), layers, point, typical) for i in range(PROBLEMS)]
        if not played:
            continue
        sources, notes, slopes, stakes, descents, shares = zip(*(one.result() for one in played), strict=True)
        for source, share in zip(sources, shares, strict=True):
            regrets[source].append(np.log(share))
        pace = min(number / 20, 1.02 - number / rounds)
        blend.keep(np.concatenate(notes))
        losses.append(blend.learn(rng, pace * BLEND_RATE))
        if number > rounds // 8:
            temper.learn(np.mean(slopes, axis=0), np.mean(stakes, axis=0), pace * TEMPER_RATE)
            point = point + pace * NUMBERS_RATE * sum(descents)
        if number % 100 == 0 or number == rounds:
            np.savez(out, **blend.layers(), tempers=np.exp(temper.logs), **as_numbers(point))
            print(
                f"round {number}, {time.monotonic() - began:.0f} s, {blend.noted} notes: "
                f"losses {np.mean(losses[-100:], axis=0).round(3)}, "
                f"regret {np.exp(np.mean([*map(np.mean, regrets.values())])):.4f} of uniform play's",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=2000)
    parser.add_argument("--out", type=Path, default=FILE)
    parser.add_argument("--workers", type=int, default=2, help="processes that play; the fit is the same")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with ProcessPoolExecutor(options.workers) as pool:
        fit(options.rounds, options.out, pool)


if __name__ == "__main__":
    main()
