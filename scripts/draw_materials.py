"""Draw the figure, template thumbnail and help images of the game-texture nodes."""

import torch
from draw_help import Examples
from figures import crop_square, draw_grid, load_sample, write_figure, write_thumbnail
from help_pages import HELP_DIRECTORY
from torch import Tensor

import styleloom

CELL_SIDE = 256


def draw_materials() -> None:
    photo = load_sample("texture_gravel")
    even = styleloom.resize_repeat(styleloom.equalize_lighting(photo), width=1024, units="px")
    color = styleloom.stylize(
        styleloom.make_seamless(even),
        load_sample("style_monet_cliff_walk"),
        styleloom.load_model(),
        repeat="straight",
        stroke_scale=0.5,
    )
    maps = {"color": color} | styleloom.material_maps(color)._asdict()
    maps = {name: image.expand(-1, -1, -1, 3) for name, image in maps.items()}
    preview = maps.pop("preview")
    # The top left quarter of each tile shows more detail at this size.
    details = {name: image[:, :512, :512] for name, image in maps.items()}
    figure = {"photo": photo[:, :256, :256], **details, "lit": preview[:, :512, :512]}
    write_figure("material", draw_grid(figure | {"lit, 2x2": preview}, 4, 180))
    write_thumbnail("game_material", crop_square(preview[:, 768:1280, 768:1280], 400))
    examples = _create_examples(photo) | {
        "MaterialMaps": {name: figure[name] for name in ("color", "height", "normal", "lit")},
        "SaveMaterial": {f"stone_00001_{x}.png": details[x] for x in ("color", "normal")},
    }
    for name, images in examples.items():
        grid = draw_grid(images, 2, CELL_SIDE)
        styleloom.write_image(grid, HELP_DIRECTORY / f"StyleLoom{name}.jpg")


def _create_examples(photo: Tensor) -> Examples:
    shaded = photo * torch.linspace(0.55, 1.25, photo.shape[2])[:, None]
    tiles = {"tiled before": shaded, "tiled after": styleloom.equalize_lighting(shaded)}
    motif = crop_square(load_sample("content_butterfly_motif"), CELL_SIDE)
    cells = torch.cat([motif.rot90(-turn, (1, 2)) for turn in range(4)])
    sheet = styleloom.join_sprites(cells, columns=2)
    return {
        "EqualizeLighting": {
            name: styleloom.tile_pattern(styleloom.make_seamless(tile), columns=2, rows=2).pattern
            for name, tile in tiles.items()
        },
        "SplitSprites": {"image": sheet, "cell 2 of 4": cells[1:2]},
        "JoinSprites": {"cell 2 of 4": cells[1:2], "image": sheet},
    }


if __name__ == "__main__":
    draw_materials()
