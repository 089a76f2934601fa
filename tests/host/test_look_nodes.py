"""Looks in a real ComfyUI."""

from urllib.error import HTTPError

import pytest
from comfy_host import make_node, make_saver
from images import compute_mae, load_sample

pytestmark = pytest.mark.slow


def make_prompt(file):
    return {
        "1": make_node("StyleLoomLoadLook", file=file),
        "2": make_node("StyleLoomSampleImage", name="content_lake.jpg", frames=1),
        "3": make_node("StyleLoomApplyLook", image=["2", 0], look=["1", 0], strength=1),
        "4": make_saver("3", format="png"),
    }


def test_look_is_loaded_saved_listed_and_loaded_again(host):
    (host.base_directory / "input/invert.CUBE").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    prompt = make_prompt("invert.CUBE")
    prompt["5"] = make_node("StyleLoomSaveLook", look=["1", 0], filename_prefix="looks/invert")
    (path,) = host.get_output_paths(host.run_prompt(prompt)["5"])
    name = f"looks/{path.name} [output]"
    definition = host.request_json("/object_info/StyleLoomLoadLook")["StyleLoomLoadLook"]
    assert {"invert.CUBE", name} <= set(definition["input"]["required"]["file"][0])
    result = host.read_output(host.run_prompt(make_prompt(name))["4"])
    assert compute_mae(result, 1 - load_sample("content_lake")) < 0.1 / 255


def test_missing_file_is_rejected_before_execution(host):
    with pytest.raises(HTTPError) as error:
        host.queue_prompt(make_prompt("missing.cube"))
    assert b"Put a .cube file in the input directory" in error.value.read()
