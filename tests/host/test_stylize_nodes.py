"""The stylize templates at their stored settings, and weights files, in a running host."""

import pytest
import torch
from comfy_host import PACK_DIRECTORY_NAME, make_node
from images import ROOT, compute_mae, compute_palette_distance, load_sample, make_disk
from PIL import Image
from stub_loss_networks import install_narrow_vgg

import styleloom
from styleloom.cli import main

pytestmark = pytest.mark.slow

LOADER_ID, STYLIZER_ID, SAVER_ID = "3", "5", "7"


@pytest.fixture
def prompt(host):
    """The quick start template, with large strokes for a short run."""
    prompt = host.load_template("quick_start")
    prompt[STYLIZER_ID]["inputs"]["stroke_scale"] = 4
    return prompt


def run_and_read_output(host, prompt, saver_id=SAVER_ID):
    return host.read_output(host.run_prompt(prompt)[saver_id])


def list_model_names(host):
    loader = host.request_json("/object_info/StyleLoomLoadModel")["StyleLoomLoadModel"]
    return loader["input"]["required"]["model_name"][0]


def test_host_lists_nodes_weights_and_templates(host):
    for node_id, name in styleloom.NODE_DISPLAY_NAME_MAPPINGS.items():
        assert host.node_definitions[node_id]["display_name"] == name
    expected_stems = "litestylefusion", "cta", "broken", "custom"
    assert list_model_names(host) == [f"{stem}.safetensors" for stem in expected_stems]
    template_names = sorted(path.stem for path in ROOT.glob("workflows/*.jpg"))
    assert sorted(host.request_json("/workflow_templates")[PACK_DIRECTORY_NAME]) == template_names
    assert {"painted_repeat", "fabric_repeat", "regions", "video"} < set(template_names)


@pytest.mark.usefixtures("training_directories")
def test_fine_tuned_weights_load_without_restarting_host(host, prompt, monkeypatch):
    install_narrow_vgg(monkeypatch)
    baseline = run_and_read_output(host, prompt)
    assert main(["fine-tune", "style", "--steps", "2", "--comfy", str(host.base_directory)]) == 0
    name = "litestylefusion-style.safetensors"
    try:
        assert name in list_model_names(host)
        prompt[LOADER_ID]["inputs"]["model_name"] = name
        assert 0 < compute_mae(run_and_read_output(host, prompt), baseline) < 0.05
    finally:
        (host.base_directory / "models/styleloom" / name).unlink()


def test_painted_repeat_template_matches_api_and_is_seamless(host):
    output = run_and_read_output(host, host.load_template("painted_repeat"))
    motif, style = load_sample("content_butterfly_motif"), load_sample("style_morris_wandle")
    mask = styleloom.pattern_mask(motif, repeat="half-drop")
    tile = styleloom.stylize(
        motif, style, styleloom.load_model(), pattern_mask=mask, repeat="half-drop"
    )
    expected = styleloom.tile_pattern(tile, repeat="half-drop", columns=3, rows=2)
    assert output.shape == expected.pattern.shape
    assert compute_mae(output, expected.pattern) < 2 / 255
    assert expected.seam < 1.15
    assert compute_palette_distance(tile, style) < compute_palette_distance(motif, style) / 2


def test_photo_template_matches_api_and_transfers_palette(host, photo_model):
    output = run_and_read_output(host, host.load_template("photo_look"))
    content, style = load_sample("content_castle"), load_sample("content_lake")
    assert compute_mae(output, styleloom.stylize_photo(content, style, photo_model)) < 1 / 255
    assert compute_palette_distance(output, style) < 0.6 * compute_palette_distance(content, style)


def test_cut_out_template_keeps_alpha_and_ignores_transparent_pixels(host, content_image):
    alpha = (make_disk(192)[..., :1] < 0.5).float()
    prompt = host.load_template("cut_out")
    prompt[STYLIZER_ID]["inputs"]["content"] = ["1", 0]  # As the template's note instructs.
    outputs = []
    for hidden_color in (0, 1):
        rgba = torch.cat([content_image[:, :, :192].where(alpha > 0, hidden_color), alpha], 3)
        # write_image would make the transparent pixels white in both files.
        name = f"cut_out_{hidden_color}.png"
        pixels = (rgba[0] * 255).round().byte().numpy()
        Image.fromarray(pixels).save(host.base_directory / "input" / name)
        prompt["1"] = make_node("StyleLoomLoadForPrint", image=name)
        outputs.append(run_and_read_output(host, prompt, "6"))
    assert torch.equal(outputs[0] * alpha, outputs[1] * alpha)
    assert torch.equal(outputs[0][..., 3:], alpha)
    assert compute_mae(outputs[0] * alpha, rgba * alpha) > 0.02


def test_outlines_template_matches_api_with_learned_mask(host):
    output = run_and_read_output(host, host.load_template("firm_outlines"))
    content, style = load_sample("content_castle"), load_sample("style_signac_calanque")
    model = styleloom.load_model()
    mask = styleloom.pattern_mask(content, method="learned", width=5, model=model)
    expected = styleloom.stylize(content, style, model, pattern_mask=mask, outline_strength=0.9)
    assert compute_mae(output, expected) < 1 / 255


def test_regions_template_gives_each_region_the_palette_of_its_style(host):
    output = run_and_read_output(host, host.load_template("regions"), "10")
    is_sky = load_sample("content_castle")[..., 2] > 0.72  # The template's mask.
    sky_style = load_sample("style_van_gogh_starry_night")
    main_style = load_sample("style_morris_wandle")
    for pixels, style, other_style in (
        (output[is_sky], sky_style, main_style),
        (output[~is_sky], main_style, sky_style),
    ):
        distance = compute_palette_distance(pixels, style)
        assert distance < compute_palette_distance(pixels, other_style) / 2


def test_video_template_output_follows_camera_motion(host):
    prompt = host.load_template("video")
    prompt["9"]["inputs"]["frames"] = 4
    frames = host.read_output(host.run_prompt(prompt)[SAVER_ID])
    assert len(frames) == 4
    aligned_error = compute_mae(frames[3, :, :-6], frames[0, :, 6:])  # The pan is 2 px per frame.
    assert aligned_error < compute_mae(frames[3], frames[0]) / 2


def test_weights_of_wrong_kind_fail_on_stylizer_and_name_correct_file(host):
    prompt = host.load_template("photo_look")
    prompt[LOADER_ID]["inputs"]["model_name"] = "custom.safetensors"
    error = host.run_failing_prompt(prompt)
    assert error["node_id"] == STYLIZER_ID
    assert "cta.safetensors" in error["exception_message"]


def test_custom_weights_give_same_output_after_host_unloads_them(host, prompt):
    prompt[LOADER_ID]["inputs"]["model_name"] = "custom.safetensors"
    prompt[STYLIZER_ID]["inputs"]["seed"] = 1
    expected = run_and_read_output(host, prompt)
    host.request_json("/free", {"unload_models": True})
    prompt[STYLIZER_ID]["inputs"]["invert_mask"] = True  # Without a mask, only a cache miss.
    assert torch.equal(run_and_read_output(host, prompt), expected)


def test_corrupt_weights_fail_on_loader_and_name_shipped_file(host, prompt):
    prompt[LOADER_ID]["inputs"]["model_name"] = "broken.safetensors"
    error = host.run_failing_prompt(prompt)
    assert error["node_id"] == LOADER_ID
    assert "litestylefusion.safetensors" in error["exception_message"]


def test_stylize_node_reports_progress_and_can_be_canceled(host, prompt):
    prompt[STYLIZER_ID]["inputs"]["stroke_scale"] = 0.15
    assert host.cancel_on_progress(prompt, STYLIZER_ID) == ("execution_interrupted", STYLIZER_ID)
