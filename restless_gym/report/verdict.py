"""The verdict on a table, in words."""

import math
from typing import NamedTuple

from restless_gym.results.records import Unbroken
from restless_gym.results.verdicts import Verdict


class _Words(NamedTuple):
    number: str
    best: str
    gained: str
    lost: str
    paid: str
    did_not_pay: str
    not_shown: str

    def verb(self, gain: float) -> str:
        return self.lost if gain < 0 else self.gained


_PAYOFFS = _Words(
    "pay-off",
    "best",
    "gained",
    "lost",
    "Switching paid.",
    "Switching did not pay.",
    "No gain from switching was shown.",
)
_COSTS = _Words(
    "cost",
    "cheapest",
    "saved",
    "spent an extra",
    "Switching cut costs.",
    "Switching raised costs.",
    "No saving from switching was shown.",
)


def verdict_text(verdict: Verdict, record: Unbroken) -> tuple[str, str]:
    """The finding in a few words, and what it rests on."""
    words, arms = _COSTS if verdict.minimize else _PAYOFFS, len(record.fixed.arms)
    fixed = f"the {words.best} fixed arm" if arms == 1 else f"the {arms} {words.best} fixed arms"
    choice = (
        f"They were the best policy and {fixed} on the first {record.split:,} rows, where the policy "
        f"{words.verb(verdict.first_gain)} {_short(abs(verdict.first_gain))}."
    )
    return _finding(verdict, words), " ".join([_gain(verdict, words), choice, _hindsight(verdict, words)])


def _finding(verdict: Verdict, words: _Words) -> str:
    if verdict.finding != "unclear":
        return words.paid if verdict.finding == "gain" else words.did_not_pay
    if verdict.gain <= 0:
        return words.not_shown
    if math.isnan(verdict.gain_low):
        return "Switching came out ahead, on too few rows for an interval."
    return "Switching came out ahead, but the table cannot show that it would again."


def _gain(verdict: Verdict, words: _Words) -> str:
    start, margin = f"On {verdict.steps:,} later rows, {verdict.agent}", verdict.gain_high - verdict.gain
    if verdict.gain == 0 and math.isnan(margin):
        mean = _short(verdict.arm_mean)
        return f"{start} did the same as {_staying(verdict.arm)}: a mean {words.number} of {mean}."
    # Two digits of the margin, which is rounded up, and of the gain.
    step = margin if margin > 1e-4 * abs(verdict.gain) else abs(verdict.gain) / 10
    step = min(step, abs(verdict.gain)) or step
    decimals = 1 - math.floor(math.log10(step or 1))
    spread = "" if math.isnan(margin) else f" ± {_figure(margin + 0.499 / 10**decimals, decimals)}"
    return (
        f"{start} {words.verb(verdict.gain)} {_figure(abs(verdict.gain), decimals)}{spread} "
        f"per step against {_staying(verdict.arm)}: a mean {words.number} of "
        f"{_figure(verdict.agent_mean, decimals)} against {_figure(verdict.arm_mean, decimals)}."
    )


def _hindsight(verdict: Verdict, words: _Words) -> str:
    """What would have done better than both, had anybody known to choose it."""
    others = [
        (verdict.hindsight_agent, verdict.hindsight_agent_gain),
        (_staying(verdict.hindsight_arm), verdict.hindsight_arm_gain),
    ]
    bar = max(verdict.gain, 0) + verdict.oracle_gain / 100
    listed = "".join(f", or {_short(gain)} by {name}" for name, gain in others if gain > bar)
    most = _short(verdict.oracle_gain)
    return f"With hindsight one could have {words.gained} {most} by the best play at every step{listed}."


def _staying(arm: str) -> str:
    """A column that is named by a number must not read as a figure."""
    return f"staying on {'' if arm[:1].isalpha() else 'arm '}{arm}"


def _short(value: float) -> str:
    return _figure(value, 2 - math.floor(math.log10(abs(value)))) if value else "0"


def _figure(value: float, decimals: int) -> str:
    rounded = round(value, decimals) + 0.0
    return f"{rounded:,.{max(decimals, 0)}f}" if -9 < decimals < 8 else f"{rounded:.8g}"
