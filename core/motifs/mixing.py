"""Assign motifs to positions so that neighbors are unlike."""

import itertools
from collections.abc import Sequence

import numpy as np


def mix_kinds(
    kinds: np.ndarray,
    weights: np.ndarray,
    likeness: np.ndarray,
    temperatures: Sequence[float],
    swap_cost: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a permutation of `kinds`, by simulated annealing with one sweep per temperature.

    It reduces the sum of `weights[i, j] * likeness[kinds[i], kinds[j]]`; both are symmetric.
    """
    used, kinds = np.unique(kinds, return_inverse=True)
    likeness = likeness[np.ix_(used, used)].astype(np.float32)
    costs = likeness[kinds].T @ weights  # Of each kind at each position.
    rows, own_likeness = np.arange(len(kinds)), likeness.diagonal()
    for temperature, row in itertools.product(temperatures, rows):
        kind, current = kinds[row], costs[kinds, rows]
        changes = costs[kinds, row] + costs[kind] - current[row] - current
        # Those terms assume that the other motif of the swap stays in its position.
        changes -= weights[row] * (own_likeness[kind] + own_likeness - 2 * likeness[kind])[kinds]
        changes[kinds == kind] = np.inf
        other = changes.argmin()
        if changes[other] + swap_cost < temperature * rng.exponential():
            change = weights[other] - weights[row]
            near = np.flatnonzero(change)
            costs[:, near] += np.outer(likeness[kind] - likeness[kinds[other]], change[near])
            kinds[row], kinds[other] = kinds[other], kind
    return used[kinds]
