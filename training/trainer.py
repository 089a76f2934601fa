"""The training loop, which serves every network through the `Objective` protocol."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import Dataset
from tqdm import tqdm

from ..core.base.errors import InputError, StyleLoomError
from ..core.base.precision import select_fastest_dtype
from ..core.files.atomic_write import write_atomically
from ..core.files.image_writer import translate_write_errors, write_image
from .checkpoint import Elapsed, RunSettings, load_checkpoint, save_checkpoint
from .data_loader import get_batch_index, iterate_batches
from .dataset import PREVIEW_BATCH_INDEX, Batch
from .distributed import get_distributed_context
from .outputs import CHECKPOINT_NAME, LOG_NAME, check_new_run, create_output_directory
from .recipe import Recipe

WARMUP_STEPS = 50
FINAL_LR_FACTOR = 0.01
MAX_GRADIENT_NORM = 1.0
MAX_PREVIEW_ROWS = 8
DIVERGENCE_CHECK_INTERVAL = 10  # Each check synchronizes with the device.


class Objective(Protocol):
    def get_parameter_groups(self) -> list[dict[str, Any]]:
        """Return Adam's parameter groups. An optional "lr_scale" multiplies the learning rate."""

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return the weighted scalar loss terms by name."""

    def render_preview(self, batch: Batch) -> Tensor:
        """Return the [1,3,H,W] sample sheet."""


@dataclass(frozen=True)
class RunConfig:
    output_directory: Path
    recipe: Recipe
    save_every: int
    device: torch.device
    settings: RunSettings


class _LossModule(nn.Module):
    """DistributedDataParallel requires the whole forward pass to be one module's."""

    def __init__(self, network: nn.Module, objective: Objective) -> None:
        super().__init__()
        self.network, self.objective = network, objective

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.objective.compute_losses(batch)


def make_preview_grid(*columns: Tensor) -> Tensor:
    """Tile [B,C,H,W] batches into one [1,C,H,W] image, with a row per sample."""
    rows = islice(zip(*columns, strict=False), MAX_PREVIEW_ROWS)
    return torch.cat([torch.cat(row, 2) for row in rows], 1)[None]


def compute_lr_factor(step: int, step_count: int, decay_fraction: float) -> float:
    """Return the learning rate multiplier: a linear warmup, then the paper's cosine decay."""
    remaining = min(1.0, (step_count - 1 - step) / max(1, decay_fraction * (step_count - 1)))
    cosine = (1 - math.cos(math.pi * remaining)) / 2
    return min(1.0, (step + 1) / WARMUP_STEPS) * (FINAL_LR_FACTOR + (1 - FINAL_LR_FACTOR) * cosine)


def run_training_loop(
    network: nn.Module,
    objective: Objective,
    dataset: Dataset[Batch],
    config: RunConfig,
    on_checkpoint: Callable[[Elapsed], None] = lambda _: None,
) -> None:
    """Train to `config.recipe.steps`, from the output directory's checkpoint if there is one."""
    context, recipe, directory = get_distributed_context(), config.recipe, config.output_directory
    if recipe.parts % context.world_size:
        raise InputError(
            f"parts is {recipe.parts}; use a multiple of the {context.world_size} processes."
        )
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(objective.get_parameter_groups(), fused=True)
    checkpoint_path, elapsed = directory / CHECKPOINT_NAME, Elapsed()
    if checkpoint_path.exists():
        elapsed = load_checkpoint(checkpoint_path, network, optimizer, config.settings)
        if context.is_main_process:  # The previous process may have exited before the callback.
            on_checkpoint(elapsed)
    else:
        check_new_run(directory)
    torch.backends.cudnn.benchmark = True
    loss_module: nn.Module = _LossModule(network, objective)
    if context.world_size > 1:
        loss_module = DistributedDataParallel(loss_module)
    steps = range(elapsed.steps, recipe.steps)
    if not steps:
        return
    if context.is_main_process:
        create_output_directory(directory)
    # Microbatch indices are global, so the result does not depend on the number of processes.
    indices = [
        get_batch_index(step, recipe.echoes) * recipe.parts + part_index
        for step in steps
        for part_index in range(context.rank, recipe.parts, context.world_size)
    ]
    microbatches = iterate_batches(dataset, [PREVIEW_BATCH_INDEX, *indices], config.device)
    preview_batch = next(microbatches)
    progress_bar = tqdm(
        steps,
        initial=steps.start,
        total=recipe.steps,
        unit="step",
        mininterval=1,
        disable=not context.is_main_process,
    )
    loss_history, gradient_norms, start_time = [], [], time.monotonic() - elapsed.seconds
    for step in progress_bar:
        learning_rate = recipe.learning_rate * compute_lr_factor(
            step, recipe.steps, recipe.decay_share
        )
        for group in optimizer.param_groups:
            group["lr"] = learning_rate * group.get("lr_scale", 1.0)
        loss_names, loss_values = _accumulate_gradients(
            loss_module, microbatches, recipe.parts // context.world_size, config.device
        )
        gradient_norms.append(nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM))
        optimizer.step()
        optimizer.zero_grad()
        loss_history.append(loss_values)
        is_save_step = (step + 1) % config.save_every == 0 or step + 1 == recipe.steps
        if is_save_step or len(gradient_norms) == DIVERGENCE_CHECK_INTERVAL:
            _check_divergence(gradient_norms, parameters if is_save_step else [], step + 1)
            gradient_norms.clear()
            progress_bar.set_postfix(loss=f"{loss_values.sum():.3f}", refresh=False)
        if not is_save_step:
            continue
        elapsed = Elapsed(step + 1, time.monotonic() - start_time)
        mean_losses = context.reduce_mean(torch.stack(loss_history).mean(0))
        loss_history.clear()
        if context.is_main_process:
            save_checkpoint(checkpoint_path, network, optimizer, elapsed, config.settings)
            on_checkpoint(elapsed)
            _append_log_row(directory, elapsed, dict(zip(loss_names, mean_losses, strict=True)))
            with torch.no_grad():
                preview = objective.render_preview(preview_batch)
            write_image(preview.permute(0, 2, 3, 1), directory / f"sheet-{elapsed.steps:06}.png")


def _check_divergence(norms: list[Tensor], parameters: list[nn.Parameter], step: int) -> None:
    """Require finite gradient `norms`, and `parameters` finite in float16, the export dtype."""
    if not all(x.isfinite().all() for x in (torch.stack(norms), *(p.half() for p in parameters))):
        raise StyleLoomError(
            f"Training diverged by step {step}; any earlier checkpoint is intact. Start in a new "
            "directory with a lower learning rate or loss weights, and --start-from its weights."
        )


def _accumulate_gradients(
    loss_module: nn.Module, microbatches: Iterator[Batch], count: int, device: torch.device
) -> tuple[list[str], Tensor]:
    """Backpropagate the mean loss of `count` microbatches. Return its terms' names and values."""
    all_values = []
    for index in range(count):
        microbatch = next(microbatches)
        defers_sync = isinstance(loss_module, DistributedDataParallel) and index < count - 1
        with loss_module.no_sync() if defers_sync else nullcontext():  # type: ignore[operator]
            # bfloat16 has float32's range, so gradients need no scaling.
            with torch.autocast(
                device.type, torch.bfloat16, select_fastest_dtype(device) == torch.bfloat16
            ):
                terms = loss_module(microbatch)
            values = torch.stack(list(terms.values()))
            torch.autograd.backward(values.sum() / count)
        all_values.append(values.detach())
    return list(terms), torch.stack(all_values).mean(0)


def _append_log_row(directory: Path, elapsed: Elapsed, terms: dict[str, Tensor]) -> None:
    row = vars(elapsed) | {name: float(f"{value:.4g}") for name, value in terms.items()}
    path = directory / LOG_NAME
    with translate_write_errors(path):  # Append mode could leave a partial row on a full disk.
        previous_rows = path.read_bytes() if path.exists() else b""
        write_atomically(path, previous_rows + f"{json.dumps(row)}\n".encode())
