"""The ComfyUI nodes. The mappings are literals, because Manager parses them statically."""

from . import host
from .choices import RepeatLayout, SymmetryGroup
from .colorway import Colorway
from .cta_stylize import CtaStylize
from .cut_out import CutOut
from .equalize_lighting import EqualizeLighting
from .lite_stylize import LiteStylize
from .load_for_print import LoadForPrint
from .load_model import LoadModel
from .looks import ApplyLook, LoadLook, SaveLook
from .make_seamless import MakeSeamless
from .material_maps import MaterialMaps
from .pattern_mask import PatternMask
from .previews import serve_preview
from .reduce_colors import ReduceColors
from .repeat_padding import RepeatCrop, RepeatPad
from .resize_repeat import ResizeRepeat
from .restore_colors import RestoreColors
from .sample_image import SampleImage
from .save_for_print import SaveForPrint
from .save_material import SaveMaterial
from .spec_sheet import SpecSheet
from .sprites import JoinSprites, SplitSprites
from .style_region import StyleRegion
from .symmetry import KeepSymmetry, WallpaperSymmetry
from .tile_pattern import TilePattern
from .toss import Toss

NODE_CLASS_MAPPINGS = {
    "StyleLoomLoadModel": LoadModel,
    "StyleLoomPatternMask": PatternMask,
    "StyleLoomLiteStylize": LiteStylize,
    "StyleLoomCTAStylize": CtaStylize,
    "StyleLoomStyleRegion": StyleRegion,
    "StyleLoomApplyLook": ApplyLook,
    "StyleLoomSaveLook": SaveLook,
    "StyleLoomLoadLook": LoadLook,
    "StyleLoomRestoreColors": RestoreColors,
    "StyleLoomTilePattern": TilePattern,
    "StyleLoomSampleImage": SampleImage,
    "StyleLoomMakeSeamless": MakeSeamless,
    "StyleLoomSymmetry": WallpaperSymmetry,
    "StyleLoomKeepSymmetry": KeepSymmetry,
    "StyleLoomRepeatPad": RepeatPad,
    "StyleLoomRepeatCrop": RepeatCrop,
    "StyleLoomResizeRepeat": ResizeRepeat,
    "StyleLoomEqualizeLighting": EqualizeLighting,
    "StyleLoomMaterialMaps": MaterialMaps,
    "StyleLoomSaveMaterial": SaveMaterial,
    "StyleLoomSplitSprites": SplitSprites,
    "StyleLoomJoinSprites": JoinSprites,
    "StyleLoomReduceColors": ReduceColors,
    "StyleLoomColorway": Colorway,
    "StyleLoomSaveForPrint": SaveForPrint,
    "StyleLoomLoadForPrint": LoadForPrint,
    "StyleLoomSpecSheet": SpecSheet,
    "StyleLoomRepeatLayout": RepeatLayout,
    "StyleLoomSymmetryGroup": SymmetryGroup,
    "StyleLoomCutOut": CutOut,
    "StyleLoomToss": Toss,
}

NODE_DISPLAY_NAME_MAPPINGS = {
    "StyleLoomLoadModel": "Load Style Model (StyleLoom)",
    "StyleLoomPatternMask": "Canny Pattern Mask",
    "StyleLoomLiteStylize": "LiteStyleFusion Stylize",
    "StyleLoomCTAStylize": "CTA Stylize",
    "StyleLoomStyleRegion": "Style Region",
    "StyleLoomApplyLook": "Apply Look",
    "StyleLoomSaveLook": "Save Look",
    "StyleLoomLoadLook": "Load Look",
    "StyleLoomRestoreColors": "Restore Colors",
    "StyleLoomTilePattern": "Tile Pattern",
    "StyleLoomSampleImage": "Sample Image",
    "StyleLoomMakeSeamless": "Make Seamless",
    "StyleLoomSymmetry": "Wallpaper Symmetry",
    "StyleLoomKeepSymmetry": "Keep Symmetry",
    "StyleLoomRepeatPad": "Repeat Pad",
    "StyleLoomRepeatCrop": "Repeat Crop",
    "StyleLoomResizeRepeat": "Resize Repeat",
    "StyleLoomEqualizeLighting": "Equalize Lighting",
    "StyleLoomMaterialMaps": "Material Maps",
    "StyleLoomSaveMaterial": "Save Material",
    "StyleLoomSplitSprites": "Split Sprites",
    "StyleLoomJoinSprites": "Join Sprites",
    "StyleLoomReduceColors": "Reduce Colors",
    "StyleLoomColorway": "Colorway",
    "StyleLoomSaveForPrint": "Save for Print",
    "StyleLoomLoadForPrint": "Load for Print",
    "StyleLoomSpecSheet": "Spec Sheet",
    "StyleLoomRepeatLayout": "Repeat Layout",
    "StyleLoomSymmetryGroup": "Symmetry Group",
    "StyleLoomCutOut": "Cut Out",
    "StyleLoomToss": "Toss",
}

host.add_route("/styleloom/preview", serve_preview)
