import pytest
from comfy_host import make_node
from images import load_sample

from styleloom import write_image

pytestmark = pytest.mark.slow


def test_named_palette_reaches_screens_and_spec_sheet(host):
    write_image(load_sample("style_morris_wandle", (41, 40)), host.base_directory / "input/odd.png")
    common = {"dpi": 100, "repeat": "half-drop", "inks": ["colorway", 2], "ground": "Ecru"}
    outputs = host.run_prompt(
        {
            "load": make_node("LoadImage", image="odd.png"),
            "reduce": make_node("StyleLoomReduceColors", image=["load", 0], colors=2),
            "colorway": make_node(
                "StyleLoomColorway", image=["reduce", 0], palette="Ecru #eed, 藍 #124"
            ),
            "screens": make_node(
                "StyleLoomSaveForPrint",
                images=["colorway", 0],
                filename_prefix="mill",
                format="screens-psd",
                marks=True,
                **common,
            ),
            "sheet": make_node(
                "StyleLoomSpecSheet",
                image=["colorway", 0],
                filename_prefix="sheet_%width%",
                palette_1=["reduce", 3],
                **common,
            ),
        }
    )
    names = [file["filename"] for node in ("screens", "sheet") for file in outputs[node]["files"]]
    assert names == [
        "mill_00001.tif",
        "mill_00001_01_藍_112244.tif",
        "mill_00001.psd",
        "sheet_40_00001.pdf",
    ]
    assert all((host.base_directory / "output" / name).stat().st_size for name in names)
