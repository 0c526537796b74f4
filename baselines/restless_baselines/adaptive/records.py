"""NumPy records, which hold the agent's state. One is a single pointer to numba, so it compiles quickly."""

import numpy as np

Record = np.record
#: A field that is no single number: the shape of an array of float64, or any type.
Part = int | tuple[int, ...] | np.dtype


def layout(integers: str = "", reals: str = "", **parts: Part) -> np.dtype:
    """A record type with the fields named in the two strings, and with parts that start on cache lines."""
    kinds = {
        name: part if isinstance(part, np.dtype) else np.dtype((np.float64, np.atleast_1d(part)))
        for name, part in parts.items()
    }
    kinds |= dict.fromkeys(integers.split(), np.dtype(np.int64))
    kinds |= dict.fromkeys(reals.split(), np.dtype(np.float64))
    sizes = [-(-kind.itemsize // 64) * 64 if name in parts else 8 for name, kind in kinds.items()]
    *offsets, end = np.cumsum([0, *sizes]).tolist()
    size = -(-end // 64) * 64 if parts else end
    return np.dtype({"names": [*kinds], "formats": [*kinds.values()], "offsets": offsets, "itemsize": size})


def singles(*shape: int) -> np.dtype:
    return np.dtype((np.float32, shape))
