"""The temper: fitted factors on the bonuses, for each regime, which says what kind of forecast does best."""

from restless_baselines.adaptive.blending import JUMPS, LAWS
from restless_baselines.adaptive.models import NOISE, SMOOTHNESS
from restless_baselines.adaptive.records import Record
from restless_baselines.adaptive.track import OVERALL
from restless_gym import inlined

#: index.py uses all but the last, which is how sharply the blend favours a forecast.
DOUBT, NOVELTY, SOON, AGED, LATER, PATIENCE, SHARPNESS, TEMPERS = range(8)
ROUGH, SMOOTH, NOISY, JUMPY, SHARING, CYCLIC, PERIODIC, CHAINED, CLICKING, UNRULY, REGIMES = range(11)


@inlined
def _is_unruly(mind: Record) -> bool:
    """Whether the pay-offs climb, are skewed or often tie, as those of no law do."""
    survey = mind.survey
    climbs = mind.levels.tide > 1.5 * survey.spread or survey.trend > 0.7
    return climbs or survey.bend > 0 or survey.slack > 1.03


@inlined
def regime(mind: Record, fitted: Record, joint: Record) -> int:
    deficits, law = mind.track.deficits[OVERALL], mind.bank.model
    if mind.survey.binary:
        return CLICKING if deficits[LAWS] or fitted.constants[NOISE + law] > 0.5 else CHAINED
    if deficits[LAWS] == 0:
        if fitted.constants[NOISE + law] > 0.02:
            return NOISY
        if fitted.constants[SMOOTHNESS + law] > 0:
            return SMOOTH
        return UNRULY if _is_unruly(mind) else ROUGH
    if deficits[JUMPS] == 0:
        return JUMPY
    return PERIODIC if joint.period else CYCLIC if joint.cycles else SHARING
