"""A training job: its dataset directories, output directory, device and initial weights."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import Dataset

from ..core.base.errors import InputError, WeightsError
from ..core.files.tensor_file import compute_checksum, read_tensors
from ..core.models.specs import MODEL_SPECS, Network, get_kind, get_spec
from ..core.models.weights import SHIPPED_WEIGHTS, load_network
from .checkpoint import CHECKPOINT_KIND, REMEDY, RunSettings, read_run_state
from .conversion import identify_network
from .dataset import Batch
from .dataset_files import find_images
from .fingerprint import compute_fingerprint
from .outputs import CHECKPOINT_NAME, create_overwrite_error
from .recipe import Recipe
from .trainer import Objective, RunConfig, run_training_loop
from .vgg import Vgg, load_loss_network
from .weights_export import export_weights, read_total_steps


@dataclass(frozen=True)
class TrainingJob:
    content_directory: Path
    style_directory: Path
    output_directory: Path
    device: torch.device
    save_every: int
    start_from: Path | None = None
    cache_directory: Path | None = None
    vgg_path: Path | None = None

    @cached_property
    def content_paths(self) -> list[Path]:
        return find_images(self.content_directory)

    @cached_property
    def style_paths(self) -> list[Path]:
        return find_images(self.style_directory)

    @cached_property
    def vgg(self) -> Vgg:
        self.move_to_device(vgg := load_loss_network(self.vgg_path))
        return vgg

    @cached_property
    def provenance(self) -> dict[str, object]:
        """The fingerprints of the dataset and of the initial weights."""
        provenance = compute_fingerprint(self.content_paths, self.style_paths)
        provenance["fine_tuned"] = self.start_from is not None
        if self.start_from:
            network = load_network(self.start_from)
            config = {"config": json.dumps(asdict(network.config))}
            provenance["start_from"] = compute_checksum(network.state_dict(), config)[:8]
        return provenance

    def load_initial_network(self, kind: str) -> Network:
        """Load `start_from`, or else the shipped weights of `kind`."""
        network = load_network(self.start_from or SHIPPED_WEIGHTS[kind], (kind,))
        if _has_old_format(network):
            raise WeightsError(
                f"--start-from {self.start_from} holds format-1 weights, which still stylize but "
                f"cannot be trained. Omit --start-from, or give it {SHIPPED_WEIGHTS[kind]}."
            )
        return network

    def move_to_device(self, module: nn.Module) -> None:
        module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def create_settings(self, recipe_values: dict[str, object]) -> RunSettings:
        return RunSettings(recipe_values | self.provenance)

    def create_run_config(self, recipe: Recipe) -> RunConfig:
        settings = self.create_settings(asdict(recipe))
        return RunConfig(self.output_directory, recipe, self.save_every, self.device, settings)

    def get_weights_path(self, kind: str) -> Path:
        return self.output_directory / f"{kind}-{self.output_directory.resolve().name}.safetensors"

    def check_run(self, kind: str, recipe: Recipe) -> None:
        """Validate the datasets and the output directory, before any download or training."""
        weights_path = self.get_weights_path(kind)
        if self.start_from and weights_path.exists() and weights_path.samefile(self.start_from):
            raise InputError(
                f"This run would overwrite --start-from {self.start_from}. "
                "Give -o another directory, or copy that file elsewhere and specify the copy."
            )
        settings = self.create_settings(asdict(recipe))
        if (checkpoint_path := self.output_directory / CHECKPOINT_NAME).exists():
            _check_checkpoint_format(checkpoint_path)
            read_run_state(checkpoint_path, CHECKPOINT_KIND, settings)
        elif weights_path.exists():  # A run writes its checkpoint first.
            raise create_overwrite_error(weights_path)

    def train_network(
        self,
        network: Network,
        objective: Objective,
        dataset: Dataset[Batch],
        recipe: Recipe,
        initial_weights: Path | None,
    ) -> Path:
        """Start or resume the run in `output_directory`, and return the path of its weights."""
        config = self.create_run_config(recipe)
        weights_path = self.get_weights_path(get_kind(type(network)))
        initial_steps = read_total_steps(initial_weights) if initial_weights else 0
        on_checkpoint = partial(
            export_weights, network, weights_path, config.settings, initial_steps
        )
        run_training_loop(network, objective, dataset, config, on_checkpoint)
        return weights_path


def _has_old_format(network: Network) -> bool:
    spec = get_spec(type(network))
    return any(x.kind == spec.kind and x.format_version > spec.format_version for x in MODEL_SPECS)


def _check_checkpoint_format(path: Path) -> None:
    network = identify_network(read_tensors(path, (CHECKPOINT_KIND,), REMEDY)[0])
    if network and _has_old_format(network):
        raise WeightsError(
            f"{path} holds a format-1 network, which can no longer be trained. To stylize with it, "
            f'run styleloom convert "{path}". {REMEDY}'
        )
