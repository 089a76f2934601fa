"""The packages of the `train` extra, and the pretrained models that timm downloads."""

from importlib import import_module
from typing import Any

from torch import nn

from ..core.base.errors import StyleLoomError


def require_train_extra(*module_names: str) -> None:
    """Import `module_names`, or raise an error that names the extra that provides them."""
    for module_name in module_names:
        try:
            import_module(module_name)
        except ImportError as error:
            raise StyleLoomError(
                f"Cannot import {module_name} ({error}). Install the train extra (timm and "
                'scikit-image): in StyleLoom\'s directory, run python -m pip install ".[train]"'
            ) from error


def create_pretrained_model(name: str, **options: Any) -> nn.Module:
    require_train_extra("timm")
    import timm

    try:
        return timm.create_model(name, pretrained=True, **options)
    except Exception as error:  # The hub, its HTTP client and the loaders share no base class.
        raise StyleLoomError(
            f"Cannot download or load the pretrained model timm/{name}: {error}\n"
            "Check the network connection, and the Hugging Face cache for free space and for a "
            "damaged copy."
        ) from error
