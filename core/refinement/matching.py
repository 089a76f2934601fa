"""Exhaustive nearest-neighbor search, with a bias that spreads the queries over the keys."""

import torch
from torch import Tensor

KEY_GROUP_SIZE = 64  # Key counts are multiples of it.
# A chunk of scores fits in a CPU's cache. On a GPU, large chunks save kernel launches.
CPU_CHUNK_ELEMENTS, GPU_CHUNK_ELEMENTS = 2**20, 2**26
BALANCE_QUERY_COUNT = 512
SINKHORN_ITERATIONS = 5
SINKHORN_TEMPERATURE = 0.05
BALANCE = 0.7  # 1 would use all keys equally often, and 0 is a plain search.


def find_best_keys(queries: Tensor, keys: Tensor) -> Tensor:
    """Return, for each of [N,D] `queries`, the index of the key with the highest dot product."""
    element_count = CPU_CHUNK_ELEMENTS if keys.is_cpu else GPU_CHUNK_ELEMENTS
    indices = []
    for chunk in queries.split(element_count // len(keys)):
        # On a CPU, amax is vectorized and argmax is not.
        scores = (chunk @ keys.T).unflatten(1, (-1, KEY_GROUP_SIZE))
        groups = scores.amax(2, keepdim=True).argmax(1, keepdim=True)
        members = scores.gather(1, groups.expand(-1, 1, KEY_GROUP_SIZE)).argmax(2, keepdim=True)
        indices.append(members.add_(groups, alpha=KEY_GROUP_SIZE))
    return torch.cat(indices).flatten()


def compute_key_biases(queries: Tensor, keys: Tensor) -> Tensor:
    """Return [K] score offsets that favor rarely selected keys, by unbalanced optimal transport.

    Without them, a few generic keys match most queries, and the result is monotonous.
    """
    samples = queries[:: len(queries) // BALANCE_QUERY_COUNT | 1]
    kernel = (samples @ keys.T).float().div_(SINKHORN_TEMPERATURE).exp_()
    scales = torch.ones_like(kernel[:1])
    for _ in range(SINKHORN_ITERATIONS):
        usage = (scales @ kernel.T).reciprocal_() @ kernel
        scales = usage.mul_(len(keys) / len(samples)).pow_(-BALANCE)
    return (SINKHORN_TEMPERATURE * scales[0].log()).to(keys.dtype)
