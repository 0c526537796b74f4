"""The forecaster for means that hold still and then jump.

At each step, with a small chance, an arm's mean is drawn afresh from one prior. The posterior is kept on a
grid, for each of a few such chances, so that the filter is exact for any kind of noise: here 0/1 pay-offs,
or heavy-tailed noise of the arm's own size.
"""

import math

from restless_baselines.adaptive.records import Record, layout
from restless_gym import compiled, inlined
from restless_gym.jit.lanes import LANES, lanes, same_lanes, set_lanes, sum_of

_CELLS = 5 * LANES
HAZARDS = (1 / 120, 1 / 600, 1 / 4000)

# `centre` and `spread` are the prior's. `odds` are those of the hazards, of which `best` is the likeliest.
GRID = layout("best", "centre spread", places=_CELLS, prior=_CELLS, likelihood=_CELLS, odds=len(HAZARDS))
# Each hazard's posterior as of the arm's last pull, up to the factor in `norms`, with its mean and variance.
ARM = layout(
    "last_pull",
    chances=(len(HAZARDS), _CELLS),
    norms=len(HAZARDS),
    means=len(HAZARDS),
    variances=len(HAZARDS),
)


@inlined
def lay_grid(grid: Record, survey: Record, fitted: Record, anew: bool) -> bool:
    """Lay a new grid, if asked to or if the old one no longer suits. Returns whether it did."""
    centre, total, low, high = survey.centre, survey.spread, -math.inf, math.inf
    spread = fitted.jump_size * math.sqrt(max(total**2 - survey.move**2, 0.2 * total**2))
    if survey.binary:
        centre = (centre * survey.count + 1) / (survey.count + 2)
        spread, low, high = fitted.rate_jump_size * min(centre, 1.1 - centre), 0.0, 1.0
    if not anew and abs(centre - grid.centre) + 1.5 * abs(spread - grid.spread) < 0.5 * grid.spread:
        return False
    low, high, mass = max(centre - 3.5 * spread, low), min(centre + 4.5 * spread, high), 0.0
    for cell in range(_CELLS):
        grid.places[cell] = place = low + (high - low) * (cell + 0.5) / _CELLS
        grid.prior[cell] = (1 + ((place - centre) / spread) ** 2 / 4) ** -2.5
        mass += grid.prior[cell]
    for cell in range(_CELLS):
        grid.prior[cell] /= mass
    grid.centre, grid.spread, grid.best = centre, spread, 1
    grid.odds[0], grid.odds[1], grid.odds[2] = 0.5, 1.0, 0.5
    return True


@inlined
def _bell(z: float) -> float:
    """Student's density with 15 degrees of freedom, up to a factor."""
    root = 15 / (15 + z * z)
    square = root * root
    return (square * square) * (square * square)


@inlined
def _jumped(arm: Record, h: int, t: int) -> float:
    """The chance of a jump since the arm's last pull."""
    if arm.last_pull < 0:
        return 1.0
    return 1 - (1 - HAZARDS[h]) ** (t - arm.last_pull)


@inlined
def forecast_jumps(grid: Record, arm: Record, t: int) -> tuple[float, float, float]:
    """The mean at step t, its variance if there has been no jump, and what the chance of one adds to that."""
    if arm.last_pull < 0:
        return grid.centre, grid.spread**2, 0.0
    chance, off = _jumped(arm, grid.best, t), grid.centre - arm.means[grid.best]
    added = chance * (grid.spread**2 + (1 - chance) * off**2)
    return arm.means[grid.best] + chance * off, (1 - chance) * arm.variances[grid.best], added


@compiled
def teach_jumps(grid: Record, arm: Record, survey: Record, move: float, pull: Record) -> tuple[float, float]:
    """Take in a value from an arm whose noise has the deviation `move`, and return what was foreseen."""
    t, value = pull.time, pull.value
    mean, variance, added = forecast_jumps(grid, arm, t)
    sharpness = 1 / max(0.93 * move, grid.places[1] - grid.places[0])
    share = min(max(value, 0.0), 1.0)
    for at in range(0, _CELLS, LANES):
        places = lanes(grid.places, at)
        if survey.binary:
            set_lanes(grid.likelihood, at, share * places + (1 - share) * (1 - places))
        else:
            set_lanes(grid.likelihood, at, _bell((value - places) * sharpness) + 1e-3)
    for h in range(len(HAZARDS)):
        # Before an arm's first pull the chance is 1, so whatever its posterior held drops out.
        chance = _jumped(arm, h, t)
        kept, totals = (1 - chance) / arm.norms[h] if chance < 1 else 0.0, same_lanes(0.0)
        firsts = seconds = totals
        for at in range(0, _CELLS, LANES):
            before, places = kept * lanes(arm.chances, h * _CELLS + at), lanes(grid.places, at)
            after = (before + chance * lanes(grid.prior, at)) * lanes(grid.likelihood, at)
            set_lanes(arm.chances, h * _CELLS + at, after)
            totals, firsts, seconds = (
                totals + after,
                firsts + after * places,
                seconds + after * places * places,
            )
        total, first, second = sum_of(totals), sum_of(firsts), sum_of(seconds)
        arm.norms[h], arm.means[h] = total, first / total
        arm.variances[h] = max(second / total - arm.means[h] ** 2, 0.0)
        grid.odds[h] *= total
    for h in range(len(HAZARDS)):
        grid.best = h if grid.odds[h] > grid.odds[grid.best] else grid.best
    top = grid.odds[grid.best]
    for h in range(len(HAZARDS)):
        grid.odds[h] = max(grid.odds[h] / top, 1e-4)
    arm.last_pull = t
    return mean, variance + added + move**2
