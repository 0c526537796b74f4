"""The forecasters' own numbers, which an evolution strategy fits."""

import numpy as np

# Each name has a first guess, and the size of the random moves. These are positive, and move by factors.
FACTORS = {
    # evidence.py: errors too small to sway a choice, and the exact likelihood's say.
    "blur": (1.2e-4, 0.3),
    "blur_spread": (1.7, 0.15),
    "exact_say": (3.6, 0.2),
    "jump_offsets": (2.4, 0.4),  # laws.py: the variance that an unseen jump adds to an arm's offset
    # jumps.py: the spread of the prior, as a share of the values', and for pay-offs of 0 or 1.
    "jump_size": (1.0, 0.15),
    "rate_jump_size": (0.45, 0.15),
    # variances.py: the time scales, the priors of the variances, and how firmly those are held.
    "fast_time": (2.1, 0.25),
    "medium_time": (60.0, 0.3),
    "drifts": ([0.009, 0.011, 0.02, 0.06, 0.013, 0.008], 0.4),
    "white": (0.6, 0.25),
    "offsets": (0.6, 0.3),
    "height": (0.4, 0.3),
    "wander": (0.0003, 0.4),
    "firmness": (0.3, 0.3),
    "likeness": (1.3, 0.3),
    # joint.py: how a jump is shared among the states, and how much a passing error counts in a bonus.
    "shocks": ([1.1, 0.25, 0.02, 0.7, 0.25, 0.07], 0.4),
    "fast_share": (0.25, 0.2),
    "calm": (2.5, 0.15),  # the mean squared error above which cycles are loosened, and how fast
    "loosening": (0.002, 0.5),
    "cycle_worth": (13.0, 0.25),  # cycles.py: the squared errors that a cycle must explain to be kept
}
# These move by sums.
SUMS = {
    "cycle_toll": (1.4, 0.4),  # and the evidence that it needs to be tried
    # Weights on the traits in `Model.traits`.
    "law_penalty": (
        [4.2, 0, 0, 0.7, -0.2, -0.3, -3.7, 1.4, -1.6, 2.1],
        [0.4, 0, 0.4, 0.4, 0.4, 0.1, 0.4, 0.3, 0.4, 0.4],
    ),
}
GUESSES = FACTORS | SUMS
MOVES = 0.7 * np.concatenate([np.broadcast_to(move, np.size(guess)) for guess, move in GUESSES.values()])
START = np.hstack([np.log(guess) if name in FACTORS else guess for name, (guess, _) in GUESSES.items()])


def as_numbers(point: np.ndarray) -> dict[str, np.ndarray]:
    parts = np.split(point, np.cumsum([np.size(guess) for guess, _ in GUESSES.values()])[:-1])
    pairs = zip(GUESSES, parts, strict=True)
    return {name: (np.exp(part) if name in FACTORS else part).squeeze() for name, part in pairs}
