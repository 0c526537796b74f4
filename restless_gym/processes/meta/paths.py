"""The compiled paths. An arm's hidden level is a sum of layers, and its pay-off is a noisy form of that.

The state is [lane, layer, arm, cell]. The COMMON layer uses its first arm only, and the PAYING layer says how
a level is paid. Pay-offs come from exactly rounded operations alone, so that no bit depends
on the processor.
"""

import math

import numpy as np

from restless_gym.jit.compiling import inlined
from restless_gym.jit.intrinsics import prefetch
from restless_gym.jit.noise import fill_normals, fill_uniforms
from restless_gym.jit.vectors import multiply_add

OWN, SECOND, CYCLE, COMMON, PAYING, LAYERS = range(6)
# A layer's cells. RATE is the share that a drift forgets in a step, a redraw's chance, or a cycle's sine.
# EXTRA is the chance that a leap's redraw is high, the share that a fade keeps, or a cycle's cosine.
RULE, SIZE, RATE, EXTRA, X0, X1, X2, CELLS = range(8)
# Rules. A drift's number is its order.
STILL, DRIFT, SMOOTH, SMOOTHER, JUMP, LEAP, FADE, TURN = range(8)
# The paying layer's cells: pay-off = BASE + GAIN * form(OFFSET + layers + NOISE * noise).
FORM, OFFSET, NOISE, GAIN, BASE = range(5)
# Forms. The first three have no GAIN or BASE. CHANCE is the mean of CLICKS over the noise.
NORMAL, HEAVY, OUTLIERS, LOGNORMAL, CLICKS, CHANCE = range(6)

#: Heavy noise is a normal times u^(-3/8) for a uniform u, so its tail has index 8/3 and it has this variance.
HEAVY_VARIANCE = 4.0
#: An outlier is a normal of this deviation, in the units paid.
OUTLIER_CHANCE, OUTLIER_SIZE = 0.006, 50.0


def fill_paths(keys: np.ndarray, channel: int, time: int, state: np.ndarray, out: np.ndarray) -> None:
    """Each layer takes two channels, from `channel` on."""
    cells = out.reshape(len(out), -1)
    normals, noise = np.empty((2, cells.shape[1]), np.float32)
    _fill(keys, channel, time, state, (normals, np.empty(len(noise))), noise, np.empty(out.shape[1]), cells)


@inlined
def _fill(
    keys: np.ndarray,
    channel: int,
    time: int,
    state: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    noise: np.ndarray,
    common: np.ndarray,
    out: np.ndarray,
) -> None:
    steps, arms = common.size, state.shape[2]
    for lane in range(len(out)):
        key, layers, cells = keys[lane], state[lane], out[lane]
        paying, first = layers[PAYING], time * arms
        for ahead in range(0, min(state.strides[0], 2048), 64):
            prefetch(layers.ctypes.data + np.uint64(state.strides[0] + ahead))
        _draw_noise(key, channel + 2 * PAYING, first, paying[0], noise, scratch[1])
        for at in range(cells.size):
            cells[at] = noise[at]
        # A pass arm by arm is the dear part, so the first layer's also sizes the noise and adds the offset.
        _add_layer(key, channel, first, layers[OWN], paying, scratch, cells)
        for layer in (SECOND, CYCLE):
            if layers[layer, 0, RULE] != STILL:
                _add_layer(key, channel + 2 * layer, first, layers[layer], paying[:0], scratch, cells)
        if layers[COMMON, 0, RULE] != STILL:
            for step in range(steps):
                common[step] = 0.0
            _add_layer(key, channel + 2 * COMMON, time, layers[COMMON, :1], paying[:0], scratch, common)
            for step in range(steps):
                for arm in range(arms):
                    cells[np.uint64(step * arms + arm)] += common[step]
        _pay(key, channel + 2 * PAYING, first, paying[0], noise, scratch[1], cells)


@inlined
def _draw_noise(
    key: np.ndarray, channel: int, first: int, paying: np.ndarray, noise: np.ndarray, uniforms: np.ndarray
) -> None:
    if not paying[NOISE] or paying[FORM] == CHANCE:
        for at in range(noise.size):
            noise[at] = 0.0
        return
    fill_normals(key, channel, first, noise)
    if paying[FORM] == HEAVY:
        fill_uniforms(key, channel + 1, first, uniforms)
        for at in range(noise.size):
            fourth_root = np.sqrt(np.sqrt(np.float32(uniforms[at])))
            noise[at] /= fourth_root * np.sqrt(fourth_root)


@inlined
def _add_layer(
    key: np.ndarray,
    channel: int,
    first: int,
    layer: np.ndarray,
    paying: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    cells: np.ndarray,
) -> None:
    """Add a layer to `cells`, a flat [step, arm]. Unless `paying` is empty, they hold only unsized noise."""
    (normals, uniforms), rule, arms = scratch, layer[0, RULE], len(layer)
    # Rare jumps make their new levels one at a time, which gives the same numbers.
    rare = rule == JUMP and layer[0, RATE] < 0.02
    if rule <= JUMP and not rare:
        fill_normals(key, channel, first, normals[: cells.size])
    if JUMP <= rule <= FADE:
        fill_uniforms(key, channel + 1, first, uniforms[: cells.size])
    for arm in range(arms):
        own, places = layer[arm], range(np.uint64(arm), np.uint64(cells.size), np.uint64(arms))
        size, rate, extra, x0, x1, x2 = own[SIZE], own[RATE], own[EXTRA], own[X0], own[X1], own[X2]
        weight, offset = (paying[arm, NOISE], paying[arm, OFFSET]) if len(paying) else (1.0, 0.0)
        keep, sizes = 1 - rate, (weight, size, offset)
        if rule == DRIFT:
            for at in places:
                x0 = multiply_add(keep, x0, np.float64(normals[at]))
                _add(cells, at, x0, sizes)
        elif rule <= SMOOTHER:
            for at in places:
                x2, x1 = multiply_add(keep, x2, rate * x1), multiply_add(keep, x1, rate * x0)
                x0 = multiply_add(keep, x0, np.float64(normals[at]))
                _add(cells, at, x1 if rule == SMOOTH else x2, sizes)
        elif rule == JUMP:
            for at in places:
                if uniforms[at] < rate:
                    if rare:
                        fill_normals(key, channel, first + np.int64(at), normals[at:][:1])  # type: ignore[arg-type]
                    x0 = normals[at]
                _add(cells, at, x0, sizes)
        elif rule == LEAP:
            for at in places:
                x0 = 1.0 * (uniforms[at] < rate * extra) if uniforms[at] < rate else x0
                _add(cells, at, x0, sizes)
        elif rule == FADE:
            for at in places:
                # All arms are renewed together, so all read the first arm's uniform.
                x0 = 1.0 if uniforms[at - np.uint64(arm)] < rate else extra * x0
                _add(cells, at, x0, sizes)
        else:
            for at in places:
                x0, x1 = extra * x0 - rate * x1, rate * x0 + extra * x1
                _add(cells, at, x0, sizes)
        own[X0], own[X1], own[X2] = x0, x1, x2


@inlined
def _add(cells: np.ndarray, at: int | np.uint64, value: float, sizes: tuple[float, float, float]) -> None:
    weight, size, offset = sizes
    cells[at] = multiply_add(weight, cells[at], multiply_add(size, value, offset))


@inlined
def _pay(
    key: np.ndarray,
    channel: int,
    first: int,
    paying: np.ndarray,
    noise: np.ndarray,
    uniforms: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Turn noisy levels into pay-offs."""
    form, gain, base = paying[FORM], paying[GAIN], paying[BASE]
    if form == OUTLIERS:
        fill_uniforms(key, channel + 1, first, uniforms)
        for at in range(cells.size):
            cells[at] += (uniforms[at] < OUTLIER_CHANCE) * OUTLIER_SIZE * noise[at]
    elif form == LOGNORMAL:
        for at in range(cells.size):
            cells[at] = _exp(cells[at])
    elif form == CLICKS:
        for at in range(cells.size):
            cells[at] = cells[at] > 0
    elif form == CHANCE:
        for at in range(cells.size):
            cells[at] = 0.5 * math.erfc(-math.sqrt(0.5) * cells[at] / paying[NOISE])
    for at in range(cells.size if form >= LOGNORMAL else 0):
        cells[at] = base + gain * cells[at]


@inlined
def _exp(x: float) -> float:
    """exp(x / 128) by its series, squared seven times. Its relative error is under 1e-7 for |x| up to 10."""
    x *= 1 / 128
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(7):
        power *= power
    return power
