"""Every template, in the current host's front end and through the oldest host's API."""

from itertools import combinations

import pytest
from browser import open_page
from comfy_host import iterate_declared_inputs, load_workflow, start_host
from images import ROOT, compute_mae, load_sample
from stub_models import write_stub_checkpoint

import styleloom

pytestmark = pytest.mark.slow

TEMPLATE_NAMES = sorted(path.stem for path in ROOT.glob("workflows/*.json"))
# For templates with a known output size: the save node's id, and (height, width, channels).
EXPECTED_OUTPUTS = {
    "collection": ("26", (160, 160, 3)),
    "cut_out": ("6", (1024, 1024, 4)),
    "fabric_repeat": ("12", (326, 472, 3)),
    "firm_outlines": ("7", (747, 1024, 3)),
    "generate_stylize_upscale": ("12", (256, 384, 3)),
    "painted_repeat": ("7", (1024, 2048, 3)),
    "photo_look": ("7", (747, 1024, 3)),
    "quick_start": ("7", (768, 1024, 3)),
    "regions": ("10", (747, 1024, 3)),
    "stylize_then_refine": ("12", (64, 96, 3)),
    "video": ("7", (288, 512, 3)),
    "wallpaper_symmetry": ("9", (512, 296, 3)),
}
# Widget values that shorten a run, by node type. Other tests run the stored values.
FAST_SETTINGS = {
    "EmptyLatentImage": {"width": 96, "height": 64},
    "ImageScale": {"width": 96, "height": 64},
    "KSampler": {"steps": 1},
    "StyleLoomLiteStylize": {"stroke_scale": 4},
    "StyleLoomResizeRepeat": {"width": 4},
    "StyleLoomSymmetry": {"size": 512},
    "StyleLoomTilePattern": {"columns": 2, "rows": 1},
    "StyleLoomToss": {"width": 160, "height": 160},
}
CONTROL_TYPES = ("StyleLoomRepeatLayout", "StyleLoomSymmetryGroup")
STYLIZER_ID = "5"
BYPASS_MODE = 4


@pytest.fixture(scope="module")
def models_directory(host):
    write_stub_checkpoint(host.base_directory / "models")
    return host.base_directory / "models"


@pytest.fixture(scope="module")
def page(host, models_directory):
    with open_page(host) as opened_page:
        yield opened_page


@pytest.fixture(scope="module")
def oldest_host(models_directory, tmp_path_factory):
    base_directory = tmp_path_factory.mktemp("oldest")
    (base_directory / "models").symlink_to(models_directory)
    with start_host(base_directory, version="oldest") as server:
        yield server


def get_fast_settings(name):
    """Return the widget values that shorten the template's run, by node id."""
    nodes = load_workflow(name)["nodes"]
    settings = {str(node["id"]): FAST_SETTINGS.get(node["type"]) for node in nodes}
    if name == "game_material":
        settings["6"] = {"width": 128, "height": 128}
    if name == "video":
        settings["9"] = {"frames": 2}
    return {node_id: values for node_id, values in settings.items() if values}


def check_output(host, outputs, name):
    """Check that every active save node wrote its files, and that no first image is blank."""
    nodes = host.load_template(name)
    saver_ids = [node_id for node_id in nodes if "filename_prefix" in nodes[node_id]["inputs"]]
    assert saver_ids
    for saver_id in saver_ids:
        paths = host.get_output_paths(outputs[saver_id])
        assert min(path.stat().st_size for path in paths) > 0
        if paths[0].suffix in (".png", ".tif", ".jpg"):
            assert styleloom.read_image(paths[0]).std((1, 2)).max() > 0.01
    if name in EXPECTED_OUTPUTS:
        saver_id, expected_shape = EXPECTED_OUTPUTS[name]
        image = host.read_output(outputs[saver_id])[0]
        assert image.shape == expected_shape
        assert image[..., :3].std((0, 1)).min() > 0.01


def test_template_browser_lists_and_opens_templates(page):
    dialog = page.open_template_browser()
    for name in TEMPLATE_NAMES:
        dialog.get_by_text(name, exact=True).first.wait_for(state="attached")
    dialog.get_by_text("quick_start", exact=True).first.click()
    page.wait_for_workflow("quick_start")
    assert page.get_prompt_inputs().keys() == page.host.load_template("quick_start").keys()


@pytest.mark.parametrize("name", TEMPLATE_NAMES)
def test_template_runs_in_front_end_and_nodes_do_not_overlap(page, name):
    page.open_template(name)
    actual_inputs = page.get_prompt_inputs()
    for node_id, node in page.host.load_template(name).items():
        assert node["inputs"].items() <= actual_inputs[node_id].items()
    for node_id, values in get_fast_settings(name).items():
        page.set_widgets(node_id, **values)
    check_output(page.host, page.run_workflow(), name)
    for first, second in combinations(page.get_node_bounds(), 2):
        overlaps_x = first["left"] < second["right"] and second["left"] < first["right"]
        overlaps_y = first["top"] < second["bottom"] and second["top"] < first["bottom"]
        assert not (overlaps_x and overlaps_y), (first, second)


@pytest.mark.parametrize(("name", "content"), [("quick_start", "lake"), ("photo_look", "castle")])
def test_bypassed_stylizer_outputs_content(page, name, content):
    page.open_template(name)
    page.tab.evaluate(f"app.graph.getNodeById({STYLIZER_ID}).mode = {BYPASS_MODE}")
    output = page.host.read_output(page.run_workflow()["7"])
    assert compute_mae(output, load_sample(f"content_{content}")) < 1 / 255


@pytest.mark.parametrize("name", ["quick_start", "wallpaper_symmetry"])
def test_workflow_round_trips_through_json_and_saved_image(page, name, tmp_path):
    saver_id, _ = EXPECTED_OUTPUTS[name]
    page.open_template(name)
    for node_id, values in get_fast_settings(name).items():
        page.set_widgets(node_id, **values)
    page.set_widgets(STYLIZER_ID, seed=77, keep_color=0.25)
    page.set_widgets(saver_id, embed_workflow=True)
    expected = page.get_prompt_inputs()
    (image_path,) = page.host.get_output_paths(page.run_workflow()[saver_id])
    json_path = tmp_path / "saved.json"
    json_path.write_text(page.tab.evaluate("JSON.stringify(app.graph.serialize())"))
    for path in (json_path, image_path):
        page.open_template("photo_look")
        page.open_file(path)
        assert page.get_prompt_inputs() == expected


def test_help_panel_shows_help_page_with_image(page):
    page.open_template("quick_start")
    page.tab.evaluate(f"app.canvas.selectItems([app.graph.getNodeById({STYLIZER_ID})])")
    page.tab.get_by_test_id("info-button").click()
    image = page.tab.locator('img[src$="StyleLoomLiteStylize.jpg"]')
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100


@pytest.mark.parametrize("name", TEMPLATE_NAMES)
def test_template_runs_in_oldest_host(oldest_host, name):
    prompt = oldest_host.load_template(name)
    for node_id, values in get_fast_settings(name).items():
        prompt[node_id]["inputs"] |= values
    check_output(oldest_host, oldest_host.run_prompt(prompt), name)


def test_oldest_host_is_declared_minimum_version(oldest_host):
    version = oldest_host.request_json("/system_stats")["system"]["comfyui_version"]
    assert f'requires-comfyui = ">={version}"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("name", TEMPLATE_NAMES)
def test_template_has_note_and_registry_metadata(name):
    nodes = load_workflow(name)["nodes"]
    assert "MarkdownNote" in {node["type"] for node in nodes}
    for node in nodes:
        if node["type"] != "MarkdownNote":
            pack_id = "styleloom" if node["type"] in styleloom.NODE_CLASS_MAPPINGS else "comfy-core"
            assert node["properties"]["cnr_id"] == pack_id
            assert node["properties"]["ver"].count(".") == 2


@pytest.mark.parametrize("name", TEMPLATE_NAMES)
def test_template_does_not_embed_workflow_in_print_files(host, name):
    for node in host.load_template(name).values():
        assert not node["inputs"].get("embed_workflow")


@pytest.mark.parametrize("name", TEMPLATE_NAMES)
@pytest.mark.parametrize("input_name", ["repeat", "group"])
def test_template_has_one_control_for_layout_and_group(host, name, input_name):
    values = []
    for node in host.load_template(name).values():
        inputs = dict(iterate_declared_inputs(host.node_definitions[node["class_type"]]))
        if input_name in inputs and node["class_type"] not in CONTROL_TYPES:
            values.append(node["inputs"].get(input_name, inputs[input_name][0][0]))
    values = [value for value in values if value != "none"]
    if len(values) > 1:
        assert isinstance(values[0], list)
        assert values == values[:1] * len(values)
