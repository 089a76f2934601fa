"""Draw the figures of tonal colorways, screens and the spec sheet."""

import tempfile

import pypdfium2
from figures import ROOT, draw_grid, load_sample
from PIL import Image, ImageOps

import styleloom

PALETTES = {
    "madder and sage": "Ecru #FBF3E4, Blush #F2B5A0, Madder #D9594C, Sage #6B8F71, Ink #22333B",
    "indigo": "Chalk #F4EDDD, Mist #A9BCC4, Woad #5F87A3, Indigo #2B4A6F, Night #15233B",
    "ochre": "Linen #F1E9D8, Straw #E0C078, Ochre #C08A3E, Olive #6E6B3C, Peat #352C22",
}
FIGURE_HEIGHT = 760


def draw_screens() -> None:
    painting = load_sample("style_van_gogh_starry_night")
    cells = {name: styleloom.colorway(painting, palette=x).image for name, x in PALETTES.items()}
    grid = draw_grid({"image": painting} | cells, 4, 280)
    _write_figure(Image.fromarray((grid[0] * 255).byte().numpy()), "docs/images/tonal_colorways")

    tile = styleloom.make_seamless(load_sample("style_morris_wandle")[:, :800], repeat="half-drop")
    tile = styleloom.resize_repeat(tile, repeat="half-drop", width=16)
    reduced = styleloom.reduce_colors(tile, colors=5, repeat="half-drop").image
    first, *others = (styleloom.colorway(reduced, palette=x) for x in PALETTES.values())
    inks, palettes = ", ".join(first.inks), [", ".join(other.inks) for other in others]
    with tempfile.TemporaryDirectory() as directory:
        films, _ = styleloom.save_for_print(
            first.image,
            directory,
            filename_prefix="Wandle",
            format="screens-png",
            inks=inks,
            ground="Ecru",
            trap_mm=0.2,
            marks=True,
            repeat="half-drop",
        )
        (pdf,), _ = styleloom.spec_sheet(
            first.image,
            directory,
            title="Wandle",
            inks=inks,
            ground="Ecru",
            palettes=palettes,
            repeat="half-drop",
        )
        pages = (
            Image.open(films[1]).convert("RGB"),
            pypdfium2.PdfDocument(pdf.read_bytes())[0].render(3).to_pil(),
        )
    film, sheet = (ImageOps.contain(page, (2 * FIGURE_HEIGHT, FIGURE_HEIGHT)) for page in pages)
    figure = Image.new("RGB", (film.width + sheet.width, FIGURE_HEIGHT))
    figure.paste(film)
    figure.paste(sheet, (film.width, 0))
    _write_figure(figure, "docs/images/screens")
    _write_figure(sheet, "web/docs/StyleLoomSpecSheet")


def _write_figure(image: Image.Image, stem: str) -> None:
    image.save(ROOT / f"{stem}.jpg", quality=72, optimize=True)


if __name__ == "__main__":
    draw_screens()
