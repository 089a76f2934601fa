"""Models that ComfyUI moves between devices, and unloads when it needs the memory."""

from functools import cache
from pathlib import Path

from ..core.models.model import StyleModel
from ..core.models.weights import SHIPPED_WEIGHTS
from . import host


class HostedModel:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._load_to_device = host.register_model(path)

    def load_model(self, kind: str, needs_vgg: bool = False) -> StyleModel:
        """Return the model on the compute device, for a node that needs weights of `kind`.

        Either shipped file selects the shipped weights of `kind`, so the loader's default works
        with every node. A user's file is never substituted: the core rejects the wrong kind.
        """
        if self._path in SHIPPED_WEIGHTS.values() and self._path != SHIPPED_WEIGHTS[kind]:
            return get_shipped_model(kind).load_model(kind, needs_vgg)
        return self._load_to_device(needs_vgg)


@cache
def get_shipped_model(kind: str) -> HostedModel:
    return HostedModel(SHIPPED_WEIGHTS[kind])
