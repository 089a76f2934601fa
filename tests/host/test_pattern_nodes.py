import json

import pytest
from comfy_host import load_workflow, make_node, make_saver
from PIL import Image
from stub_models import UPSCALER_NAME
from tiles import has_invisible_seams, make_wave_tile

from styleloom import read_image, tile_pattern, write_image

pytestmark = pytest.mark.slow


def test_fabric_template_saves_seamless_print_file_with_embedded_workflow(host):
    workflow = load_workflow("fabric_repeat")
    prompt = host.convert_workflow(workflow)
    prompt["12"]["inputs"]["embed_workflow"] = True
    response = host.request_json(
        "/prompt", {"prompt": prompt, "extra_data": {"extra_pnginfo": {"workflow": workflow}}}
    )
    assert response["node_errors"] == {}
    output = host.wait_for_history(response["prompt_id"])["outputs"]["12"]
    (path,) = host.get_output_paths(output)
    assert path in host.base_directory.glob("output/StyleLoom/fabric_0000?.png")
    assert "24.00 x" in output["text"][0]
    with Image.open(path) as image:
        assert json.loads(image.text["workflow"]) == workflow
        assert (image.width, len(image.getcolors())) == (2835, 6)
    assert has_invisible_seams(read_image(path), "half-drop")


def test_wallpaper_template_saves_symmetric_unit(host):
    unit = host.read_output(host.run_prompt(host.load_template("wallpaper_symmetry"))["9"])
    assert (unit - unit.flip(1, 2)).abs().max() < 1.5 / 255  # Rounding may differ by 1/255.
    assert tile_pattern(unit).seam < 1.15


def test_padding_keeps_tile_seamless_through_upscaler_and_vae(host):
    write_image(make_wave_tile((101, 90), "half-drop"), host.base_directory / "input/tile.png")

    def make_processing_nodes(source):
        return {
            f"{source} upscaled": make_node(
                "ImageUpscaleWithModel", upscale_model=["esrgan", 0], image=[source, 0]
            ),
            f"{source} downscaled": make_node(
                "ImageScaleBy",
                image=[f"{source} upscaled", 0],
                upscale_method="bicubic",
                scale_by=0.65,
            ),
            f"{source} latent": make_node(
                "VAEEncode", pixels=[f"{source} downscaled", 0], vae=["vae", 0]
            ),
            f"{source} decoded": make_node(
                "VAEDecode", samples=[f"{source} latent", 0], vae=["vae", 0]
            ),
        }

    outputs = host.run_prompt(
        {
            "tile": make_node("LoadImage", image="tile.png"),
            "esrgan": make_node("UpscaleModelLoader", model_name=UPSCALER_NAME),
            "vae": make_node("VAELoader", vae_name="pixel_space"),
            "pad": make_node("StyleLoomRepeatPad", image=["tile", 0], repeat="half-drop"),
            **make_processing_nodes("pad"),
            **make_processing_nodes("tile"),
            "crop": make_node("StyleLoomRepeatCrop", image=["pad decoded", 0], padding=["pad", 1]),
            "with": make_saver("crop"),
            "without": make_saver("tile decoded"),
        }
    )
    with_padding, without_padding = (
        host.read_output(outputs[name]) for name in ("with", "without")
    )
    assert with_padding.shape[1:3] == (263, 234)
    assert has_invisible_seams(with_padding, "half-drop")
    assert not has_invisible_seams(without_padding, "half-drop")


@pytest.mark.parametrize("settings", [{"embed_workflow": True}, {}])
def test_workflow_is_embedded_only_on_request(host, settings):
    prompt = {
        "sample": make_node("StyleLoomSampleImage", name="content_lake.jpg"),
        "save": make_saver("sample", format="tiff", **settings),
    }
    (path,) = host.get_output_paths(host.run_prompt(prompt)["save"])
    assert (b"content_lake" in path.read_bytes()) == bool(settings)
