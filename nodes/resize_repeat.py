from typing import Any

from torch import Tensor

from ..core.base.units import DPI, UNITS, UNITS_HELP, check_dpi, describe_size
from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.pattern.resize import FILTERS, FITS, RESIZE_HELP, RESIZE_SETTINGS, resize_repeat
from .base import ImageNode, NodeResult
from .widgets import (
    DPI_INPUT,
    LENGTH_STEP,
    InputTypes,
    declare_choice,
    declare_numbers,
    declare_socket,
)


class ResizeRepeat(ImageNode):
    DESCRIPTION = "Resizes a tile to a physical size, and keeps it seamless."
    SEARCH_ALIASES = ("print size", "scale tile", "dpi", "centimeters", "centimetres", "inches")
    HAS_INTERMEDIATE_OUTPUT = True
    RETURN_TYPES = ("IMAGE", "INT")
    RETURN_NAMES = ("image", "dpi")
    OUTPUT_TOOLTIPS = ("The tile at its new size.", "For Reduce Colors and Save for Print.")

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", "One tile."),
                "repeat": declare_choice(LAYOUTS, LAYOUT_HELP),
            },
            "optional": {
                **declare_numbers(RESIZE_SETTINGS, "width", "height", step=LENGTH_STEP),
                "units": declare_choice(UNITS, UNITS_HELP),
                "dpi": DPI_INPUT,
                "fit": declare_choice(FITS, RESIZE_HELP["fit"]),
                "filter": declare_choice(FILTERS, RESIZE_HELP["filter"]),
            },
        }

    def compute_outputs(
        self, image: Tensor, dpi: float = DPI.default, **settings: Any
    ) -> NodeResult:
        check_dpi(dpi)
        dpi = round(dpi)  # The output is an INT. Resampling to it preserves the physical size.
        tile = resize_repeat(image, dpi=dpi, **settings)
        return NodeResult((tile, dpi), describe_size(tile.shape[1], tile.shape[2], dpi))
