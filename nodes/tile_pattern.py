from typing import Any

from torch import Tensor

from ..core.base.units import UNITS, UNITS_HELP
from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.pattern.tile import (
    NORMAL_MAP_HELP,
    TILE_SETTINGS,
    describe_tiling,
    measure_banding,
    tile_pattern,
)
from .base import ImageNode, NodeResult
from .widgets import (
    DPI_INPUT,
    LENGTH_STEP,
    InputTypes,
    declare_boolean,
    declare_choice,
    declare_numbers,
    declare_socket,
)


class TilePattern(ImageNode):
    DESCRIPTION = "Lays a tile out as a repeat, and measures its seams and banding."
    SEARCH_ALIASES = ("repeat", "half-drop", "seamless check", "wallpaper")
    HAS_INTERMEDIATE_OUTPUT = True
    RETURN_TYPES = ("IMAGE", "IMAGE", "FLOAT", "FLOAT")
    RETURN_NAMES = ("pattern", "unit", "seam", "banding")
    OUTPUT_TOOLTIPS = (
        "The tiled pattern.",
        "The smallest rectangle that reproduces the pattern in a straight repeat.",
        "The score of the more visible seam. Up to about 1 is invisible.",
        "How visibly uneven brightness repeats, as stripes or a grid. Up to about 1 is invisible.",
    )

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", "One tile."),
                "repeat": declare_choice(LAYOUTS, LAYOUT_HELP),
                **declare_numbers(TILE_SETTINGS, "columns", "rows"),
            },
            "optional": {
                **declare_numbers(TILE_SETTINGS, "width", "height", step=LENGTH_STEP),
                "units": declare_choice(UNITS, UNITS_HELP),
                "dpi": DPI_INPUT,
                "normal_map": declare_boolean(NORMAL_MAP_HELP),
            },
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        pattern, unit, seam = tile_pattern(image, **settings)
        banding = measure_banding(image, repeat=settings.get("repeat", "straight"))
        return NodeResult((pattern, unit, seam, banding), describe_tiling(seam, banding))
