"""Safetensors files whose metadata holds a kind, a format version and a checksum."""

import hashlib
import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..base.errors import WeightsError
from .atomic_write import write_atomically

FORMAT_VERSION = 2  # The newest that this release reads. Each kind of file states its own.


def compute_checksum(tensors: dict[str, Tensor], metadata: dict[str, str]) -> str:
    """Return the SHA-256 of `metadata` and of each CPU tensor's name, dtype, shape and bytes."""
    layout = {name: (str(tensor.dtype), tensor.shape) for name, tensor in tensors.items()}
    digest = hashlib.sha256(json.dumps([metadata, layout], sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"format_version": "1"} | metadata
    write_atomically(
        path, save(tensors, metadata | {"checksum": compute_checksum(tensors, metadata)})
    )


def read_tensors(
    path: Path, kinds: tuple[str, ...] | None, remedy: str
) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the tensors and metadata, after verifying the checksum if the file has one.

    With `kinds=None`, any safetensors file is accepted. `remedy` ends each error message.
    """
    try:
        path.open("rb").close()  # safe_open reports every failure to open as a missing file.
        # Windows cannot replace a file while a tensor from the default backend maps it.
        with safe_open(path, "pt", backend="pread") as file:
            metadata = file.metadata() or {}
            if kinds is not None:
                _check_header(path, metadata, kinds, remedy)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, RuntimeError) as error:
        raise WeightsError(f"Cannot read {path} as safetensors ({error}). {remedy}") from error
    checksum = metadata.pop("checksum", None)
    if checksum is not None and checksum != compute_checksum(tensors, metadata):
        raise WeightsError(f"{path} is damaged or edited: its checksum does not match. {remedy}")
    return tensors, metadata


def _check_header(
    path: Path, metadata: dict[str, str], kinds: tuple[str, ...], remedy: str
) -> None:
    if metadata.get("kind") not in kinds:
        raise WeightsError(f"{path} is not a StyleLoom {' or '.join(kinds)} file. {remedy}")
    if metadata.get("format_version") not in [str(n) for n in range(1, FORMAT_VERSION + 1)]:
        raise WeightsError(
            f"{path} has format version {metadata.get('format_version')}, and this "
            f"StyleLoom reads up to version {FORMAT_VERSION}. Update StyleLoom."
        )
