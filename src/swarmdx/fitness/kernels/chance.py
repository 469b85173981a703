"""Random numbers for kernels. The state is an array of one `uint64`, so threads share nothing."""

import numpy as np

from swarmdx.core.arrays import Array
from swarmdx.core.jit import helper

# Knuth's linear congruential generator; only the high half of its state is used.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


def make_states(seed: int, count: int) -> Array:
    """Independent states, shaped (count, 1)."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64).reshape(count, 1)


@helper
def below(state: Array, limit: int) -> int:
    """An integer from 0 to `limit` - 1."""
    state[0] = state[0] * _MULTIPLIER + _INCREMENT
    return int(np.int64(state[0] >> np.uint64(32)) * limit >> 32)


@helper
def uniform(state: Array) -> float:
    """A number in [0, 1)."""
    return below(state, 2**24) * 2.0**-24


@helper
def deal(state: Array, deck: Array, dealt: int) -> int:
    """Draw without replacement: move one of `deck[dealt:]` to `deck[dealt]`, and return it."""
    drawn = np.uint64(dealt + below(state, len(deck) - dealt))
    card = deck[drawn]
    deck[drawn], deck[dealt] = deck[dealt], card
    return card  # type: ignore[no-any-return]
