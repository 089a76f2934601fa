"""The nodes without a host. Saved workflows depend on input names and order."""

import pytest
import torch
from images import make_disk, make_noise

from styleloom import (
    NODE_CLASS_MAPPINGS,
    InputError,
    WeightsError,
    apply_look,
    load_model,
    stylize,
    stylize_photo,
)

PUBLIC_SIGNATURES = {
    "StyleLoomLoadModel": ("model_name", "STYLELOOM_MODEL"),
    "StyleLoomPatternMask": ("image method coverage low high width feather repeat model", "MASK"),
    "StyleLoomLiteStylize": (
        "content style model strength stroke_scale outline_strength keep_color repeat seed "
        "invert_mask pattern_mask mask regions video keep_brightness style_batch quality",
        "IMAGE",
    ),
    "StyleLoomCTAStylize": (
        "content style model strength keep_brightness threshold repeat invert_mask mask "
        "regions auto_threshold video style_batch",
        "IMAGE STYLELOOM_LOOK",
    ),
    "StyleLoomTilePattern": (
        "image repeat columns rows width height units dpi normal_map",
        "IMAGE IMAGE FLOAT FLOAT",
    ),
    "StyleLoomStyleRegion": ("style weight mask style_mask regions snap", "STYLELOOM_REGIONS"),
    "StyleLoomApplyLook": ("image look strength", "IMAGE"),
    "StyleLoomSaveLook": ("look filename_prefix", ""),
    "StyleLoomLoadLook": ("file", "STYLELOOM_LOOK"),
    "StyleLoomRestoreColors": ("image source strength mask repeat", "IMAGE"),
    "StyleLoomSampleImage": ("name frames", "IMAGE"),
    "StyleLoomMakeSeamless": ("image repeat band period batch", "IMAGE"),
    "StyleLoomSymmetry": ("image group size zoom angle shift_x shift_y", "IMAGE"),
    "StyleLoomKeepSymmetry": ("image group", "IMAGE"),
    "StyleLoomRepeatPad": ("image repeat margin", "IMAGE STYLELOOM_PADDING"),
    "StyleLoomRepeatCrop": ("image padding", "IMAGE"),
    "StyleLoomResizeRepeat": ("image repeat width height units dpi fit filter", "IMAGE INT"),
    "StyleLoomEqualizeLighting": ("image radius strength repeat", "IMAGE"),
    "StyleLoomMaterialMaps": (
        "image repeat depth feature_size detail roughness occlusion normal_format invert_height "
        "height_map",
        "IMAGE IMAGE IMAGE IMAGE IMAGE",
    ),
    "StyleLoomSaveMaterial": ("color filename_prefix repeat height normal roughness occlusion", ""),
    "StyleLoomSplitSprites": ("image columns rows", "IMAGE INT"),
    "StyleLoomJoinSprites": ("images columns", "IMAGE"),
    "StyleLoomReduceColors": (
        "image colors inks speck_mm dpi dither repeat",
        "IMAGE IMAGE MASK STRING",
    ),
    "StyleLoomColorway": ("image palette match rotate picture inks", "IMAGE IMAGE STRING"),
    "StyleLoomSaveForPrint": (
        "images filename_prefix dpi format embed_workflow inks ground print_order trap_mm "
        "min_line_mm marks repeat",
        "",
    ),
    "StyleLoomSpecSheet": (
        "image filename_prefix dpi repeat title inks ground print_order paper palette_1 palette_2 "
        "palette_3 palette_4 colorways",
        "",
    ),
    "StyleLoomRepeatLayout": ("repeat", "COMBO"),
    "StyleLoomSymmetryGroup": ("group", "COMBO COMBO"),
    "StyleLoomCutOut": ("image mask tolerance gap min_size fill_holes invert_mask", "IMAGE"),
    "StyleLoomToss": (
        "motifs width height repeat density seed min_size max_size direction max_turn spacing "
        "ground filler_size",
        "IMAGE",
    ),
    "StyleLoomLoadForPrint": ("image", "IMAGE MASK FLOAT"),
}


def get_declared_inputs(node_id):
    declared = NODE_CLASS_MAPPINGS[node_id].INPUT_TYPES()
    return declared["required"] | declared.get("optional", {})


def run_node(node_id, **inputs):
    """Run a node as the host does, with defaults for the widgets missing from `inputs`."""
    for name, (input_type, options) in get_declared_inputs(node_id).items():
        if isinstance(input_type, list) or "default" in options:
            inputs.setdefault(name, options.get("default", input_type[0]))
    node = NODE_CLASS_MAPPINGS[node_id]()
    with torch.inference_mode():
        return getattr(node, node.FUNCTION)(**inputs)


@pytest.mark.parametrize("node_id", NODE_CLASS_MAPPINGS)
def test_node_has_released_signature_and_tooltips(node_id):
    node, inputs = NODE_CLASS_MAPPINGS[node_id], get_declared_inputs(node_id)
    assert (" ".join(inputs), " ".join(node.RETURN_TYPES)) == PUBLIC_SIGNATURES[node_id]
    assert all(options["tooltip"] for _, options in inputs.values())
    assert len(node.OUTPUT_TOOLTIPS) == len(node.RETURN_TYPES)


def test_lite_nodes_with_defaults_match_api(content_image, style_image):
    (model,) = run_node("StyleLoomLoadModel")
    (mask,) = run_node("StyleLoomPatternMask", image=content_image)
    (image,) = run_node(
        "StyleLoomLiteStylize",
        content=content_image,
        style=style_image,
        model=model,
        pattern_mask=mask,
    )
    pattern, unit, *_ = run_node("StyleLoomTilePattern", image=image)
    assert torch.equal(unit, stylize(content_image, style_image, load_model(), pattern_mask=mask))
    assert torch.equal(pattern, unit.repeat(1, 3, 3, 1))


def test_cta_node_matches_api(content_image, style_image, photo_model):
    (model,) = run_node("StyleLoomLoadModel", model_name="cta.safetensors")
    image, look = run_node(
        "StyleLoomCTAStylize", content=content_image, style=style_image, model=model
    )
    assert torch.equal(image, stylize_photo(content_image, style_image, photo_model))
    look_error = (apply_look(content_image, look) - image).abs().mean()
    assert look_error < (content_image - image).abs().mean() / 3


def test_load_model_rejects_unlisted_file():
    with pytest.raises(WeightsError, match=r"model_name .* litestylefusion\.safetensors"):
        run_node("StyleLoomLoadModel", model_name="../README.md")


@pytest.mark.slow
def test_pattern_nodes_chain_with_defaults():
    (image,) = run_node("StyleLoomSampleImage")
    for node_id in ("MakeSeamless", "Symmetry", "KeepSymmetry"):
        (image,) = run_node(f"StyleLoom{node_id}", image=image)
    padded, padding = run_node("StyleLoomRepeatPad", image=image)
    (image,) = run_node("StyleLoomRepeatCrop", image=padded, padding=padding)
    image, dpi = run_node("StyleLoomResizeRepeat", image=image, dpi=50)
    image, _, separations, inks = run_node("StyleLoomReduceColors", image=image, dpi=dpi)
    image, _, new_inks = run_node("StyleLoomColorway", image=image, inks=inks)
    assert image.shape[2] == round(32 / 2.54 * 50)
    assert len(separations) == len(image.flatten(0, 2).unique(dim=0)) == new_inks.count("#") == 8


def test_sample_image_rejects_unlisted_file():
    with pytest.raises(InputError, match=r"name .* content_castle\.jpg"):
        run_node("StyleLoomSampleImage", name="../docs/images/gallery.jpg")


PATTERN_NODES = [
    f"StyleLoom{name}"
    for name in "TilePattern MakeSeamless Symmetry KeepSymmetry RepeatPad ResizeRepeat "
    "EqualizeLighting ReduceColors Colorway".split()
]
COPYING_NODES = ("StyleLoomTilePattern", "StyleLoomMakeSeamless", "StyleLoomRepeatPad")


def get_first_output(node_id, image):
    settings = {"dpi": 4} if node_id == "StyleLoomResizeRepeat" else {}
    return run_node(node_id, image=image, **settings)[0]


@pytest.mark.parametrize("node_id", PATTERN_NODES)
@pytest.mark.parametrize("shape", [(1, 1, 1, 3), (2, 1, 9, 4), (1, 7, 2, 1), (2, 37, 53, 4)])
def test_pattern_node_accepts_any_layout_and_does_not_mutate_input(node_id, shape):
    image = (1.2 * make_noise(*shape) - 0.1).half().transpose(1, 2)
    # Nodes that copy pixels preserve HDR values; the others clamp them.
    low, high = (float(image.min()), float(image.max())) if node_id in COPYING_NODES else (0, 1)
    before, normalized = image.clone(), image.float().clamp(low, high).contiguous()
    result = get_first_output(node_id, image)
    assert torch.equal(image, before)
    assert torch.equal(result, get_first_output(node_id, normalized))
    assert (len(result), result.shape[3] == 4) == (shape[0], shape[3] == 4)
    assert min(0, low) <= result.min() <= result.max() <= max(1, high)


@pytest.mark.parametrize("node_id", PATTERN_NODES)
def test_pattern_node_ignores_color_of_transparent_pixels(node_id, content_image):
    alpha = (make_disk(192)[..., :1] < 0.5).roll(70, 2).float()
    results = [
        get_first_output(
            node_id, torch.cat([content_image[:, :, :192].where(alpha > 0, hidden_color), alpha], 3)
        )
        for hidden_color in (0, make_noise(1, 192, 192, 3))
    ]
    first, second = (result[..., :3] * result[..., 3:] for result in results)
    torch.testing.assert_close(first, second)


@pytest.mark.parametrize("node_id", PATTERN_NODES)
def test_pattern_node_rejects_nan(node_id):
    with pytest.raises(InputError, match=r"image .*NaN"):
        get_first_output(node_id, torch.full((1, 8, 8, 3), torch.nan))
