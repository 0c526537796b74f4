"""What a table says about whether switching arms pays."""

import numpy as np

from restless_gym.processes.trace.estimates import Estimates
from restless_gym.processes.trace.patterns import Cycle, find_common_factor, find_cycles

WEAK_CORRELATION = 0.3
MOST_NAMED = 40


def describe_table(
    table: np.ndarray, split: int, names: tuple[str, ...], estimates: Estimates, minimize: bool, played: int
) -> dict[str, str]:
    """`table` holds pay-offs. With `minimize` they are minus the user's costs, and are worded as costs."""
    means = table.mean(axis=0)
    ranking, shown = np.argsort(-means, kind="stable"), 0.0 - means if minimize else means
    ranked = [f"{names[arm]} {shown[arm]:.5g}" for arm in ranking[:MOST_NAMED]]
    lags = [lag for lag in (1, 2, 5, 10, 20, 50, 100) if lag < len(estimates.correlation)]
    correlations = ", ".join(f"{estimates.correlation[lag]:.2f} at lag {lag}" for lag in lags)
    cycles = find_cycles(table)
    return {
        "Table": f"{len(table):,} times by {len(names):,} arms; estimates use the first {split:,} times",
        "Means, whole table": ", ".join(ranked) + ", ..." * (len(names) > MOST_NAMED),
        **_best_arms(table, names, ranking[:played], minimize),
        "Autocorrelation": correlations or "none, since no arm moves",
        "Cycles": ", ".join(map(_worded, cycles[:3])) or "none found",
        "Common factor": _common_factor(table, cycles[0].period if cycles else 1),
        "Estimated c, alpha": f"{estimates.c:.3g}, {estimates.alpha:.2f}",
        "Estimated delta": f"{estimates.delta:.3g} deviations between the highest mean and the lowest",
        "Estimated mixing sum": f"{estimates.phi_sum:.3g}",
    } | ({"Regime": _regime(estimates, len(names))} if played == 1 else {})


def _best_arms(table: np.ndarray, names: tuple[str, ...], best: np.ndarray, minimize: bool) -> dict[str, str]:
    """What the `best` arms pay, and what choosing as many afresh at each time gains on them."""
    played, sign, fixed = len(best), -1 if minimize else 1, table[:, best].sum(axis=1)
    pay, gains, loses = ("cost", "saves", "costs an extra") if minimize else ("pay", "gains", "loses")
    leaders = np.argsort(-table, axis=1, kind="stable")[:, :played]
    oracle = np.take_along_axis(table, leaders, 1).sum(axis=1)
    following = np.mean(np.take_along_axis(table[1:], leaders[:-1], 1).sum(axis=1) - fixed[1:])
    named = ", ".join(names[arm] for arm in best[:MOST_NAMED]) + ", ..." * (played > MOST_NAMED)
    arms, verb, rival = (
        ("arm", f"{pay}s", named) if played == 1 else (f"{played:,} arms", pay, "the best fixed arms")
    )
    return {
        f"Best {arms}": (
            f"{named}, with mean {'total ' * (played > 1)}{'cost ' * minimize}{sign * fixed.mean() + 0.0:.5g}"
        ),
        "Oracle": (
            f"each time's best {arms} {verb} {sign * oracle.mean() + 0.0:.5g}, "
            f"which {gains} {np.mean(oracle - fixed):.3g} per step on {rival}"
        ),
        "Following the leader": (
            f"playing the previous time's best {arms} {gains if following >= 0 else loses} "
            f"{abs(following):.3g} per step on {rival}, and needs to see every arm, which no agent does"
        ),
    }


def _worded(cycle: Cycle) -> str:
    period = float(f"{cycle.period:.3g}")
    return f"every {period:g} rows ({cycle.strength:.0%} of the variance)"


def _common_factor(table: np.ndarray, period: float) -> str:
    if (factor := find_common_factor(table, period)) is None:
        return "none found"
    changes = f" of the changes over {factor.lag} row{'s' * (factor.lag > 1)}" if factor.lag else ""
    return (
        f"the arms share {factor.share:.0%} of the variance{changes}; switching gains nothing from a move "
        "that all arms make alike"
    )


def _regime(estimates: Estimates, n_arms: int) -> str:
    if len(estimates.correlation) < 2 or abs(estimates.correlation[1]) < WEAK_CORRELATION:
        return "weakly dependent: a pay-off says little about the next, so seek the best mean (mixing-ucb)"
    # Below 1/2, the paper's bound for sweep-commit can hold.
    lost_in_sweep = estimates.c * n_arms**estimates.alpha
    if lost_in_sweep >= 0.5:
        return (
            "between the two, nearer the weakly dependent: pay-offs are correlated, but that fades within "
            "a sweep of all arms, too soon for sweep-commit"
        )
    regime = "strongly dependent: pay-offs outlast a sweep of all arms"
    if estimates.delta**2 * lost_in_sweep >= 1:
        return f"{regime}, but the means lie too far apart for sweep-commit's bound"
    return f"{regime}, so switching can pay (sweep-commit)"
