from typing import Any

from torch import Tensor

from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.inks.reduce import REDUCE_HELP, REDUCE_SETTINGS, reduce_colors
from . import host
from .base import ImageNode, NodeResult
from .widgets import (
    DPI_INPUT,
    InputTypes,
    declare_boolean,
    declare_choice,
    declare_numbers,
    declare_socket,
    declare_text,
)


class ReduceColors(ImageNode):
    DESCRIPTION = "Reduces an image to a few flat inks, with a swatch card and separations."
    SEARCH_ALIASES = ("quantize", "posterize", "screen print", "separations", "reduce colours")
    RETURN_TYPES = ("IMAGE", "IMAGE", "MASK", "STRING")
    RETURN_NAMES = ("image", "swatches", "separations", "inks")
    OUTPUT_TOOLTIPS = (
        "The image, quantized to its inks.",
        "A swatch card with each ink's code and coverage.",
        "One mask for each ink, in the card's order.",
        "The hex codes and any names, in the card's order.",
    )

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", "An image or tile. A batch uses one set of inks."),
                **declare_numbers(REDUCE_SETTINGS, "colors"),
            },
            "optional": {
                "inks": declare_text("", REDUCE_HELP["inks"]),
                **declare_numbers(REDUCE_SETTINGS, "speck_mm"),
                "dpi": DPI_INPUT,
                "dither": declare_boolean(REDUCE_HELP["dither"]),
                "repeat": declare_choice(LAYOUTS, LAYOUT_HELP),
            },
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        result = reduce_colors(image, progress=host.create_progress_bar(), **settings)
        inks = ", ".join(result.inks)
        return NodeResult((result.image, result.swatches, result.separations, inks))
