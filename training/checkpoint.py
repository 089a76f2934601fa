"""Checkpoints: the network, optimizer state and settings that an exact resume requires."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..core.base.errors import WeightsError
from ..core.files.image_writer import translate_write_errors
from ..core.files.tensor_file import read_tensors, write_tensors

CHECKPOINT_KIND = "checkpoint"
REMEDY = "To start a new run, give -o another directory."


@dataclass
class Elapsed:
    steps: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class RunSettings:
    """The recipe and dataset fingerprint, which must be unchanged when a run resumes."""

    values: dict[str, object]

    def find_mismatches(self, saved: dict[str, object]) -> dict[str, object]:
        """Return the items of `saved` that differ from these settings."""
        return {key: value for key, value in saved.items() if value != self.values.get(key)}


def save_checkpoint(
    path: Path, network: nn.Module, optimizer: Optimizer, elapsed: Elapsed, settings: RunSettings
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in state.items()}
    metadata = {
        "kind": CHECKPOINT_KIND,
        "elapsed": json.dumps(vars(elapsed)),
        "recipe": json.dumps(settings.values),
    }
    with translate_write_errors(path):
        write_tensors(path, tensors, metadata)


@contextmanager
def report_invalid_state(path: Path) -> Iterator[None]:
    """Translate parsing errors, which vary because a file with no checksum is unverified."""
    try:
        yield
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise WeightsError(f"{path} is damaged, or is for another network. {REMEDY}") from error


def read_run_state(
    path: Path, kind: str, settings: RunSettings
) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the tensors and metadata of a file that a run with the same `settings` wrote."""
    tensors, metadata = read_tensors(path, (kind,), REMEDY)
    with report_invalid_state(path):
        mismatches = settings.find_mismatches(json.loads(metadata["recipe"]))
    if mismatches:
        saved_values = ", ".join(f"{key} {value}" for key, value in mismatches.items())
        raise WeightsError(
            f"{path} was started with {saved_values}. "
            f"Resume with the same settings and images. {REMEDY}"
        )
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise WeightsError(f"{path} contains NaN or infinite values. {REMEDY}")
    return tensors, metadata


def load_checkpoint(
    path: Path, network: nn.Module, optimizer: Optimizer, settings: RunSettings
) -> Elapsed:
    tensors, metadata = read_run_state(path, CHECKPOINT_KIND, settings)
    with report_invalid_state(path):
        _restore_state(tensors, network, optimizer)
        elapsed = json.loads(metadata["elapsed"])
        return Elapsed(int(elapsed["steps"]), float(elapsed["seconds"]))


def get_network_state(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix("network/"): x for k, x in tensors.items() if k.startswith("network/")}


def _restore_state(tensors: dict[str, Tensor], network: nn.Module, optimizer: Optimizer) -> None:
    optimizer_state = optimizer.state_dict()
    for key, tensor in tensors.items():
        match key.split("/"):
            case ["optimiser", index, name]:
                optimizer_state["state"].setdefault(int(index), {})[name] = tensor
    network.load_state_dict(get_network_state(tensors))
    optimizer.load_state_dict(optimizer_state)
    # Fused Adam ignores strides, so each moment needs its parameter's channels-last layout.
    for parameter, moments in optimizer.state.items():
        for name in ("exp_avg", "exp_avg_sq"):
            moments[name] = torch.empty_like(parameter).copy_(moments[name])
