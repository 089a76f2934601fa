"""Regenerate the documentation's figures, the template thumbnails and the help pages."""

from draw_collection import draw_collection
from draw_direction import draw_art_direction
from draw_gallery import draw_gallery
from draw_help import draw_help_images
from draw_looks import draw_looks
from draw_materials import draw_materials
from draw_patterns import draw_patterns
from draw_screens import draw_screens
from draw_stylizers import draw_stylizers
from help_pages import write_help_pages

if __name__ == "__main__":
    draw_stylizers()
    draw_gallery()
    draw_patterns()
    draw_screens()
    draw_collection()
    draw_art_direction()
    draw_looks()
    draw_materials()
    draw_help_images()
    write_help_pages()
