from typing import Any

from torch import Tensor

from ..core.files.numbered_files import DEFAULT_PREFIX
from ..core.image.inputs import check_images
from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.printing.spec_sheet import PAPERS, SHEET_HELP, spec_sheet
from .filename_tokens import PREFIX_TOOLTIP, expand_prefix
from .output_node import HIDDEN_INPUTS, OutputNode, create_file_entry, save_batch
from .widgets import DPI_INPUT, InputTypes, declare_choice, declare_socket, declare_text

PALETTE_INPUTS = tuple(f"palette_{number}" for number in range(1, 5))


class SpecSheet(OutputNode):
    DESCRIPTION = "Saves a one-page PDF: the repeat at true scale, its inks, colorways and mockups."
    SEARCH_ALIASES = ("pdf", "tech pack", "mill sheet", "mockup", "color chips")

    @classmethod
    def INPUT_TYPES(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", "One tile, at its print size."),
                "filename_prefix": declare_text(DEFAULT_PREFIX, PREFIX_TOOLTIP),
                "dpi": DPI_INPUT,
                "repeat": declare_choice(LAYOUTS, LAYOUT_HELP),
            },
            "optional": {
                **{
                    name: declare_text("", SHEET_HELP[name])
                    for name in ("title", "inks", "ground", "print_order")
                },
                "paper": declare_choice(PAPERS, SHEET_HELP["paper"]),
                **{name: declare_text("", SHEET_HELP["palette"]) for name in PALETTE_INPUTS},
                "colorways": declare_socket("IMAGE", SHEET_HELP["colorways"]),
            },
            "hidden": HIDDEN_INPUTS,
        }

    def run(
        self,
        image: Tensor,
        filename_prefix: str = DEFAULT_PREFIX,
        colorways: Tensor | None = None,
        prompt: dict[str, Any] | None = None,
        extra_pnginfo: dict[str, Any] | None = None,
        **settings: Any,
    ) -> dict[str, Any]:
        check_images("image", image)
        palettes = [settings.pop(name, "") for name in PALETTE_INPUTS]
        files, report = save_batch(
            spec_sheet,
            image,
            expand_prefix(filename_prefix, image, prompt, extra_pnginfo),
            palettes=palettes,
            colorways=() if colorways is None else (colorways,),
            **settings,
        )
        entries = [create_file_entry(path, "output") for path in files]
        notice = [report, *(f"Saved {path.name}" for path in files)]
        return {"ui": {"files": entries, "text": [report], "notice": notice}}
