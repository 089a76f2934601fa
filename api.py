"""The public names, which the package imports on first use."""

from .core.base.errors import InputError, StyleLoomError, WeightsError
from .core.files.image_reader import read_image
from .core.files.image_writer import write_image
from .core.inks.colorway import Colorway, colorway
from .core.inks.ink_sets import select_shared_inks
from .core.inks.reduce import Reduction, reduce_colors
from .core.looks.files import load_look, save_look
from .core.looks.fit import fit_look
from .core.looks.look import Look, apply_look
from .core.looks.restore import restore_colors
from .core.materials.equalize import equalize_lighting
from .core.materials.maps import Material, material_maps
from .core.materials.save import save_material
from .core.materials.sprites import join_sprites, split_sprites
from .core.models.model import StyleModel, load_model
from .core.motifs.cut_out import cut_out
from .core.motifs.toss import toss
from .core.pattern.padding import Padding, repeat_crop, repeat_pad
from .core.pattern.resize import resize_repeat
from .core.pattern.seamless import make_seamless
from .core.pattern.symmetry.wallpaper import keep_symmetry, wallpaper_symmetry
from .core.pattern.tile import Tiling, measure_banding, tile_pattern
from .core.printing.save import Saved, save_for_print
from .core.printing.spec_sheet import spec_sheet
from .core.stylize.painterly import stylize
from .core.stylize.pattern_mask import pattern_mask
from .core.stylize.photo import stylize_photo
from .core.stylize.regions import Region, style_region
from .nodes import NODE_CLASS_MAPPINGS, NODE_DISPLAY_NAME_MAPPINGS

WEB_DIRECTORY = "web"  # Help pages and front-end extensions.

__all__ = [
    "NODE_CLASS_MAPPINGS",
    "NODE_DISPLAY_NAME_MAPPINGS",
    "WEB_DIRECTORY",
    "Colorway",
    "InputError",
    "Look",
    "Material",
    "Padding",
    "Reduction",
    "Region",
    "Saved",
    "StyleLoomError",
    "StyleModel",
    "Tiling",
    "WeightsError",
    "apply_look",
    "colorway",
    "cut_out",
    "equalize_lighting",
    "fit_look",
    "join_sprites",
    "keep_symmetry",
    "load_look",
    "load_model",
    "make_seamless",
    "material_maps",
    "measure_banding",
    "pattern_mask",
    "read_image",
    "reduce_colors",
    "repeat_crop",
    "repeat_pad",
    "resize_repeat",
    "restore_colors",
    "save_for_print",
    "save_look",
    "save_material",
    "select_shared_inks",
    "spec_sheet",
    "split_sprites",
    "style_region",
    "stylize",
    "stylize_photo",
    "tile_pattern",
    "toss",
    "wallpaper_symmetry",
    "write_image",
]
