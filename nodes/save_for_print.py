from typing import Any
from uuid import uuid4

import torch
from torch import Tensor

from ..core.files.numbered_files import DEFAULT_PREFIX
from ..core.image.inputs import check_images
from ..core.image.repeat import LAYOUTS
from ..core.printing.formats import FORMATS
from ..core.printing.save import PRINT_HELP, save_for_print
from ..core.printing.screens import SCREEN_HELP, SCREEN_SETTINGS
from . import host
from .filename_tokens import PREFIX_TOOLTIP, expand_prefix
from .output_node import HIDDEN_INPUTS, OutputNode, create_file_entry, save_batch
from .previews import write_thumbnail
from .widgets import (
    DPI_INPUT,
    InputTypes,
    declare_boolean,
    declare_choice,
    declare_numbers,
    declare_socket,
    declare_text,
)

BROWSER_SUFFIXES = (".png", ".jpg")
FLOAT16_NOTICE = (
    "images is float16, which has less than 16-bit precision. Start ComfyUI without "
    "--fp16-intermediates, or load the source with Load for Print."
)


class SaveForPrint(OutputNode):
    DESCRIPTION = "Saves PNG, TIFF, JPEG or screens, with the DPI and an sRGB profile."
    SEARCH_ALIASES = ("save tiff", "16-bit", "dpi", "export separations", "psd", "trapping")

    @classmethod
    def INPUT_TYPES(cls) -> InputTypes:
        return {
            "required": {
                "images": declare_socket("IMAGE", "The images to save."),
                "filename_prefix": declare_text(DEFAULT_PREFIX, PREFIX_TOOLTIP),
                "dpi": DPI_INPUT,
                "format": declare_choice(FORMATS, PRINT_HELP["format"]),
            },
            "optional": {
                "embed_workflow": declare_boolean(
                    "Embed the workflow and its prompts in the file, where anyone can read them."
                ),
                **{
                    name: declare_text("", SCREEN_HELP[name])
                    for name in ("inks", "ground", "print_order")
                },
                **declare_numbers(SCREEN_SETTINGS, "trap_mm", "min_line_mm"),
                "marks": declare_boolean(SCREEN_HELP["marks"]),
                "repeat": declare_choice(LAYOUTS, SCREEN_HELP["repeat"]),
            },
            "hidden": HIDDEN_INPUTS,
        }

    def run(
        self,
        images: Tensor,
        filename_prefix: str = DEFAULT_PREFIX,
        embed_workflow: bool = False,
        prompt: dict[str, Any] | None = None,
        extra_pnginfo: dict[str, Any] | None = None,
        **settings: Any,
    ) -> dict[str, Any]:
        check_images("images", images)
        prefix = expand_prefix(filename_prefix, images, prompt, extra_pnginfo)
        metadata = host.get_file_metadata(prompt, extra_pnginfo) if embed_workflow else None
        files, report = save_batch(save_for_print, images, prefix, metadata=metadata, **settings)

        notice = [report, *(f"Saved {path.name}" for path in files)]
        if images.dtype == torch.float16 and settings["format"].endswith("-16"):
            notice.insert(0, FLOAT16_NOTICE)
        entries = [create_file_entry(path, "output") for path in files]
        ui = {"images": entries, "text": [report], "notice": notice}
        if files[0].suffix not in BROWSER_SUFFIXES:
            thumbnails = [write_thumbnail(image, uuid4().hex) for image in images.split(1)]
            ui["images"] = [create_file_entry(path, "temp") for path in thumbnails]
            ui["files"] = entries
        return {"ui": ui}
