from typing import Any

from torch import Tensor

from ..core.pattern.symmetry.groups import GROUP_HELP, GROUPS
from ..core.pattern.symmetry.wallpaper import SYMMETRY_SETTINGS, keep_symmetry, wallpaper_symmetry
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice, declare_numbers, declare_socket


class WallpaperSymmetry(ImageNode):
    DESCRIPTION = "Builds any of the 17 wallpaper groups from a motif."
    SEARCH_ALIASES = ("kaleidoscope", "mirror pattern", "tessellation", "plane group")
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("unit",)
    OUTPUT_TOOLTIPS = ("A rectangular unit for a straight repeat.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket(
                    "IMAGE", "A motif on a plain or transparent background, or any image."
                ),
                "group": declare_choice(GROUPS, GROUP_HELP),
            },
            "optional": declare_numbers(
                SYMMETRY_SETTINGS, "size", "zoom", "angle", "shift_x", "shift_y"
            ),
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        return NodeResult(
            (wallpaper_symmetry(image, progress=host.create_progress_bar(), **settings),)
        )


class KeepSymmetry(ImageNode):
    DESCRIPTION = "Restores the wallpaper group of a stylized or upscaled unit, at the same size."
    SEARCH_ALIASES = ("symmetrize", "restore symmetry", "wallpaper group")
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("unit",)
    OUTPUT_TOOLTIPS = ("The unit, with identical copies of the motif.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket(
                    "IMAGE", "A unit from Wallpaper Symmetry, after processing."
                ),
                "group": declare_choice(GROUPS, "The group that the unit was built with."),
            }
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        return NodeResult((keep_symmetry(image, progress=host.create_progress_bar(), **settings),))
