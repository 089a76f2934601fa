"""User interaction with the nodes, in the host's pinned front end and in the latest one."""

import pytest
import torch
from browser import open_page
from comfy_host import make_node, make_saver
from images import load_sample, make_disk
from PIL import Image
from playwright.sync_api import expect

from styleloom import read_image, write_image

pytestmark = pytest.mark.slow

expect.set_options(timeout=20_000)
COMPUTE_MEAN_COLOR = """async image => {
    await image.decode()
    const context = new OffscreenCanvas(32, 32).getContext('2d')
    context.drawImage(image, 0, 0, 32, 32)
    const {data} = context.getImageData(0, 0, 32, 32)
    const getMean = values => Math.round(values.reduce((a, b) => a + b) / values.length)
    return [0, 1, 2].map(channel => getMean(data.filter((_, index) => index % 4 == channel)))
}"""


@pytest.fixture(scope="module", params=["host", "flagged_host"], ids=["pinned", "latest"])
def page(request):
    host = request.getfixturevalue(request.param)
    write_image(load_sample("content_lake", (48, 64)), host.base_directory / "input/small.png")
    with open_page(host) as opened_page:
        yield opened_page


def make_solid_image_node(color):
    return make_node("EmptyImage", width=32, height=32, color=color)


def test_empty_mask_notice_updates_with_each_result(page):
    page.load_prompt(
        {
            1: make_node("StyleLoomLoadForPrint", image="small.png"),
            2: make_node("StyleLoomLoadModel"),
            3: make_node(
                "StyleLoomCTAStylize", content=[1, 0], style=[1, 0], model=[2, 0], mask=[5, 0]
            ),
            4: make_node("PreviewImage", images=[3, 0]),
            5: make_node("SolidMask"),
        }
    )
    notice = page.tab.locator(".styleloom-notice", has_text="mask")
    for mask_value in (0, 1, 0, 1):  # The last two results come from the host's cache.
        page.set_widgets(5, value=mask_value)
        page.run_workflow()
        expect(notice).to_have_count(1 - mask_value)


def test_link_dropped_on_node_connects_to_matching_mask_input(page):
    page.load_prompt(
        {
            1: make_node("SolidMask"),
            2: make_node("StyleLoomLiteStylize"),
            3: make_node("StyleLoomPatternMask"),
            4: make_node("StyleLoomLiteStylize"),
        }
    )
    page.drag_link(1, 0, 2)
    page.drag_link(3, 0, 4)
    inputs = page.get_prompt_inputs()
    assert (inputs["2"].get("mask"), inputs["2"].get("pattern_mask")) == (["1", 0], None)
    assert (inputs["4"].get("mask"), inputs["4"].get("pattern_mask")) == (None, ["3", 0])


def test_sample_image_shows_the_selected_file(page):
    page.load_prompt({1: make_node("StyleLoomSampleImage")})
    page.tab.mouse.click(*page.get_widget_position(1, "name"))
    page.tab.get_by_role("menuitem", name="content_lake.jpg").click()
    preview = page.tab.get_by_alt_text("content_lake.jpg")
    expect(preview).to_be_visible()
    assert preview.bounding_box()["height"] > 100
    expected = load_sample("content_lake").mean((0, 1, 2)) * 255
    assert preview.evaluate(COMPUTE_MEAN_COLOR) == pytest.approx(expected.tolist(), abs=4)


def test_preview_is_visible_in_a_template_that_opens_zoomed_out(page):
    page.open_template("collection")
    assert page.tab.evaluate("app.canvas.ds.scale") < 0.5
    expect(page.tab.get_by_alt_text("motifs_floral.jpg")).to_be_visible()


def test_save_node_updates_preview_and_file_name_for_png_then_tiff(page):
    page.load_prompt(
        {1: make_solid_image_node(0xFF0000), 2: make_saver(1, filename_prefix="shown")}
    )
    for file_format, color, name in [
        ("png", 0xFF0000, "shown_00001.png"),
        ("tiff", 0x0000FF, "shown_00002.tif"),
    ]:
        page.set_widgets(1, color=color)
        page.set_widgets(2, format=file_format)
        (entry,) = page.run_workflow_after_response()["2"]["images"]
        expect(page.tab.locator(".styleloom-notice")).to_contain_text(name)
        preview = page.tab.wait_for_function(
            "name => app.graph.getNodeById(2).imgs?.find(image => image.src.includes(name))",
            arg=entry["filename"],
        )
        assert bytes(preview.evaluate(COMPUTE_MEAN_COLOR)) == color.to_bytes(3)


def test_typed_width_is_not_rounded(page):
    page.load_prompt({1: make_node("StyleLoomResizeRepeat"), 2: make_node("StyleLoomTilePattern")})
    for node_id, width in ((1, 12.125), (2, 12.0625)):
        page.tab.mouse.click(*page.get_widget_position(node_id, "width"))
        field = page.tab.locator(".graphdialog input")
        field.fill(str(width))
        field.press("Enter")
        assert page.get_prompt_inputs()[str(node_id)]["width"] == width


def test_uploaded_cmyk_tiff_is_previewed_and_its_dpi_links_to_the_saver(page, tmp_path):
    Image.new("CMYK", (40, 30), (255, 0, 0, 0)).save(tmp_path / "scan.tif", dpi=(150, 150))
    page.load_prompt({1: make_node("StyleLoomLoadForPrint"), 2: make_saver(1)})
    with page.tab.expect_file_chooser() as chooser:
        page.tab.mouse.click(*page.get_widget_position(1, "upload"))
    chooser.value.set_files(tmp_path / "scan.tif")
    expected = read_image(tmp_path / "scan.tif")[0, 0, 0] * 255
    preview_color = page.tab.get_by_alt_text("scan.tif").evaluate(COMPUTE_MEAN_COLOR)
    assert preview_color == pytest.approx(expected.tolist(), abs=1)
    page.drag_link(1, 2, 2, "dpi")
    with Image.open(*page.host.get_output_paths(page.run_workflow()["2"])) as saved:
        assert saved.info["dpi"] == pytest.approx((150, 150), abs=0.02)


def test_rgba_file_dropped_on_wallpaper_template_keeps_alpha(page, tmp_path):
    alpha = (make_disk(96)[..., :1] < 0.5).float()
    write_image(
        torch.cat([load_sample("content_lake", (96, 96)), alpha], 3), tmp_path / "motif.png"
    )
    page.open_template("wallpaper_symmetry")
    page.drop_file(1, tmp_path / "motif.png")
    expect(page.tab.get_by_alt_text("motif.png")).to_be_attached()
    page.set_widgets(4, size=128)
    page.set_widgets(5, stroke_scale=4)
    saved_alpha = page.host.read_output(page.run_workflow()["9"])[..., 3]
    assert (saved_alpha == 0).float().mean() > 0.1 < (saved_alpha == 1).float().mean()


def test_repeat_layout_links_to_both_option_lists_and_sets_the_layout(page):
    page.load_prompt(
        {
            1: make_node("StyleLoomRepeatLayout", repeat="half-brick"),
            2: make_node("StyleLoomTilePattern", image=[5, 0]),
            3: make_node("StyleLoomPatternMask", image=[2, 1]),
            4: make_node("MaskPreview", mask=[3, 0]),
            5: make_solid_image_node(0xFF0000),
        }
    )
    for target_id in (2, 3):
        page.drag_link(1, 0, target_id, "repeat")
        assert page.get_prompt_inputs()[str(target_id)]["repeat"] == ["1", 0]
    assert page.host.read_output(page.run_workflow()["4"]).shape[1:3] == (64, 32)
