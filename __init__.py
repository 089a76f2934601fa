"""StyleLoom: fast, controllable style transfer, as ComfyUI nodes and a Python API."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

# Importing PyTorch takes over a second, and the command line needs it only to run a command.
# ComfyUI probes attributes with hasattr, which would hide an AttributeError from a lazy import.
if TYPE_CHECKING or (__package__ and "comfy" in sys.modules):
    from .api import *  # noqa: F403
elif __package__:  # pytest imports this file without a parent package.

    def __getattr__(name: str) -> object:
        api = import_module(".api", __package__)
        if name not in ("__all__", *api.__all__):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*globals(), *__getattr__("__all__")]
