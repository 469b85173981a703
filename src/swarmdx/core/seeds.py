"""Seeds follow the name of a piece of work, so the order in which workers run cannot matter."""

import zlib

import numpy as np

RandomState = int | np.random.RandomState | np.random.Generator | None


def derive_seed(seed: int, *path: int | str) -> int:
    """An independent seed for the piece of work that `path` names, such as ("fold", 3)."""
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in path]
    return int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1)[0] >> 1)


def as_seed(random_state: RandomState) -> int:
    """A scikit-learn style `random_state` as one integer, without touching global state."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(np.random.default_rng(random_state).integers(2**31))
