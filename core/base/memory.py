"""Free-memory queries, size limits and retries after out-of-memory errors."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import psutil
import torch

from .cgroups import get_cgroup_free_bytes
from .chunks import allow_window_pixels, get_pixel_limit
from .errors import InputError, StyleLoomError

MAX_PIXELS = 2**29
BYTES_PER_RESULT_PIXEL = 12
# Upper bound on a stylizer's memory, excluding its inputs and its result.
WORKING_BYTES = 2**30
BYTES_PER_WINDOW_PIXEL = 400
# Larger windows are barely faster, and would exceed WORKING_BYTES.
MAX_WINDOW_PIXELS = 896**2
MIN_WINDOW_PIXELS = 224**2
# An accelerator is fastest with the fewest kernel launches. A 4K frame is one window.
MAX_ACCELERATOR_WINDOW_PIXELS = 3072**2
# The CPU and MPS allocators, cuBLAS, cuDNN, oneAPI and OpenCV raise generic exception types.
OUT_OF_MEMORY_PATTERN = re.compile(
    r"out.of.(device.|host.)?memory|(can't|cannot) allocate memory|(not enough|insufficient) memory"
    r"|alloc_failed|bad.alloc",
    re.IGNORECASE,
)


class OutOfMemoryError(StyleLoomError, torch.OutOfMemoryError):
    """Keeps PyTorch's type, on which ComfyUI unloads its models."""


class MemoryManager:
    """Reports free memory. An application that manages memory installs a subclass."""

    def get_device_free_bytes(self, device: torch.device) -> int:
        """Include the blocks that PyTorch's caching allocator can reuse."""
        if device.type not in ("cuda", "xpu"):
            return get_system_free_bytes()
        backend = torch.get_device_module(device)
        cached_bytes = backend.memory_reserved(device) - backend.memory_allocated(device)
        return backend.mem_get_info(device)[0] + cached_bytes

    def release_cache(self, byte_count: int) -> None:
        """Free `byte_count` bytes of system memory from the application's cache, if it has one."""


_manager = MemoryManager()


def set_memory_manager(manager: MemoryManager) -> None:
    global _manager
    _manager = manager


def check_pixel_count(subject: str, batch_size: int, height: int, width: int) -> None:
    """Raise InputError, naming `subject`, if a result exceeds MAX_PIXELS or the free memory."""
    requirement = f"{subject} would need {batch_size} x {width}x{height} pixels"
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{requirement}, and the limit is {MAX_PIXELS // 10**6} million per image. "
            "Reduce the output size, or use a smaller image."
        )
    required_bytes = batch_size * height * width * BYTES_PER_RESULT_PIXEL
    # Query free memory only above WORKING_BYTES, where allocation risks an OOM kill.
    if required_bytes <= WORKING_BYTES:
        return
    if (shortfall := required_bytes - get_system_free_bytes()) > 0:
        _manager.release_cache(shortfall + WORKING_BYTES)
    if required_bytes > (limit := get_system_free_bytes(psutil.swap_memory().free)):
        raise InputError(
            f"{requirement}, or {required_bytes / 1e9:.1f} GB, and the limit is the "
            f"{limit / 1e9:.1f} GB of memory that is free. "
            "Reduce the output size, or use a smaller image or batch."
        )


def get_system_free_bytes(swap_bytes: int = 0) -> int:
    """Include the page cache, which the kernel reclaims on demand."""
    return min(psutil.virtual_memory().available + swap_bytes, get_cgroup_free_bytes())


def get_free_bytes(device: torch.device) -> int:
    if device.type in ("cpu", "mps"):  # ComfyUI's value for these ignores cgroup limits.
        return get_system_free_bytes()
    return _manager.get_device_free_bytes(device)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(
        OUT_OF_MEMORY_PATTERN.search(str(error))
    )


def use_device_windows(device: torch.device) -> AbstractContextManager[None]:
    """Read large windows on an accelerator.

    Their size is fixed, because it affects rounding, and rounding affects the strokes.
    """
    return (
        nullcontext()
        if device.type == "cpu"
        else allow_window_pixels(MAX_ACCELERATOR_WINDOW_PIXELS)
    )


def retry_on_oom(operation: Callable[[int], None], device: torch.device) -> None:
    """Call `operation(max_pixels)`, and retry with smaller windows when it runs out of memory."""
    available_pixels = get_free_bytes(device) // (2 * BYTES_PER_WINDOW_PIXEL)
    max_pixels = min(get_pixel_limit(MAX_WINDOW_PIXELS), max(MIN_WINDOW_PIXELS, available_pixels))
    allowed_pixels = get_pixel_limit(0)
    while True:
        try:
            with allow_window_pixels(allowed_pixels):
                return operation(max_pixels)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        # Outside the handler, so that the traceback and the tensors it references are freed.
        if max_pixels == MIN_WINDOW_PIXELS and not allowed_pixels:
            raise OutOfMemoryError(
                f"Ran out of memory on {device}, even in the smallest windows. Close other "
                "programs or unload other models, or use a smaller content, style or batch."
            )
        max_pixels, allowed_pixels = max(MIN_WINDOW_PIXELS, max_pixels // 4), 0
