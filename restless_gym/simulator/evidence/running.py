"""What every part of the evidence uses."""

from restless_gym.jit.compiling import inlined

#: Added to whatever decays, since some processors take a hundred times longer over subnormal numbers.
TINY = 1e-250


@inlined
def toward(mean: float, value: float, rate: float) -> float:
    return mean + rate * (value - mean) + TINY


@inlined
def clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
