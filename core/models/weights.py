"""Weights files: safetensors, with their kind, config and format version as metadata."""

import json
from dataclasses import asdict
from pathlib import Path

import torch

from ..base.errors import WeightsError
from ..base.paths import PACKAGE_DIRECTORY
from ..files.tensor_file import read_tensors, write_tensors
from .specs import MODEL_SPECS, Network, get_spec

MODEL_DIRECTORY_NAME = "styleloom"  # For custom weights, in ComfyUI's models directory.
WEIGHTS_DIRECTORY = PACKAGE_DIRECTORY / "weights"
SHIPPED_WEIGHTS = {x.kind: WEIGHTS_DIRECTORY / f"{x.kind}.safetensors" for x in MODEL_SPECS}


def save_network(network: Network, path: Path, training: dict[str, object]) -> None:
    """Save in float16, which halves the file size with no visible effect on the output."""
    spec = get_spec(type(network))
    metadata = {
        "kind": spec.kind,
        "format_version": str(spec.format_version),
        "config": json.dumps(asdict(network.config)),
        "training": json.dumps(training),
    }
    state = network.state_dict().items()
    write_tensors(path, {k: v.half() if v.is_floating_point() else v for k, v in state}, metadata)


def load_network(path: Path, kinds: tuple[str, ...] = tuple(SHIPPED_WEIGHTS)) -> Network:
    shipped = " or ".join(SHIPPED_WEIGHTS[kind].name for kind in kinds)
    remedy = f"Choose {shipped}, or a file that StyleLoom's trainer wrote."
    tensors, metadata = read_tensors(path, kinds, remedy)
    specs = {(spec.kind, spec.format_version): spec for spec in MODEL_SPECS}
    try:
        config = json.loads(metadata["config"])
        # The initial values are discarded; sampling them must not advance the caller's RNG.
        with torch.random.fork_rng(devices=[]):
            spec = specs[metadata["kind"], int(metadata["format_version"])]
            network = spec.network_class(spec.config_class(**config))
        network.load_state_dict(tensors)
    except (
        ArithmeticError,
        AssertionError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise WeightsError(
            f"The state dict in {path} does not match its config. {remedy}"
        ) from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise WeightsError(f"{path} contains NaN or infinite weights. {remedy}")
    return network
