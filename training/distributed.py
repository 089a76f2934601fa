"""Data-parallel training in the processes that torchrun starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import distributed


class DistributedContext(NamedTuple):
    rank: int = 0
    world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Only the main process writes files."""
        return self.rank == 0

    def reduce_mean(self, values: torch.Tensor) -> torch.Tensor:
        if self.world_size > 1:
            distributed.all_reduce(values := values.clone())
        return values / self.world_size


def get_distributed_context() -> DistributedContext:
    if distributed.is_available() and distributed.is_initialized():
        return DistributedContext(distributed.get_rank(), distributed.get_world_size())
    return DistributedContext()


@contextmanager
def join_process_group(device: torch.device) -> Iterator[torch.device]:
    """Join torchrun's process group, if there is one, and yield this process's device."""
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        yield device
        return
    if device.type == "cuda":
        torch.cuda.set_device(device := torch.device("cuda", distributed.get_node_local_rank()))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()
