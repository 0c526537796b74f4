"""When the cycles share a whole period, what is known of each arm at each phase of it.

A few cycles cannot draw every profile, so the joint filter may be sure of an arm at a phase in which it has
never been played. These plain counts show that, and the filter's errors there show what the cycles miss.
"""

import math

import numpy as np

from restless_baselines.adaptive.records import Record
from restless_gym import inlined

LONGEST_PERIOD = 64


@inlined
def whole_period(rates: np.ndarray, cycles: int) -> int:
    """The period of which most cycles are harmonics, or 0. Those found first count for more."""
    best, most = 0, 0.0
    for period in range(2, LONGEST_PERIOD + 1):
        support, divisor = 0.0, 0
        for cycle in range(cycles):
            turns = rates[cycle] * period / (2 * math.pi)
            if turns > 0.5 and abs(turns - round(turns)) < 0.004 * (turns + 1):
                support, divisor = support + 1 / (cycle + 2), math.gcd(divisor, round(turns))
        # With a common divisor, the true period is a fraction of this one.
        if divisor == 1 and support > 1.15 * most:
            best, most = period, support
    return best


@inlined
def clear_phases(joint: Record, start: int) -> None:
    joint.period = whole_period(joint.rates, joint.cycles)
    for arm in range(joint.arms):
        for phase in range(joint.period):
            joint.phase_pulls[arm, phase] = joint.phase_errors[arm, phase] = 0.0
            joint.phase_times[arm, phase] = start


@inlined
def teach_phase(joint: Record, pull: Record) -> None:
    cell = pull.arm, pull.time % joint.period
    joint.phase_times[cell], joint.phase_pulls[cell] = pull.time, joint.phase_pulls[cell] + 1
    joint.phase_errors[cell] += (pull.error - joint.phase_errors[cell]) / min(joint.phase_pulls[cell] + 1, 8)


@inlined
def at_phase(joint: Record, arm: int, t: int) -> tuple[float, float, float]:
    """The periods since the arm's last pull at this phase, its pulls there, and their latest errors' mean."""
    cell = arm, t % joint.period
    return (t - joint.phase_times[cell]) / joint.period, joint.phase_pulls[cell], joint.phase_errors[cell]
