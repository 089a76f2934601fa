"""The inputs of features.py, in the form that each interface takes."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from features import MAP_NAMES
from timing import load_images
from torch import Tensor

import styleloom as sl
from styleloom.core.image.resample import resize_image
from styleloom.core.models.weights import SHIPPED_WEIGHTS

CPU = torch.device("cpu")
GRAIN = 0.01  # An enlarged image has no noise, and would compress better than a scan.


class Link(NamedTuple):
    """An output of a StyleLoom node, or of the host's. Its inputs are constants or links."""

    node_id: str
    inputs: dict[str, Any]
    output_index: int = 0


class Input(NamedTuple):
    load: Callable[[], Any]  # Returns the value for Python.
    node_value: object
    arguments: Sequence[object] = ()


def create_inputs(
    directory: Path, side: int, photo_path: Path, art_path: Path, sheet_path: Path
) -> dict[str, Input]:
    """Write files of `side` pixels to a subdirectory of `directory`, the host's input directory."""

    def write_input(name: str, image: Tensor) -> Input:
        path = directory / str(side) / name
        sl.write_image(image, path)
        link = Link("StyleLoomLoadForPrint", {"image": f"{side}/{name}"})
        return Input(lambda: sl.read_image(path), link, [path])

    def write_cells(name: str, images: Tensor) -> list[Path]:
        for index, image in enumerate(images.split(1)):
            write_input(f"{name}/{index}.png", image)
        return [directory / str(side) / name]

    def load_with_grain(path: Path, size: int = side) -> Tensor:
        (image,) = load_images([path], (size, size), CPU)
        noise = torch.randn(1, size, size, 1, generator=torch.Generator().manual_seed(0))
        return image.add_(noise, alpha=GRAIN)

    def derive_link(node: str, image: Input, output_index: int = 0) -> Link:
        return Link(f"StyleLoom{node}", {"image": image.node_value}, output_index)

    def create_map_input(name: str) -> Input:
        link = derive_link("MaterialMaps", photo, MAP_NAMES.index(name))
        return Input(lambda: getattr(load_material(), name), link)

    def create_model_input(kind: str) -> Input:
        link = Link("StyleLoomLoadModel", {"model_name": SHIPPED_WEIGHTS[kind].name})
        return Input(lambda: sl.load_model(kind), link)

    photo = write_input("photo.jpg", load_with_grain(photo_path))
    graded = write_input("graded.jpg", photo.load() ** torch.tensor([0.8, 1.1, 1.25]))
    art = write_input("art.jpg", load_with_grain(art_path))
    style = write_input("style.jpg", sl.read_image(art_path))
    periodic = load_with_grain(art_path, side * 3 // 10).repeat(1, 4, 4, 1)[:, :side, :side]
    small_sheet = write_input("small_sheet.jpg", sl.read_image(sheet_path))
    sheet = resize_image(small_sheet.load().movedim(3, 1), (side * 3 // 4, side)).movedim(1, 3)
    mask_image = (photo.load()[..., :1] > 0.5).float()
    mask = write_input("mask.png", mask_image)
    mask_link = Link("ImageToMask", {"image": mask.node_value, "channel": "red"})
    padded, padding = sl.repeat_pad(art.load())
    look_name = f"{side}/look.cube"
    sl.save_look(sl.fit_look(photo.load(), graded.load()), directory / look_name)
    load_material = cache(lambda: sl.material_maps(photo.load()))
    (photos := directory / f"{side}/photos").mkdir()
    for index in range(4):
        (photos / f"{index}.jpg").hardlink_to(directory / f"{side}/photo.jpg")
    return {
        "photo": photo,
        "photos": Input(list, None, [photos]),
        "photo_path": Input(lambda: photo.arguments[0], f"{side}/photo.jpg"),
        "graded": graded,
        "source": write_input("source.jpg", load_with_grain(photo_path, side // 4)),
        "art": art,
        "style": style,
        "styles": Input(list, None, ["--styles", *style.arguments]),
        "periodic": write_input("periodic.jpg", periodic),
        "flat": write_input("flat.png", sl.reduce_colors(art.load()).image),
        "sheet": write_input("sheet.jpg", sheet),
        "motifs": Input(
            lambda: sl.cut_out(small_sheet.load()),
            derive_link("CutOut", small_sheet),
            write_cells("motifs", sl.cut_out(small_sheet.load())),
        ),
        "cells": Input(
            lambda: sl.split_sprites(art.load()),
            derive_link("SplitSprites", art),
            write_cells("cells", sl.split_sprites(art.load())),
        ),
        "regions": Input(
            lambda: sl.style_region(small_sheet.load(), mask=mask.load()[..., 0]),
            Link("StyleLoomStyleRegion", {"style": small_sheet.node_value, "mask": mask_link}),
            ["--region", *small_sheet.arguments, *mask.arguments],
        ),
        "padded": write_input("padded.jpg", padded),
        "padding": Input(lambda: padding, derive_link("RepeatPad", art, 1), art.arguments),
        "look": Input(
            lambda: sl.load_look(directory / look_name),
            Link("StyleLoomLoadLook", {"file": look_name}),
            [directory / look_name],
        ),
        "look_path": Input(lambda: directory / look_name, look_name),
        "lite": create_model_input("litestylefusion"),
        "cta": create_model_input("cta"),
        "model_name": Input(lambda: "litestylefusion", "litestylefusion.safetensors"),
        **{name: Input(lambda: side, side, [f"--{name}", side]) for name in ("width", "height")},
        **{f"{name}_map": create_map_input(name) for name in MAP_NAMES},
    }
