"""An LRU cache for small tensors that depend only on sizes and settings."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

import torch
from torch import Tensor


def cache_tensors[Factory: Callable[..., Any]](max_entries: int) -> Callable[[Factory], Factory]:
    """Memoize a tensor factory. It runs outside inference mode, so autograd can use its results."""

    def decorate(factory: Factory) -> Factory:
        return cast(Factory, lru_cache(max_entries)(torch.inference_mode(False)(factory)))

    return decorate


def get_constant(values: tuple[object, ...], like: Tensor) -> Tensor:
    """Return a read-only `like.new_tensor(values)`, cached because a copy to a GPU synchronizes."""
    return _create_constant(values, like.dtype, like.device)


@cache_tensors(128)
def _create_constant(
    values: tuple[object, ...], dtype: torch.dtype, device: torch.device
) -> Tensor:
    return torch.tensor(values, dtype=dtype, device=device)


@cache_tensors(16)
def get_fixed_noise(shape: torch.Size, device: torch.device, seed: int = 0) -> Tensor:
    """Return read-only normal noise. It is drawn on the CPU, so every device gets the same."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(device)


@cache_tensors(16)
def get_identity(size: int, device: torch.device) -> Tensor:
    """Return a read-only identity matrix."""
    return torch.eye(size).to(device)
