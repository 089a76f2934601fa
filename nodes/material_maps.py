from typing import Any

from torch import Tensor

from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.materials.maps import MATERIAL_HELP, MATERIAL_SETTINGS, Material, material_maps
from ..core.materials.normals import NORMAL_FORMATS
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_boolean, declare_choice, declare_numbers, declare_socket


class MaterialMaps(ImageNode):
    DESCRIPTION = "Estimates a tile's height, normal, roughness and occlusion maps, and lights it."
    SEARCH_ALIASES = ("pbr", "normal map", "bump", "ambient occlusion", "game texture")
    RETURN_TYPES = ("IMAGE",) * len(Material._fields)
    RETURN_NAMES = Material._fields
    OUTPUT_TOOLTIPS = (
        "White is high.",
        "Unit normals in tangent space.",
        "White is matte, and black is polished.",
        "Ambient occlusion. White is unoccluded.",
        "The material lit from the upper left, and tiled 2x2.",
    )

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", MATERIAL_HELP["image"]),
                "repeat": declare_choice(LAYOUTS, LAYOUT_HELP),
            },
            "optional": {
                **declare_numbers(
                    MATERIAL_SETTINGS, "depth", "feature_size", "detail", "roughness", "occlusion"
                ),
                "normal_format": declare_choice(NORMAL_FORMATS, MATERIAL_HELP["normal_format"]),
                "invert_height": declare_boolean(MATERIAL_HELP["invert_height"]),
                "height_map": declare_socket("IMAGE", MATERIAL_HELP["height_map"]),
            },
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        material = material_maps(image, progress=host.create_progress_bar(), **settings)
        # The host's nodes do not accept one channel.
        return NodeResult(tuple(x.expand(-1, -1, -1, max(3, x.shape[3])) for x in material))
