"""The one charge for playing that makes a Lagrangian bound least."""

import math
from collections.abc import Callable
from typing import Any

from restless_gym.jit.compiling import specialised

PRECISION = 1e-12
#: A line in the charge: the expected reward, and the expected plays.
Line = tuple[float, float]

_relaxed: Any = None  # `specialised` binds it.


def search_over(relaxed: Callable[[Any, float], tuple[Line, Line]]) -> Callable[..., tuple[float, float]]:
    """`_least_bound`, where the compiled `relaxed(work, charge)` finds the best policy at that charge.

    It gives the policy's line from the problem's start, and from a start that guides the search. That is
    the same one, or else one that holds every state, so that all problems try the same charges.
    """
    return specialised(_least_bound, _relaxed=relaxed)


def _least_bound(work: Any, allowed: float, size: float, at_most: bool) -> tuple[float, float]:
    """The least bound and its charge, for rewards scaled to at most 1 over `size` steps of arms.

    The bound, reward + charge * (allowed - plays), is convex and piecewise linear, so the tangents on either
    side of the least point cross at a floor under it. The next charge to try is where the guides cross.
    A reward of NaN is passed on.
    """
    charge, floor, best = 0.0 if at_most else 0.5, -math.inf, (math.inf, 0.0)
    lowest, highest = -math.inf, math.inf
    left = right = left_guide = right_guide = (0.0, 0.0)
    for _ in range(500):
        line, guide = _relaxed(work, charge)
        slope = allowed - line[1]
        bound = line[0] + charge * slope
        if not abs(slope) > PRECISION * size or (at_most and charge == 0 and slope > 0):
            return bound, charge
        if bound < best[0]:
            best = bound, charge
        if slope > 0:
            highest, right, right_guide = charge, line, guide
        else:
            lowest, left, left_guide = charge, line, guide
        if highest == math.inf:
            charge = max(4 * charge, 0.5)
        elif lowest == -math.inf:
            charge = 0.0 if charge > 0 else min(4 * charge, -0.5)
        else:
            charge = (left[0] - right[0]) / (left[1] - right[1])
            floor = left[0] + charge * (allowed - left[1])
            if best[0] - floor <= PRECISION * size * (1 + abs(charge)) / 100:
                break
            guided = (left_guide[0] - right_guide[0]) / (left_guide[1] - right_guide[1])
            charge = guided if lowest < guided < highest else charge
            if not lowest < charge < highest:
                break
    return best
