"""What the nodes that write numbered files to the host's output directory have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import Tensor

from ..core.base.progress import scale_progress
from ..core.printing.save import Saved
from . import host
from .filename_tokens import BATCH_TOKEN
from .widgets import CATEGORY

HIDDEN_INPUTS = {"prompt": "PROMPT", "extra_pnginfo": "EXTRA_PNGINFO"}


class OutputNode:
    CATEGORY = CATEGORY
    FUNCTION = "run"
    OUTPUT_NODE = True
    RETURN_TYPES = ()
    OUTPUT_TOOLTIPS = ()


def save_batch(save: Callable[..., Saved], images: Tensor, prefix: str, **settings: Any) -> Saved:
    directory, progress = host.get_directory("output"), host.create_progress_bar()
    batches = images.split(1) if BATCH_TOKEN in prefix else (images,)
    results = [
        save(
            batch,
            directory,
            filename_prefix=prefix.replace(BATCH_TOKEN, str(index)),
            progress=scale_progress(progress, index / len(batches), (index + 1) / len(batches)),
            **settings,
        )
        for index, batch in enumerate(batches)
    ]
    return Saved([path for result in results for path in result.files], results[0].report)


def create_file_entry(path: Path, directory_type: str) -> dict[str, str]:
    subdirectory = path.parent.relative_to(host.get_directory(directory_type))
    return {
        "filename": path.name,
        "subfolder": "/".join(subdirectory.parts),
        "type": directory_type,
    }
