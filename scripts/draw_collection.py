"""Draw the figure of docs/collection.md, its template's thumbnail and its nodes' help images."""

import json

import torch
from figures import ROOT, crop_square, draw_grid, load_sample, write_thumbnail
from help_pages import HELP_DIRECTORY
from PIL import Image
from torch import Tensor

import styleloom

REPEAT = "half-drop"
DARK_GROUND = torch.tensor([0.08, 0.12, 0.2])


def draw_collection() -> None:
    workflow = json.loads((ROOT / "workflows/collection.json").read_text())
    widgets = {node.get("title"): node["widgets_values"] for node in workflow["nodes"]}
    sheet = load_sample("motifs_floral")
    motifs = styleloom.cut_out(sheet)

    def toss_design(name: str) -> Tensor:
        start, count = widgets.get(f"{name}: select motifs", (0, len(motifs)))
        names = "width height repeat density seed _ min_size max_size direction max_turn spacing"
        keys = [*names.split(), "ground", "filler_size"]
        settings = dict(zip(keys, widgets[f"{name}: Toss"], strict=True))
        del settings["_"]  # The seed's control_after_generate.
        return styleloom.toss(motifs[start : start + count], **settings)

    designs = {name: toss_design(name) for name in ("Hero", "Sprigs", "Ditsy")}
    hero, inks = designs["Hero"], widgets["Hero: Reduce Colors"][1]
    images = {name: _fill_square(tile, hero.shape[1]) for name, tile in designs.items()}
    flat = styleloom.reduce_colors(hero, inks=inks, repeat=REPEAT).image
    for name, source in (("Midnight", flat), ("Clay", hero), ("Porcelain", hero)):
        palette = widgets[f"{name} colorway"][0]
        images[name] = styleloom.colorway(
            source, palette=palette, match="in-order", inks=inks
        ).image
    figure = (255 * draw_grid(images, 3, 290)[0]).round().byte().numpy()
    Image.fromarray(figure).save(ROOT / "docs/images/collection.jpg", quality=75)
    write_thumbnail("collection", crop_square(hero, 480))

    butterfly = crop_square(load_sample("content_butterfly_motif"), 200)
    examples = {
        "CutOut": {
            "image": sheet,
            "a motif, on navy": DARK_GROUND.lerp(motifs[1:2, ..., :3], motifs[1:2, ..., 3:]),
        },
        "Toss": {"all-over": hero, "two-way": images["Sprigs"]},
        "RepeatLayout": {
            repeat: _fill_square(butterfly, 600, repeat) for repeat in ("half-drop", "half-brick")
        },
        "SymmetryGroup": {
            group: styleloom.wallpaper_symmetry(butterfly, group=group) for group in ("p4", "p6")
        },
    }
    for name, example in examples.items():
        styleloom.write_image(draw_grid(example, 2, 280), HELP_DIRECTORY / f"StyleLoom{name}.jpg")


def _fill_square(tile: Tensor, side: int, repeat: str = REPEAT) -> Tensor:
    return styleloom.tile_pattern(tile, repeat=repeat, width=side, height=side, units="px").pattern


if __name__ == "__main__":
    draw_collection()
