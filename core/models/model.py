"""A loaded model, ready to run."""

from pathlib import Path

import torch

from ..base.errors import InputError
from ..base.precision import select_fastest_dtype
from ..refinement.vgg import Vgg, load_vgg
from .norm_fusion import fuse_batch_norms_
from .specs import LITE_KIND, Network, get_kind, get_spec
from .style_cache import StyleCache
from .weights import SHIPPED_WEIGHTS, load_network


class StyleModel:
    """A network and its cache of style features. It runs on the device of its weights."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.style_cache = StyleCache()
        self.vgg: Vgg | None = None  # For `fine`. A host that manages memory sets it.

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def load_vgg(self) -> Vgg:
        """Return VGG-16 with the network's device and dtype. The first call reads its file."""
        weight = next(self.network.parameters())
        self.vgg = self.vgg or load_vgg()
        return self.vgg.to(weight.device, weight.dtype)

    def forget_styles(self) -> None:
        self.style_cache.clear()


def get_network[Expected](model: object, expected: type[Expected]) -> Expected:
    if not isinstance(model, StyleModel):
        raise InputError(f"model is a {type(model).__name__}; pass the result of load_model().")
    if not isinstance(model.network, expected):
        kind = get_kind(expected)
        raise InputError(
            f"model holds {get_kind(type(model.network))} weights, "
            f"and this stylizer needs {kind} weights. "
            f'Choose {SHIPPED_WEIGHTS[kind].name}; in Python, load_model("{kind}").'
        )
    return model.network


def select_dtype(network: Network, device: torch.device) -> torch.dtype:
    spec = get_spec(type(network))
    return select_fastest_dtype(device) if spec.supports_bfloat16 else torch.float32


def create_model(network: Network, device: torch.device, dtype: torch.dtype) -> StyleModel:
    network.eval().requires_grad_(False)
    fuse_batch_norms_(network)
    network.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return StyleModel(network)


def load_model(
    path: str | Path = LITE_KIND,
    device: str | torch.device = "cpu",
    dtype: torch.dtype | None = None,
) -> StyleModel:
    """Load a weights file, or the shipped "litestylefusion" or "cta"."""
    network = load_network(SHIPPED_WEIGHTS.get(str(path), Path(path)))
    device = torch.device(device)
    return create_model(network, device, dtype or select_dtype(network, device))
