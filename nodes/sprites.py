from torch import Tensor

from ..core.materials.sprites import SPRITE_HELP, SPRITE_SETTINGS, join_sprites, split_sprites
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_numbers, declare_socket


class SplitSprites(ImageNode):
    DESCRIPTION = "Splits a sprite sheet into a batch of cells, with their alpha."
    SEARCH_ALIASES = ("sprite sheet", "atlas", "grid to batch", "flipbook")
    RETURN_TYPES = ("IMAGE", "INT")
    RETURN_NAMES = ("images", "columns")
    OUTPUT_TOOLTIPS = ("The cells, row by row.", "For Join Sprites.")

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", SPRITE_HELP["image"]),
                **declare_numbers(SPRITE_SETTINGS, "columns", "rows"),
            }
        }

    def compute_outputs(self, image: Tensor, columns: int, rows: int) -> NodeResult:
        return NodeResult((split_sprites(image, columns=columns, rows=rows), columns))


class JoinSprites(ImageNode):
    DESCRIPTION = "Joins a batch of cells into one sprite sheet, with their alpha."
    SEARCH_ALIASES = ("sprite sheet", "atlas", "batch to grid", "flipbook")
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("image",)
    OUTPUT_TOOLTIPS = ("The sheet. Unused cells are transparent, or black without alpha.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "images": declare_socket("IMAGE", SPRITE_HELP["images"]),
                **declare_numbers(SPRITE_SETTINGS, "columns"),
            }
        }

    def compute_outputs(self, images: Tensor, columns: int) -> NodeResult:
        return NodeResult((join_sprites(images, columns=columns),))
