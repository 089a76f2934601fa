"""Every feature, as a Python call, a node and a command."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import styleloom as sl

MAP_NAMES = ("height", "normal", "roughness", "occlusion")


class Feature(NamedTuple):
    name: str
    function: Callable[..., object] | None  # Takes the inputs by position, and the settings.
    node: str | None  # The node's id, without "StyleLoom".
    command: str | None
    inputs: str  # Pairs of the node's input name and a key of `create_inputs`, as name:key.
    settings: Mapping[str, Any] = {}  # Named alike in all three interfaces.
    output: str = "out.png"  # The command's -o.

    @property
    def input_keys(self) -> dict[str, str]:
        return dict(pair.split(":") for pair in self.inputs.split())


def create_features(output_directory: Path) -> list[Feature]:
    """The functions that save files write to `output_directory`."""

    def bind_directory(save: Callable[..., object]) -> Callable[..., object]:
        return lambda image, **settings: save(image, output_directory, **settings)

    def stylize_region(content: Any, style: Any, model: Any, regions: Any) -> object:
        return sl.stylize(content, style, model, regions=regions)

    def save_look(look: sl.Look) -> None:
        sl.save_look(look, Path(tempfile.mkdtemp(dir=output_directory), "look.cube"))

    def save_material(color: Any, *maps: Any) -> object:
        return sl.save_material(color, output_directory, **dict(zip(MAP_NAMES, maps, strict=True)))

    painterly = sl.stylize, "LiteStylize", "stylize", "content:photo style:style model:lite"
    seamless = sl.make_seamless, "MakeSeamless", "seamless"
    printing = bind_directory(sl.save_for_print), "SaveForPrint", "print"
    maps = " ".join(f"{name}:{name}_map" for name in MAP_NAMES)
    return [
        Feature("Start-up: --version", None, None, "--version", ""),
        Feature("LiteStyleFusion, draft", *painterly, {"quality": "draft"}),
        Feature("LiteStyleFusion, standard", *painterly),
        Feature(
            "With a Style Region",
            stylize_region,
            *painterly[1:3],
            f"{painterly[3]} regions:regions",
        ),
        Feature(
            "CTA", sl.stylize_photo, "CTAStylize", "photo", "content:photo style:style model:cta"
        ),
        Feature("CTA, 4 files", None, None, "photo", "content:photos style:style", output="out"),
        Feature("Contact sheet", None, None, "sheet", "content:photo styles:styles"),
        Feature("Contact sheet, CTA", None, None, "sheet-photo", "content:photo styles:styles"),
        Feature("Load Style Model", sl.load_model, "LoadModel", None, "model_name:model_name"),
        Feature("Canny Pattern Mask", sl.pattern_mask, "PatternMask", "mask", "image:photo"),
        Feature(
            "Fit a look",
            lambda *images: sl.fit_look(*images).luts,
            None,
            "save-look",
            "content:photo graded:graded",
            output="out.cube",
        ),
        Feature("Save Look", save_look, "SaveLook", None, "look:look"),
        Feature("Load Look", sl.load_look, "LoadLook", None, "file:look_path"),
        Feature("Apply Look", sl.apply_look, "ApplyLook", "apply-look", "image:photo look:look"),
        Feature(
            "Restore Colors",
            sl.restore_colors,
            "RestoreColors",
            "restore-colors",
            "image:graded source:source",
        ),
        Feature("Cut Out", sl.cut_out, "CutOut", "cut-out", "image:sheet", output="out"),
        Feature(
            "Toss",
            lambda motifs, side, _: sl.toss(motifs, width=side, height=side),
            "Toss",
            "toss",
            "motifs:motifs width:width height:height",
        ),
        Feature("Make Seamless", *seamless, "image:photo"),
        Feature("Make Seamless, periodic", *seamless, "image:periodic"),
        Feature(
            "Wallpaper Symmetry",
            sl.wallpaper_symmetry,
            "Symmetry",
            "symmetry",
            "image:art",
            {"group": "p4m"},
        ),
        Feature(
            "Keep Symmetry",
            sl.keep_symmetry,
            "KeepSymmetry",
            "keep-symmetry",
            "image:art",
            {"group": "p4m"},
        ),
        Feature(
            "Tile Pattern, 2x2",
            sl.tile_pattern,
            "TilePattern",
            "tile",
            "image:art",
            {"columns": 2, "rows": 2},
        ),
        Feature(
            "Resize Repeat, to 30 cm",
            sl.resize_repeat,
            "ResizeRepeat",
            "resize",
            "image:art",
            {"width": 30},
        ),
        Feature("Repeat Pad", sl.repeat_pad, "RepeatPad", "pad", "image:art"),
        Feature(
            "Repeat Crop", sl.repeat_crop, "RepeatCrop", "crop", "image:padded padding:padding"
        ),
        Feature(
            "Equalize Lighting", sl.equalize_lighting, "EqualizeLighting", "equalize", "image:photo"
        ),
        Feature(
            "Material Maps",
            sl.material_maps,
            "MaterialMaps",
            "material",
            "image:photo",
            output="out",
        ),
        Feature("Save Material", save_material, "SaveMaterial", None, f"color:photo {maps}"),
        Feature(
            "Split Sprites",
            sl.split_sprites,
            "SplitSprites",
            "split-sprites",
            "image:art",
            output="out",
        ),
        Feature("Join Sprites", sl.join_sprites, "JoinSprites", "join-sprites", "images:cells"),
        Feature("Reduce Colors", sl.reduce_colors, "ReduceColors", "reduce", "image:art"),
        Feature("Colorway, tonal", sl.colorway, "Colorway", "colorway", "image:art"),
        Feature("Colorway, flat", sl.colorway, "Colorway", "colorway", "image:flat"),
        Feature("Load for Print, JPEG", sl.read_image, "LoadForPrint", None, "image:photo_path"),
        Feature("Save for Print, PNG", *printing, "images:art", output="out"),
        Feature(
            "Save for Print, screens", *printing, "images:flat", {"format": "screens-psd"}, "out"
        ),
        Feature(
            "Spec Sheet",
            bind_directory(sl.spec_sheet),
            "SpecSheet",
            "spec-sheet",
            "image:flat",
            output="out",
        ),
    ]
