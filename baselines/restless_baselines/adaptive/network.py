"""The small network that turns features into the weights of an arm's forecasts, and the gains of a look."""

import math

import numpy as np

from restless_baselines.adaptive.records import Record, layout, singles
from restless_gym import apply_layer, inlined

# The inputs that all arms share and that each has of its own, and the widths of the layers.
SHARED, OWN, DIGEST, WIDE, NARROW, OUTPUTS = 64, 48, 32, 64, 32, 16
#: Each output is kept within these bounds, and is then a logarithm.
LOWEST, HIGHEST = -16.0, 8.0

# The digest reads only the shared inputs. The outputs read the inputs, and the wide and narrow layers.
NETWORK = layout(
    shared_to_digest=singles(SHARED, DIGEST),
    digest_biases=singles(DIGEST),
    digest_to_wide=singles(DIGEST, WIDE),
    shared_to_wide=singles(SHARED, WIDE),
    own_to_wide=singles(OWN, WIDE),
    wide_biases=singles(WIDE),
    wide_to_narrow=singles(WIDE, NARROW),
    narrow_biases=singles(NARROW),
    shared_to_outputs=singles(SHARED, OUTPUTS),
    own_to_outputs=singles(OWN, OUTPUTS),
    wide_to_outputs=singles(WIDE, OUTPUTS),
    narrow_to_outputs=singles(NARROW, OUTPUTS),
    output_biases=singles(OUTPUTS),
)
# The contexts are the shared inputs' parts of two layers.
ROOM = layout(
    digest=singles(DIGEST),
    wide_context=singles(WIDE),
    output_context=singles(OUTPUTS),
    wide=singles(WIDE),
    narrow=singles(NARROW),
    outputs=singles(OUTPUTS),
)


@inlined
def squash(features: np.ndarray) -> None:
    """Make each feature linear near 0, and close to its logarithm beyond 1. Square roots vectorise."""
    one = np.float32(1)
    for place in range(features.size):
        size = min(abs(features[place]), np.float32(1e5))
        root = math.sqrt(math.sqrt(math.sqrt(one + size)))
        features[place] = math.copysign(root - one, features[place])


@inlined
def _rectify(values: np.ndarray) -> None:
    for unit in range(values.size):
        values[unit] = max(values[unit], np.float32(0))


@inlined
def set_context(network: Record, room: Record, shared: np.ndarray) -> None:
    apply_layer(network.wide_biases, shared, network.shared_to_wide, room.wide_context)
    apply_layer(network.digest_biases, shared, network.shared_to_digest, room.digest)
    _rectify(room.digest)
    apply_layer(room.wide_context, room.digest, network.digest_to_wide, room.wide_context)
    apply_layer(network.output_biases, shared, network.shared_to_outputs, room.output_context)


@inlined
def run_network(network: Record, room: Record, own: np.ndarray) -> None:
    """Fill `room.outputs` for one arm, after `set_context`."""
    apply_layer(room.wide_context, own, network.own_to_wide, room.wide)
    _rectify(room.wide)
    apply_layer(network.narrow_biases, room.wide, network.wide_to_narrow, room.narrow)
    _rectify(room.narrow)
    apply_layer(room.output_context, own, network.own_to_outputs, room.outputs)
    apply_layer(room.outputs, room.wide, network.wide_to_outputs, room.outputs)
    apply_layer(room.outputs, room.narrow, network.narrow_to_outputs, room.outputs)


@inlined
def grown(output: float) -> float:
    """Close to the exponential, and much quicker."""
    value = 1 + min(max(output, LOWEST), HIGHEST) / 32
    for _ in range(5):
        value *= value
    return value
