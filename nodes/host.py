"""The only module that imports ComfyUI: wrappers for its API, with standalone fallbacks."""

import os
import sys
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

import psutil
import torch

from ..core.base.errors import InputError, StyleLoomError, WeightsError
from ..core.base.memory import WORKING_BYTES, MemoryManager, set_memory_manager
from ..core.base.progress import Progress, ignore_progress
from ..core.models.model import StyleModel, create_model, load_model, select_dtype
from ..core.models.weights import (
    MODEL_DIRECTORY_NAME,
    SHIPPED_WEIGHTS,
    WEIGHTS_DIRECTORY,
    load_network,
)
from ..core.refinement.vgg import VGG_PATH, load_vgg

try:
    import folder_paths
    from comfy import cli_args, model_management, model_patcher, patcher_extension, utils
except ImportError:
    IN_HOST = False
else:
    IN_HOST = True

WEIGHTS_EXTENSION = ".safetensors"
PROGRESS_STEPS = 1000


class HostMemoryManager(MemoryManager):
    def get_device_free_bytes(self, device: torch.device) -> int:
        return int(model_management.get_free_memory(device))

    def release_cache(self, byte_count: int) -> None:
        """Evict cached outputs of earlier prompts. Older hosts keep none."""
        if release := getattr(
            sys.modules.get("comfy.memory_management"), "extra_ram_release", None
        ):
            release(psutil.virtual_memory().available + byte_count)


if IN_HOST:
    set_memory_manager(HostMemoryManager())
    # The shipped directory takes precedence, so a workflow loads the same weights everywhere.
    folder_paths.add_model_folder_path(
        MODEL_DIRECTORY_NAME, str(WEIGHTS_DIRECTORY), is_default=True
    )
    folder_paths.add_model_folder_path(
        MODEL_DIRECTORY_NAME, str(Path(folder_paths.models_dir, MODEL_DIRECTORY_NAME))
    )
    folder_paths.folder_names_and_paths[MODEL_DIRECTORY_NAME][1].add(WEIGHTS_EXTENSION)


def list_model_names() -> list[str]:
    """List weights file names, shipped files first: the first name is the widget's default."""
    shipped_names = [path.name for path in SHIPPED_WEIGHTS.values()]
    all_names = folder_paths.get_filename_list(MODEL_DIRECTORY_NAME) if IN_HOST else []
    # VGG-16 is in the same directory as the shipped files, and is not a stylizer.
    return [name for name in dict.fromkeys(shipped_names + all_names) if name != VGG_PATH.name]


def get_model_path(name: str) -> Path:
    if name not in list_model_names():
        raise WeightsError(
            f"model_name {name!r} was not found. Put the file in models/{MODEL_DIRECTORY_NAME}, "
            f"or choose one of {', '.join(list_model_names())}."
        )
    if IN_HOST:
        return Path(folder_paths.get_full_path_or_raise(MODEL_DIRECTORY_NAME, name))
    return WEIGHTS_DIRECTORY / name


def register_model(path: Path) -> Callable[[bool], StyleModel]:
    """Read the weights, and return a function that moves them to the compute device.

    If its argument is True, it also moves VGG-16, which it reads on the first such call.
    """
    if not IN_HOST:
        model = load_model(path)
        return lambda _: model
    device = model_management.get_torch_device()
    offload_device = model_management.unet_offload_device()
    network = load_network(path)
    dtype = torch.float32 if cli_args.args.force_fp32 else select_dtype(network, device)
    model = create_model(network, offload_device, dtype)
    patcher = model_patcher.ModelPatcher(model.network, device, offload_device)
    patcher.add_callback(
        patcher_extension.CallbacksMP.ON_DETACH,
        lambda _, is_unloading: model.forget_styles() if is_unloading else None,
    )

    @cache
    def register_vgg() -> Any:
        model.vgg = load_vgg(offload_device, dtype)
        return model_patcher.ModelPatcher(model.vgg, device, offload_device)

    def load_to_device(needs_vgg: bool) -> StyleModel:
        # In one call, so that neither model is unloaded for the other.
        patchers = [patcher, register_vgg()] if needs_vgg else [patcher]
        model_management.load_models_gpu(
            patchers, memory_required=WORKING_BYTES, force_full_load=True
        )
        # --novram overrides the full load, and plain layers cannot run partially loaded.
        if any(weight.device != device for weight in model.network.parameters()):
            model.network.to(device)
        return model

    return load_to_device


def get_output_device() -> torch.device:
    return model_management.intermediate_device() if IN_HOST else torch.device("cpu")


def get_output_dtype() -> torch.dtype:
    if IN_HOST and hasattr(model_management, "intermediate_dtype"):  # Absent in older hosts.
        return model_management.intermediate_dtype()
    return torch.float32


def get_directory(directory_type: str) -> Path:
    """Return the host's "input", "output" or "temp" directory."""
    if not IN_HOST:
        raise StyleLoomError("This node requires ComfyUI. Call styleloom.save_for_print instead.")
    return Path(folder_paths.get_directory_by_type(directory_type))


def get_input_path(name: str) -> Path:
    """Resolve a file widget's value, which may end in ` [input]`, ` [output]` or ` [temp]`."""
    if not IN_HOST:
        return Path(name)
    relative_path, annotated_directory = folder_paths.annotated_filepath(str(name))
    directory = Path(annotated_directory or get_directory("input"))
    path = directory / relative_path
    # Lexical checks come first: on Windows, even resolving a UNC path contacts its server.
    windows_path = PureWindowsPath(relative_path)
    is_relative = not windows_path.anchor and ".." not in windows_path.parts
    # Unlike Path.is_file before Python 3.14, isfile returns False for any invalid name.
    is_file = is_relative and os.path.isfile(path)  # noqa: PTH113
    if not (is_file and path.resolve().is_relative_to(directory.resolve())):
        raise InputError(
            f"image is {name!r}, which is not a file inside ComfyUI's {directory.name} directory. "
            "Upload the file."
        )
    return path


def get_file_fingerprint(path: Path) -> str:
    """Return a value for IS_CHANGED, without reading the file."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def get_file_metadata(prompt: object, extra_pnginfo: dict[str, object] | None) -> dict[str, object]:
    """Return the metadata that Save Image would embed."""
    if cli_args.args.disable_metadata:
        return {}
    return ({} if prompt is None else {"prompt": prompt}) | (extra_pnginfo or {})


def create_progress_bar() -> Progress:
    """Return a callback that updates the node's progress bar, and raises on cancellation."""
    if not IN_HOST:
        return ignore_progress
    bar = utils.ProgressBar(PROGRESS_STEPS)

    def report_progress(fraction: float) -> None:
        # Bar updates are throttled, so their own interrupt check can be skipped.
        model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(round(fraction * PROGRESS_STEPS))

    return report_progress


def add_route(path: str, handler: Callable[[Any], Awaitable[Any]]) -> None:
    """Serve GET requests for `path`, unless the host runs without a server."""
    if server := getattr(
        getattr(sys.modules.get("server"), "PromptServer", None), "instance", None
    ):
        server.routes.get(path)(handler)
