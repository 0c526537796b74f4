"""A small network that scores each arm from the evidence, as `ArmPolicy` does, without torch."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from restless_gym.errors import InputError
from restless_gym.jit.compiling import inlined
from restless_gym.jit.intrinsics import add_products
from restless_gym.jit.memory import aligned_zeros
from restless_gym.simulator.evidence.features import ARM_FEATURES, SHARED_FEATURES

#: Every layer is padded to this width.
WIDTH = 64
#: After a layer's rows of weights come its biases, room for its outputs, and room for a partial sum.
BIAS, OUTPUT, _PARTIAL, _ROWS = range(WIDTH, WIDTH + 4)


def pack_layers(layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Pairs of (weights[output, input], biases) as [layer, row, WIDTH]."""
    packed = aligned_zeros((len(layers), _ROWS, WIDTH), np.float32)
    for layer, (weights, biases) in zip(packed, layers, strict=True):
        if max(weights.shape) > WIDTH:
            raise InputError(f"a layer is {max(weights.shape)} wide; give widths of at most {WIDTH}")
        layer[: weights.shape[1], : len(weights)], layer[BIAS, : len(biases)] = weights.T, biases
    return packed


def arm_network(weights: Sequence[np.ndarray]) -> np.ndarray:
    """For `score_arms`: the weights and biases of each ReLU layer in turn, and then the score's weights."""
    *hidden, score = weights
    widths = [ARM_FEATURES + SHARED_FEATURES, *map(len, hidden[::2])]
    shapes = [shape for inputs, outputs in pairwise(widths) for shape in ((outputs, inputs), (outputs,))]
    if not hidden or [part.shape for part in weights] != [*shapes, (1, widths[-1])]:
        raise InputError('these weights are not those of an ArmPolicy on observation="evidence"')
    return pack_layers([*zip(hidden[::2], hidden[1::2], strict=True), (score.T, np.zeros(0))])


@inlined
def apply_layer(biases: np.ndarray, inputs: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out = biases + inputs @ weights, the same on every processor, for a network inside a compiled agent.

    All four are float32 fields of NumPy records. There are 16, 32 or 64 outputs, and a multiple of 8 inputs.
    """
    add_products(biases, inputs, weights, out)


@inlined
def rectify(values: np.ndarray) -> None:
    for unit in range(WIDTH):
        values[unit] = max(values[unit], np.float32(0))


@inlined
def dot(values: np.ndarray, weights: np.ndarray) -> float:
    """Four sums run side by side, since one would wait for each addition."""
    a = b = c = d = np.float32(0)
    for unit in range(0, WIDTH, 4):
        a, b = a + values[unit] * weights[unit], b + values[unit + 1] * weights[unit + 1]
        c, d = c + values[unit + 2] * weights[unit + 2], d + values[unit + 3] * weights[unit + 3]
    return float(a + b + c + d)


@inlined
def score_arms(network: np.ndarray, observation: np.ndarray, scores: np.ndarray) -> None:
    """Write each arm's logit. `network` is from `arm_network`, and is also the room for the work."""
    if observation.size != scores.size * ARM_FEATURES + SHARED_FEATURES:
        raise ValueError("the observation is for another number of arms; give one score for each of its arms")
    first, shared = network[0], observation[np.uint64(scores.size * ARM_FEATURES) :]
    add_products(first[BIAS], shared, first[ARM_FEATURES:], first[_PARTIAL])
    for arm in range(scores.size):
        own = observation[np.uint64(arm * ARM_FEATURES) :][:ARM_FEATURES]
        add_products(first[_PARTIAL], own, first, first[OUTPUT])
        rectify(first[OUTPUT])
        for number in range(1, len(network) - 1):
            layer = network[number]
            add_products(layer[BIAS], network[number - 1, OUTPUT], layer, layer[OUTPUT])
            rectify(layer[OUTPUT])
        scores[arm] = dot(network[-2, OUTPUT], network[-1, 0])
