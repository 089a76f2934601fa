from typing import Any

from torch import Tensor

from ..core.inks.colorway import (
    COLORWAY_HELP,
    COLORWAY_SETTINGS,
    DEFAULT_PALETTE,
    MATCH_MODES,
    colorway,
)
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice, declare_numbers, declare_socket, declare_text


class Colorway(ImageNode):
    DESCRIPTION = "Recolors a design from hex codes or a reference image, and keeps its brushwork."
    SEARCH_ALIASES = ("recolor", "palette swap", "colourway", "change colors")
    HAS_INTERMEDIATE_OUTPUT = True
    RETURN_TYPES = ("IMAGE", "IMAGE", "STRING")
    RETURN_NAMES = ("image", "swatches", "inks")
    OUTPUT_TOOLTIPS = (
        "The recolored design.",
        "A swatch card with each new ink's code and coverage.",
        "The name and hex code that replace each of the design's inks.",
    )

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket(
                    "IMAGE", "A painted or flat design. A batch uses one mapping."
                )
            },
            "optional": {
                "palette": declare_text(DEFAULT_PALETTE, COLORWAY_HELP["palette"]),
                "match": declare_choice(MATCH_MODES, COLORWAY_HELP["match"]),
                **declare_numbers(COLORWAY_SETTINGS, "rotate"),
                "picture": declare_socket("IMAGE", COLORWAY_HELP["picture"]),
                "inks": declare_text("", COLORWAY_HELP["inks"]),
            },
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        notices: list[str] = []
        recolored, swatches, inks = colorway(
            image, progress=host.create_progress_bar(), notify=notices.append, **settings
        )
        return NodeResult((recolored, swatches, ", ".join(inks)), "\n".join(notices))
