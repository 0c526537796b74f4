"""The largest inputs accepted. Past these, a refusal comes before any large allocation."""

from restless_gym.errors import InputError

MAX_ARMS = 100_000
MAX_STATES = 2_000
MAX_LANES = 1_000_000
MAX_HORIZON = 1_000_000_000
MAX_EPISODES = 10_000_000
MAX_HISTORY = 1_000
MAX_WINDOW = 10_000
MAX_LAWS = 1_024
MAX_VALUES = 20_000_000
MAX_SEED = 2**64 - 1
# Sums of squares over the longest horizon stay finite.
MAX_PAYOFF = 1e100
MAX_BYTES = 8 * 2**30


def check_memory(what: str, size: float, fix: str) -> None:
    """Refuse a job whose arrays, of `size` bytes, would pass MAX_BYTES."""
    if size > MAX_BYTES:
        raise InputError(
            f"{what} would take {size / 2**30:,.1f} GiB, past the limit of {MAX_BYTES >> 30} GiB; {fix}"
        )
