"""The table of commands. It names modules as strings, so that only the selected one is imported."""

from typing import NamedTuple


class Command(NamedTuple):
    module_name: str
    function_suffix: str  # The module defines declare_<suffix>(parser) and run_<suffix>(options).
    summary: str


COMMANDS = {
    "stylize": Command("stylize", "stylize", "stylize an image as a painting"),
    "photo": Command("stylize", "photo", "transfer lighting and color to a photo"),
    "sheet": Command("sheet", "sheet", "draw a contact sheet with stylize"),
    "sheet-photo": Command("sheet", "photo_sheet", "draw a contact sheet with photo"),
    "save-look": Command("looks", "save_look", "save a grade as a .cube LUT"),
    "apply-look": Command("looks", "apply_look", "apply a .cube LUT"),
    "restore-colors": Command("looks", "restore_colors", "remove color drift after diffusion"),
    "mask": Command("stylize", "mask", "detect an image's outlines"),
    "cut-out": Command("motifs", "cut_out", "lift each motif from a sheet"),
    "toss": Command("motifs", "toss", "scatter motifs in a seamless tile"),
    "seamless": Command("patterns", "seamless", "make a seamless tile"),
    "symmetry": Command("patterns", "symmetry", "build a wallpaper group"),
    "keep-symmetry": Command("patterns", "keep_symmetry", "restore a unit's wallpaper group"),
    "tile": Command("patterns", "tile", "lay a tile out as a repeat"),
    "resize": Command("patterns", "resize", "resize a tile to a physical size"),
    "pad": Command("patterns", "pad", "pad a tile for another program"),
    "crop": Command("patterns", "crop", "remove the pad command's margin"),
    "equalize": Command("materials", "equalize", "even out a photo's lighting"),
    "material": Command("materials", "material", "write a tile's material maps"),
    "split-sprites": Command("materials", "split_sprites", "split a sprite sheet into cells"),
    "join-sprites": Command("materials", "join_sprites", "join cells into a sprite sheet"),
    "reduce": Command("printing", "reduce", "reduce an image to a few inks"),
    "colorway": Command("printing", "colorway", "recolor a design's inks"),
    "print": Command("printing", "print", "write files for a printer"),
    "spec-sheet": Command("spec_sheet", "spec_sheet", "describe a repeat in a PDF"),
    "fine-tune": Command("fine_tune", "fine_tune", "fine-tune stylize on your own styles"),
    "train": Command("train", "lite", "train weights for stylize"),
    "train-photo": Command("train", "cta", "train weights for photo"),
    "train-outlines": Command("train", "outlines", "train learned outlines"),
    "convert": Command("convert", "convert", "convert a checkpoint to weights"),
    "evaluate": Command("evaluate", "evaluate", "score weights on your own images"),
    "ablate": Command("evaluate", "ablate", "run the ablation studies"),
}
