"""Loading batches onto the device in step order, with data echoing."""

import os
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

from .dataset import Batch

ECHO_INTERVAL = 4  # New batches between two uses of the same batch.
MAX_WORKERS = 12


class _CopiedDataset(Dataset[Batch]):
    """Reaches a worker by value.

    Shared tensors need a file descriptor each, and forkserver passes only 256, fewer than a
    network may have.
    """

    def __init__(self, dataset: Dataset[Batch]) -> None:
        self.dataset = dataset

    def __getitem__(self, index: int) -> Batch:
        return self.dataset[index]

    def __reduce__(self) -> tuple[object, ...]:
        return pickle.loads, (pickle.dumps(self.dataset),)


def create_loader(
    dataset: Dataset[Batch], indices: Sequence[int], **options: Any
) -> DataLoader[Batch]:
    return DataLoader(_CopiedDataset(dataset), None, sampler=indices, **options)


def get_batch_index(step: int, echoes: int) -> int:
    """Map `echoes` steps to each batch, spaced apart to decorrelate their gradients."""
    base_index, echo_index = divmod(step, echoes)
    return base_index + (echoes - 1 - echo_index) * ECHO_INTERVAL


def iterate_batches(
    dataset: Dataset[Batch], indices: Sequence[int], device: torch.device
) -> Iterator[Batch]:
    """Load each batch once, in worker processes on CUDA, and cache it until its last use."""
    remaining_uses, is_cuda = Counter(indices), device.type == "cuda"
    worker_count = min(MAX_WORKERS, os.cpu_count() or 1) if is_cuda else 0
    loader = create_loader(
        dataset, list(remaining_uses), num_workers=worker_count, pin_memory=is_cuda
    )
    new_batches = iter(loader)
    cache: dict[int, Batch] = {}
    for index in indices:
        if index not in cache:
            cache[index] = next(new_batches).to(device)
        remaining_uses[index] -= 1
        yield cache[index] if remaining_uses[index] else cache.pop(index)
