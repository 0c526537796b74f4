"""Finding cycles in the joint filter's errors, and dropping those that have come to nothing.

A right filter's errors are white whichever arms are played, so a peak in their periodograms is a cycle that
it lacks. Cycles need not be harmonics of one period, and no period need be a whole number of steps.
"""

import math

import numpy as np

from restless_baselines.adaptive.joint import LEVELS
from restless_baselines.adaptive.records import Record
from restless_gym import compiled

# The search looks at this many steps at most, and for cycles with at least so many turns in them.
_SPAN, FEWEST_TURNS = 4096, 2.0


def evident_cycle(joint: Record, pulls: np.ndarray, toll: float) -> float:
    """The rate, in radians a step, of the most evident cycle that the filter lacks, or 0 if there is none."""
    span = min(pulls[-1]["time"] - pulls[0]["time"] + 1, _SPAN)
    errors = np.zeros((joint["arms"], 1 << int(1.4 * span).bit_length()), np.float32)
    counts = np.zeros(joint["arms"])
    _lay_out(pulls, span, errors, counts)
    often = counts > max(2, counts.sum() / 80)
    room = np.zeros((3, errors.shape[1] // 2 + 2))
    _weigh_rates(np.fft.rfft(errors[often]), counts[often], span, room)
    return _best_rate(room[0], joint["rates"][: joint["cycles"]], span, toll)


@compiled
def _lay_out(pulls: np.ndarray, span: int, errors: np.ndarray, counts: np.ndarray) -> None:
    first = pulls[-1].time + 1 - span
    for pull in pulls:
        if pull.time >= first:
            errors[pull.arm, pull.time - first] = pull.error * math.sqrt(pull.precision)
            counts[pull.arm] += 1


@compiled
def _weigh_rates(spectra: np.ndarray, counts: np.ndarray, span: int, room: np.ndarray) -> None:
    """Put in room[0] the log Bayes factor for a cycle at each rate: with a phase for each arm, or just one.

    Power is measured against its level at nearby rates, since smooth paths have much at all low ones.
    """
    bins, count = spectra.shape[1], 1e-9
    for arm in range(counts.size):
        count += counts[arm]
    size, toll = min(0.3, 40 / count), 0.0
    for arm in range(counts.size):
        toll += math.log1p(counts[arm] * size)
    for k in range(bins):
        power, own, common = 0.0, 0.0, 0j
        for arm in range(counts.size):
            wave = spectra[arm, k]
            square = wave.real**2 + wave.imag**2
            power, own, common = power + square, own + square / (1 / size + counts[arm]), common + wave
        room[0, k], room[1, k] = own, (common.real**2 + common.imag**2) / (1 / size + count)
        room[2, k + 1] = room[2, k] + power / count
    usual, reach, common_toll = room[2, bins] / bins + 1e-300, 32 * bins // span, math.log1p(count * size)
    for k in range(bins):
        low, high = max(k - reach, 0), min(k + reach + 1, 2 * k + 1, bins)
        level = max((room[2, high] - room[2, low]) / (high - low), usual)
        room[0, k] = max(room[0, k] / level - toll, room[1, k] / level - common_toll)
    room[0, bins] = room[0, bins - 2]


@compiled
def _best_rate(evidence: np.ndarray, known: np.ndarray, span: int, toll: float) -> float:
    last = evidence.size - 2
    spacing, rate, most = math.pi / last, 0.0, math.log(span) + toll
    for i in range(known.size):
        for k in range(last + 1):
            if abs(k * spacing - known[i]) * span < 5:
                evidence[k] = -1e9
    for k in range(int(2 * FEWEST_TURNS * last / span), last + 1):
        before, here, after = evidence[k - 1], evidence[k], evidence[k + 1]
        if here > most and here >= max(before, after) and min(before, after) > -1e9:
            rate, most = spacing * (k + (after - before) / (2 * (2 * here - before - after) + 1e-9)), here
    # Harmonics and side bands of known cycles are few, so they need less evidence.
    for i in range(known.size):
        for j in range(known.size):
            related = abs(known[i] + (known[j] if j <= i else -known[j]))
            related = min(related, abs(2 * math.pi - related))
            here = evidence[min(int(related / spacing + 0.5), last)] + math.log(span / known.size**2 / 4)
            if here > most and related * span > 2 * math.pi * FEWEST_TURNS:
                rate, most = related, here
    return rate


def _weights(joint: Record) -> np.ndarray:
    """The filter's weights on the cosines and sines, as [block, weight]."""
    blocks = joint["arms"] + 1
    return joint["state"][: blocks * joint["block"]].reshape(blocks, -1)[:, LEVELS:]


def settle(joint: Record, rescaled: bool = False) -> None:
    """Before the filter starts again, fold its corrections into the rates and keep its weights as shapes."""
    if cycles := joint["cycles"]:
        joint["rates"][:cycles] += joint["state"][joint["states"] - cycles : joint["states"]]
        joint["shapes"][: joint["arms"] + 1, LEVELS : joint["block"]] = 0 if rescaled else _weights(joint)


def try_cycle(joint: Record, rate: float) -> None:
    """Make the last cycle a new one, of which nothing is known but its rate."""
    last = joint["cycles"] - 1
    joint["rates"][last], joint["phases"][last], joint["heights"][last] = rate, 0, 1
    joint["shapes"][:, LEVELS + 2 * last : LEVELS + 2 * last + 2] = 0


def drop_weakest(joint: Record, least: float) -> None:
    """After `settle`, drop the cycle that explains least, if that is under `least` squared errors."""
    if not joint["cycles"]:
        return
    weights, shapes = _weights(joint), joint["shapes"][:, LEVELS:]
    powers = (joint["insight"][: joint["arms"], None] * (weights[:-1] + weights[-1]) ** 2).sum(axis=0)
    strengths = (powers[::2] + powers[1::2]) / 2
    if strengths[weakest := strengths.argmin()] < least:
        joint["cycles"] = last = joint["cycles"] - 1
        for name in ("rates", "phases", "heights"):
            joint[name][weakest] = joint[name][last]
        shapes[:, 2 * weakest : 2 * weakest + 2] = shapes[:, 2 * last : 2 * last + 2]
