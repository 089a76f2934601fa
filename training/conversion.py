"""Converting a checkpoint of any release to a weights file."""

import json
from pathlib import Path

import torch
from torch import Tensor

from ..core.base.errors import InputError, WeightsError
from ..core.files.image_writer import translate_write_errors
from ..core.files.tensor_file import read_tensors
from ..core.lite_v1.config import LiteConfig as LiteV1Config
from ..core.models.specs import MODEL_SPECS, Network, get_kind
from ..core.models.weights import save_network
from .checkpoint import CHECKPOINT_KIND, get_network_state
from .outputs import CHECKPOINT_NAME

REMEDY = f"Specify the {CHECKPOINT_NAME} in a training run's output directory."


def identify_network(tensors: dict[str, Tensor]) -> Network | None:
    """Return the network with the shapes of a checkpoint's `tensors`, on the meta device.

    A checkpoint stores no config, but the training commands create only the default ones.
    """
    shapes = {name: x.shape for name, x in get_network_state(tensors).items()}
    for spec in MODEL_SPECS:
        config = spec.config_class()
        if isinstance(config, LiteV1Config):
            config = LiteV1Config(has_contour_head="contour_head.output.bias" in shapes)
        with torch.device("meta"):
            network = spec.network_class(config)
        if shapes == {name: x.shape for name, x in network.state_dict().items()}:
            return network
    return None


def convert_checkpoint(source: Path, output_path: Path | None) -> Path:
    """`source` is a checkpoint or its directory. Return the path of the new weights file."""
    path = source / CHECKPOINT_NAME if source.is_dir() else source
    tensors, metadata = read_tensors(path, (CHECKPOINT_KIND,), REMEDY)
    if (network := identify_network(tensors)) is None:
        raise WeightsError(f"{path} does not contain a whole StyleLoom network. {REMEDY}")
    state = get_network_state(tensors)
    if not all(x.half().isfinite().all() for x in state.values() if x.is_floating_point()):
        raise WeightsError(f"{path} contains NaN or infinite weights. {REMEDY}")
    network.load_state_dict(state, assign=True)
    try:
        elapsed = json.loads(metadata["elapsed"])
        progress = {"steps_done": elapsed["steps"], "seconds": round(elapsed["seconds"])}
        training = json.loads(metadata["recipe"]) | progress
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise WeightsError(f"{path} has damaged metadata. {REMEDY}") from error
    name = f"{get_kind(type(network))}-{path.parent.resolve().name}-converted.safetensors"
    output_path = output_path or path.with_name(name)
    if output_path.suffix != ".safetensors":
        raise InputError(f"output is {output_path}; use a file name that ends in .safetensors.")
    if output_path.exists():
        raise InputError(f"{output_path} already exists. Give -o another file name.")
    with translate_write_errors(output_path):
        save_network(network, output_path, training)
    return output_path
