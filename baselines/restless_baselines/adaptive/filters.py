"""A Kalman filter for every arm under every candidate law. Only the played arm's are ever touched.

The level common to all arms is unknown. So each filter also runs on a series of ones, and its estimate
for any level is that from the pay-offs less the level times that from the ones (de Jong, 1991).
"""

import numpy as np

from restless_baselines.adaptive.models import (
    BASE,
    COVARIANCE_0,
    COVARIANCE_1,
    COVARIANCE_2,
    DIGITS,
    N_MODELS,
    NOISE,
    OFFSETS,
)
from restless_baselines.adaptive.records import Record
from restless_gym import inlined

# One arm's filters, as of its last pull. Coordinates 0 to 2 are the signal's, and 3 is the offset.
# X is the estimate from the pay-offs and U that from the ones. D is the covariance less the stationary
# one, which needs no noise added as time passes. An arm never pulled is all zeros.
X0, X1, X2, X3, U0, U1, U2, U3 = range(0, 8 * N_MODELS, N_MODELS)
D00, D01, D02, D03, D11, D12, D13, D22, D23, D33 = range(8 * N_MODELS, 18 * N_MODELS, N_MODELS)
# A transition's upper triangle.
A00, A01, A02, A11, A12, A22 = range(0, 6 * N_MODELS, N_MODELS)
# What the latest pay-off and the latest one were off by, and the variance that was foreseen.
EX, EU, VARIANCE = range(0, 3 * N_MODELS, N_MODELS)


@inlined
def moved(r0: float, r1: float, r2: float, a: np.ndarray, m: int) -> tuple[float, float, float]:
    """A row vector times model m's transition."""
    return (
        r0 * a[A00 + m],
        r0 * a[A01 + m] + r1 * a[A11 + m],
        r0 * a[A02 + m] + r1 * a[A12 + m] + r2 * a[A22 + m],
    )


@inlined
def reach(transitions: np.ndarray, m: int, gap: int) -> tuple[float, float, float]:
    """The weights of the three coordinates in the signal `gap` steps later."""
    row = 1.0, 0.0, 0.0
    for place in range(DIGITS):
        if gap == 0:
            break
        row = moved(*row, transitions[place * BASE + gap % BASE], m)
        gap //= BASE
    return row


@inlined
def _build_bridge(out: np.ndarray, transitions: np.ndarray, gap: int) -> None:
    first = transitions[gap % BASE]
    for cell in range(out.size):
        out[cell] = first[cell]
    for place in range(1, DIGITS):
        gap //= BASE
        if gap % BASE:
            a = transitions[place * BASE + gap % BASE]
            for m in range(N_MODELS):
                out[A00 + m], out[A01 + m], out[A02 + m] = moved(
                    out[A00 + m], out[A01 + m], out[A02 + m], a, m
                )
                out[A12 + m] = out[A11 + m] * a[A12 + m] + out[A12 + m] * a[A22 + m]
                out[A11 + m] *= a[A11 + m]
                out[A22 + m] *= a[A22 + m]


@inlined
def _filter(f: np.ndarray, a: np.ndarray, c: np.ndarray, surprises: np.ndarray, payoff: float) -> None:
    """One step of Kalman's filter, written out so that it vectorises across models."""
    for m in range(N_MODELS):
        a00, a01, a02, a11, a12, a22 = a[A00 + m], a[A01 + m], a[A02 + m], a[A11 + m], a[A12 + m], a[A22 + m]
        # Predict: x = A x, u = A u, and D = B A' with B = A D.
        x0 = a00 * f[X0 + m] + a01 * f[X1 + m] + a02 * f[X2 + m]
        u0 = a00 * f[U0 + m] + a01 * f[U1 + m] + a02 * f[U2 + m]
        d03 = a00 * f[D03 + m] + a01 * f[D13 + m] + a02 * f[D23 + m]
        b00 = a00 * f[D00 + m] + a01 * f[D01 + m] + a02 * f[D02 + m]
        b01 = a00 * f[D01 + m] + a01 * f[D11 + m] + a02 * f[D12 + m]
        b02 = a00 * f[D02 + m] + a01 * f[D12 + m] + a02 * f[D22 + m]
        b11, b12 = a11 * f[D11 + m] + a12 * f[D12 + m], a11 * f[D12 + m] + a12 * f[D22 + m]
        x1, x2 = a11 * f[X1 + m] + a12 * f[X2 + m], a22 * f[X2 + m]
        u1, u2 = a11 * f[U1 + m] + a12 * f[U2 + m], a22 * f[U2 + m]
        d13, d23 = a11 * f[D13 + m] + a12 * f[D23 + m], a22 * f[D23 + m]
        d00, d01, d02 = a00 * b00 + a01 * b01 + a02 * b02, a11 * b01 + a12 * b02, a22 * b02
        d11, d12, d22 = a11 * b11 + a12 * b12, a22 * b12, a22 * a22 * f[D22 + m]
        # Each coordinate's covariance with the pay-off, and the gains.
        c0, c1 = c[COVARIANCE_0 + m] + d00 + d03, c[COVARIANCE_1 + m] + d01 + d13
        c2, c3 = c[COVARIANCE_2 + m] + d02 + d23, c[OFFSETS + m] + f[D33 + m] + d03
        variance = max(c0 + c3, 0.0) + c[NOISE + m]
        precision = 1 / variance
        k0, k1, k2, k3 = c0 * precision, c1 * precision, c2 * precision, c3 * precision
        # Correct.
        ex, eu = payoff - x0 - f[X3 + m], 1 - u0 - f[U3 + m]
        f[X0 + m], f[X1 + m], f[X2 + m], f[X3 + m] = (
            x0 + k0 * ex,
            x1 + k1 * ex,
            x2 + k2 * ex,
            f[X3 + m] + k3 * ex,
        )
        f[U0 + m], f[U1 + m], f[U2 + m], f[U3 + m] = (
            u0 + k0 * eu,
            u1 + k1 * eu,
            u2 + k2 * eu,
            f[U3 + m] + k3 * eu,
        )
        f[D00 + m], f[D01 + m], f[D02 + m], f[D03 + m] = (
            d00 - k0 * c0,
            d01 - k0 * c1,
            d02 - k0 * c2,
            d03 - k0 * c3,
        )
        f[D11 + m], f[D12 + m], f[D13 + m] = d11 - k1 * c1, d12 - k1 * c2, d13 - k1 * c3
        f[D22 + m], f[D23 + m], f[D33 + m] = d22 - k2 * c2, d23 - k2 * c3, f[D33 + m] - k3 * c3
        surprises[EX + m], surprises[EU + m], surprises[VARIANCE + m] = ex, eu, variance


@inlined
def filter_value(bank: Record, fitted: Record, f: np.ndarray, gap: int, value: float) -> None:
    """Show every model a value that came `gap` steps after the arm's last, or its first if `gap` is 0."""
    # Two calls, since a loop over one array or another, chosen at run time, would not be vectorised.
    if gap < BASE:
        _filter(f, fitted.transitions[gap], fitted.constants, bank.surprises, value)
    else:
        _build_bridge(bank.bridge, fitted.transitions, gap)
        _filter(f, bank.bridge[:], fitted.constants, bank.surprises, value)


@inlined
def foresee(f: np.ndarray, m: int, level: float, r0: float, r1: float, r2: float) -> tuple[float, float]:
    """Model m's mean, and its variance less the stationary one, where `reach` gave the weights r."""
    x = f[X3 + m] + r0 * f[X0 + m] + r1 * f[X1 + m] + r2 * f[X2 + m]
    u = f[U3 + m] + r0 * f[U0 + m] + r1 * f[U1 + m] + r2 * f[U2 + m]
    change = f[D33 + m] + r0 * (r0 * f[D00 + m] + 2 * (r1 * f[D01 + m] + r2 * f[D02 + m] + f[D03 + m]))
    change += r1 * (r1 * f[D11 + m] + 2 * (r2 * f[D12 + m] + f[D13 + m]))
    return x + level * (1 - u), change + r2 * (r2 * f[D22 + m] + 2 * f[D23 + m])
