"""An on-disk cache of a frozen network's features, with one file per image."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from ..core.base.errors import WeightsError
from ..core.files.image_writer import translate_write_errors
from ..core.files.tensor_file import read_tensors, write_tensors

CACHE_KIND = "cache"
# Part of every key. Increment it whenever a cached extractor's output changes.
CACHE_VERSION = 1

type Features = dict[str, Tensor]
type FeatureExtractor = Callable[[Tensor], Features]


def get_or_extract_features(
    extract_features: FeatureExtractor, images: Tensor, directory: Path | None
) -> Features:
    """Return float32 features. Keys omit the extractor, so each needs its own `directory`."""
    if directory is None:
        return {name: x.float() for name, x in extract_features(images).items()}
    entries = [_load_entry(extract_features, image, directory) for image in images.split(1)]
    return {
        name: torch.cat([entry[name].to(images.device).float() for entry in entries])
        for name in entries[0]
    }


def _load_entry(extract_features: FeatureExtractor, image: Tensor, directory: Path) -> Features:
    """Read the entry for `image`, or compute and write it if it is missing or corrupt."""
    digest = hashlib.sha256(f"{CACHE_VERSION} {tuple(image.shape)}".encode())
    digest.update(image.cpu().contiguous().numpy().data)
    path = directory / f"{digest.hexdigest()[:32]}.safetensors"
    try:
        return read_tensors(path, (CACHE_KIND,), remedy="")[0]
    except WeightsError:
        features = extract_features(image)
    with translate_write_errors(path):
        write_tensors(path, features, {"kind": CACHE_KIND})
    return features
