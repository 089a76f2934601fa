"""How much is computed at a time: little on a CPU, for its cache, and much on an accelerator."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

_window_pixels = ContextVar("window_pixels", default=0)


@contextmanager
def allow_window_pixels(pixel_count: int) -> Iterator[None]:
    """Declare that the device has memory for windows of `pixel_count` pixels."""
    token = _window_pixels.set(pixel_count)
    try:
        yield
    finally:
        _window_pixels.reset(token)


def get_pixel_limit(default: int) -> int:
    """Return `default`, or more inside `allow_window_pixels`."""
    return max(default, _window_pixels.get())


def join_chunks(chunks: Iterable[Tensor], dim: int, length: int) -> Tensor:
    """Return `torch.cat(chunks, dim)`, whose size along `dim` is `length`.

    Each chunk is copied while it is in the cache, and a single chunk is not copied.
    """
    result, start = None, 0
    for chunk in chunks:
        if chunk.shape[dim] == length:
            return chunk
        if result is None:
            result = chunk.new_empty(*chunk.shape[:dim], length, *chunk.shape[dim + 1 :])
        result.narrow(dim, start, chunk.shape[dim]).copy_(chunk)
        start += chunk.shape[dim]
    assert result is not None
    return result
