"""Node behavior that depends on the graph, the host's directories or its flags."""

import re
from datetime import date
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest
import torch
from comfy_host import make_node, make_saver
from images import compute_mae, load_sample, make_noise
from PIL import Image

import styleloom
from styleloom import read_image, write_image

pytestmark = pytest.mark.slow

CTA_SETTINGS = {"strength": 1, "keep_brightness": 0, "threshold": 0.8}
LITE_SETTINGS = {
    "strength": 1,
    "stroke_scale": 4,
    "outline_strength": 0.5,
    "keep_color": 0,
    "seed": 0,
}


def create_stylize_prompt(host, stylizer="CTA", model="cta", loader="LoadImage", **inputs):
    for name, source in (("content", "content_lake"), ("style", "style_klimt_the_kiss")):
        write_image(load_sample(source, (48, 80)), host.base_directory / f"input/{name}.png")
    settings = (CTA_SETTINGS if stylizer == "CTA" else LITE_SETTINGS) | {
        "repeat": "none",
        "invert_mask": False,
    }
    links = {name: [name, 0] for name in ("content", "style", "model")}
    return {
        "content": make_node(loader, image="content.png"),
        "style": make_node(loader, image="style.png"),
        "model": make_node("StyleLoomLoadModel", model_name=f"{model}.safetensors"),
        "stylize": make_node(f"StyleLoom{stylizer}Stylize", **links | settings | inputs),
        "save": make_saver("stylize"),
    }


def run_and_read_output(host, prompt):
    return host.read_output(host.run_prompt(prompt)["save"])


@pytest.mark.parametrize("stylizer", ["CTA", "Lite"])
def test_either_shipped_file_works_on_either_stylizer(host, stylizer):
    first, second = (
        run_and_read_output(host, create_stylize_prompt(host, stylizer, model))
        for model in ("cta", "litestylefusion")
    )
    assert torch.equal(first, second)
    assert compute_mae(first, read_image(host.base_directory / "input/content.png")) > 0.02


@pytest.mark.parametrize(
    ("mode", "name"), [("RGB", "opaque.jpg"), ("RGBA", "opaque.png"), ("P", "palette.png")]
)
def test_all_zero_loader_mask_is_ignored_on_every_mask_input(host, mode, name):
    Image.new("RGB", (80, 48), "teal").convert(mode).save(host.base_directory / "input" / name)
    prompt = create_stylize_prompt(host, "Lite", regions=["region", 0])
    prompt["region"] = make_node("StyleLoomStyleRegion", style=["content", 0], weight=0.5)
    expected = run_and_read_output(host, prompt)
    prompt |= {
        "load": make_node("LoadImage", image=name),
        "print": make_node("StyleLoomLoadForPrint", image=name),
        "alpha": make_node("LoadImageMask", image=name, channel="alpha"),
        "grow": make_node("GrowMask", mask=["load", 1], expand=2, tapered_corners=True),
    }
    prompt["stylize"]["inputs"] |= {"mask": ["load", 1], "pattern_mask": ["print", 1]}
    prompt["region"]["inputs"] |= {"mask": ["alpha", 0], "style_mask": ["grow", 0]}
    assert torch.equal(run_and_read_output(host, prompt), expected)


@pytest.mark.parametrize("side", [64, 100])
def test_all_zero_solid_mask_returns_content_with_notice(host, side):
    prompt = create_stylize_prompt(host, mask=["mask", 0])
    outputs = host.run_prompt(
        prompt | {"mask": make_node("SolidMask", value=0, width=side, height=side)}
    )
    content = read_image(host.base_directory / "input/content.png")
    assert compute_mae(host.read_output(outputs["save"]), content) < 1 / 255
    assert "mask" in outputs["stylize"]["notice"][0]


def test_fractional_dpi_from_load_for_print_drives_every_dpi_input(host):
    Image.new("RGB", (75, 75), "teal").save(
        host.base_directory / "input/coarse.tif", dpi=(37.5, 37.5)
    )
    settings = {"dpi": ["load", 2], "repeat": "straight"}
    outputs = host.run_prompt(
        {
            "load": make_node("StyleLoomLoadForPrint", image="coarse.tif"),
            "reduce": make_node("StyleLoomReduceColors", image=["load", 0], colors=2, **settings),
            "tile": make_node(
                "StyleLoomTilePattern", image=["reduce", 0], columns=2, rows=1, **settings
            ),
            "save": make_saver("tile", dpi=["load", 2]),
            "resize": make_node("StyleLoomResizeRepeat", image=["load", 0], width=5.08, **settings),
            "save resized": make_saver("resize", dpi=["resize", 1]),
        }
    )
    assert "4.00 x 2.00 in" in outputs["save"]["text"][0]
    assert "2.00 x 2.00 in" in outputs["save resized"]["text"][0]


def test_load_for_print_reloads_modified_file(host):
    prompt = {
        "load": make_node("StyleLoomLoadForPrint", image="sub/a.png"),
        "save": make_saver("load"),
    }
    for value in (0.0, 1.0):
        write_image(torch.full((1, 4, 4, 3), value), host.base_directory / "input/sub/a.png")
        assert run_and_read_output(host, prompt).mean() == value


def test_load_for_print_and_its_preview_reject_paths_outside_the_input_directory(host):
    write_image(make_noise(1, 4, 4, 3), outside := host.base_directory / "outside.png")
    (host.base_directory / "input/link.png").symlink_to(outside)
    for name in ("../outside.png", "../outside.png [output]", str(outside), "link.png", "none.png"):
        prompt = {
            "load": make_node("StyleLoomLoadForPrint", image=name),
            "save": make_saver("load"),
        }
        preview = "/styleloom/preview?" + urlencode({"image": name})
        for request in (("/prompt", {"prompt": prompt}), (preview,)):
            with pytest.raises(HTTPError) as raised:
                host.request_json(*request)
            with raised.value as response:
                assert b"not a file inside ComfyUI's" in response.read()


def test_filename_tokens_expand_inside_the_output_directory(host):
    prefix = "%date:yyyy%/%EmptyImage.color%_%width%x%height%_%batch_num%"
    prompt = {
        "image": make_node("EmptyImage", width=6, height=4, batch_size=2, color=7),
        "save": make_saver("image", filename_prefix=prefix),
    }
    directory = host.base_directory / f"output/{date.today().year}"
    expected = [directory / f"7_6x4_{index}_00001.png" for index in range(2)]
    assert host.get_output_paths(host.run_prompt(prompt)["save"]) == expected
    assert sorted(directory.iterdir()) == expected
    prompt["save"]["inputs"]["filename_prefix"] = "%date:../%name"
    error = host.run_failing_prompt(prompt)
    assert re.search("filename_prefix .*output", error["exception_message"])


def test_batch_above_free_memory_is_rejected_after_the_host_releases_its_cache(host):
    size = {"width": 20_000, "units": "px", "repeat": "straight"}
    prompt = {
        "image": make_node("EmptyImage", width=2, height=2, batch_size=4096, color=0),
        "resize": make_node("StyleLoomResizeRepeat", image=["image", 0], **size),
        "save": make_saver("resize"),
    }
    error = host.run_failing_prompt(prompt)
    assert "memory" in error["exception_message"]


@pytest.mark.parametrize("node_id", ["reduce", "save"])
def test_one_large_image_reports_progress_and_can_be_canceled(host, node_id):
    size = {"width": 4096, "height": 4096, "upscale_method": "bilinear", "crop": "disabled"}
    prompt = {
        "sample": make_node("StyleLoomSampleImage", name="style_morris_wandle.jpg"),
        "large": make_node("ImageScale", image=["sample", 0], **size),
        "reduce": make_node("StyleLoomReduceColors", image=["large", 0], colors=8),
        "save": make_saver(
            "reduce" if node_id == "reduce" else "large", filename_prefix="canceled/a"
        ),
    }
    assert host.cancel_on_progress(prompt, node_id) == ("execution_interrupted", node_id)
    assert list(host.base_directory.glob("output/canceled/*")) == []


def test_disable_metadata_flag_overrides_embed_workflow(flagged_host):
    prompt = {
        "sample": make_node("StyleLoomSampleImage", name="content_lake.jpg"),
        "save": make_saver("sample", format="jpeg", embed_workflow=True),
    }
    (path,) = flagged_host.get_output_paths(flagged_host.run_prompt(prompt)["save"])
    assert b"content_lake" not in path.read_bytes()


def test_16_bit_save_warns_under_fp16_intermediates_flag(flagged_host):
    outputs = flagged_host.run_prompt(create_stylize_prompt(flagged_host))
    assert "images is float16" in outputs["save"]["notice"][0]


def test_print_workflow_runs_in_float32_under_precision_flags(flagged_host, model):
    prompt = create_stylize_prompt(flagged_host, "Lite", loader="StyleLoomLoadForPrint")
    images = [
        read_image(flagged_host.base_directory / f"input/{name}.png")
        for name in ("content", "style")
    ]
    expected = styleloom.stylize(*images, model, **LITE_SETTINGS)
    assert compute_mae(run_and_read_output(flagged_host, prompt), expected) < 1 / 65535
