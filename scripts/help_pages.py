"""Generate each node's ComfyUI help page from its description, its tooltips and a usage note."""

from typing import Any

from figures import ROOT

import styleloom

HELP_DIRECTORY = ROOT / "web/docs"
USAGE_NOTES = {
    "LoadModel": "With either shipped file, each stylize node uses the shipped weights for its "
    "own network. Put custom weights in `ComfyUI/models/styleloom`.",
    "PatternMask": "The stylize node detects outlines by default. Add this node to preserve more, "
    "fewer or wider outlines, or with `learned` only object contours.",
    "LiteStylize": "Strokes are patches of the style image, so crop off its frame, caption and "
    "signature. Explore with `quality` set to `draft`, and finish with `fine`. For lettering "
    "and logos, increase `outline_strength`.",
    "CTAStylize": "Choose a style with similar subjects. A region with no match in the style "
    "takes its overall light. Lower `threshold` to give it the whole palette.",
    "StyleRegion": "Connect `regions` to a stylize node or to the next Style Region. The stylize "
    "node's own style applies to the remaining area. A rough mask is sufficient.",
    "ApplyLook": "Equal colors get equal results, so a set matches and a video cannot flicker. "
    "Take the look from an image that is typical of the set.",
    "SaveLook": "The file is a 3D LUT for sRGB images. No existing file is replaced.",
    "LoadLook": "To upload a file, drop it on this node. Choose a LUT that is made for sRGB or "
    "Rec. 709, not for log footage.",
    "RestoreColors": "Put it after an upscaler or VAE Decode, and connect the image from before "
    "that step to `source`. After inpainting, also connect the same `mask`.",
    "TilePattern": "A `seam` metric up to about 1 is invisible. Use `unit` if your printer does "
    "not support drops. If `banding` is above about 1, put Equalize Lighting first.",
    "SampleImage": "To use your own image, drop its file on this node. The node becomes a Load "
    "for Print, with the same links.",
    "MakeSeamless": "Put it before the stylize node, with the same `repeat` on both. Textures and "
    "all-over designs work best. If a face or a word appears twice, change `band`. For the "
    "maps of one material, join them in a batch and set `batch` to `set`.",
    "Symmetry": "In a group's name, 2, 3, 4 and 6 are rotation orders, `m` is a reflection and "
    "`g` a glide reflection. The result is a `straight` repeat.",
    "KeepSymmetry": "Put it after the node that stylized or upscaled the unit, with the same "
    "`group` as Wallpaper Symmetry.",
    "RepeatPad": "Put it before an upscaler, a VAE or a sampler, and Repeat Crop after. Connect "
    "`padding` between the two.",
    "RepeatCrop": "The nodes between Repeat Pad and this one may scale and restyle the image, but "
    "not crop, pad, flip or rotate it.",
    "ResizeRepeat": "Connect `dpi` to Reduce Colors and Save for Print. Stylizing after the "
    "resize gives finer detail than stylizing before it. For pixel art, set `filter` to `nearest`.",
    "EqualizeLighting": "Put it before Make Seamless. If Tile Pattern still reports `banding` "
    "above about 1, reduce `radius`. Objects and shadows with sharp edges are kept.",
    "MaterialMaps": "The maps are estimates from brightness, not measurements: a dark stain "
    "becomes a dent. If bumps look like holes, turn on `invert_height`. Save with Save Material.",
    "SaveMaterial": "The files share a number, such as `stone_00001_normal.png`, and none is "
    "replaced. In the engine, turn sRGB off for every file but the color.",
    "SplitSprites": "Load the sheet with Load for Print, which keeps alpha. Stylize the cells with "
    "`video` set to `steady`: identical cells then come out identical.",
    "JoinSprites": "Connect `columns` from Split Sprites to restore the original grid.",
    "ReduceColors": "Resize first, because resampling blends the inks again. For one file per "
    "ink, save with a `screens` format.",
    "Colorway": "Name the inks, as in `Indigo #1d3557`, and connect the `inks` output to Save for "
    "Print and Spec Sheet. Change `rotate` to try other assignments.",
    "SpecSheet": "Connect `image` and `inks` from one Colorway, and `inks` of the others to the "
    "palettes. Print the PDF at 100%.",
    "CutOut": "Leave some ground around each motif. If two motifs come out as one, decrease "
    "`gap`; if one comes out in pieces, increase it. Select motifs with ComfyUI's ImageFromBatch.",
    "Toss": "Five or more large motifs keep like ones apart. Change `seed` for another "
    "arrangement. For a ditsy print, decrease `min_size` and `max_size`.",
    "RepeatLayout": "Drag `repeat` to the dot beside each node's own `repeat` widget.",
    "SymmetryGroup": "Drag `group` to the dot beside each node's own `group` widget.",
    "SaveForPrint": "Files are written to ComfyUI's output directory, and none is replaced. They "
    "contain your workflow and prompts only if `embed_workflow` is on. The inputs from "
    "`inks` to `repeat` apply to the `screens` formats.",
    "LoadForPrint": "Use it for scans, cut-outs, and Adobe RGB or CMYK files: Load Image ignores "
    "color profiles and drops transparency. Connect `dpi` to Save for Print to preserve the "
    "file's physical size. To paint a mask, use Load Image.",
}


def render_help_page(node_id: str) -> str:
    """Return the Markdown help page of `node_id`."""
    node: Any = styleloom.NODE_CLASS_MAPPINGS[node_id]
    input_types = node.INPUT_TYPES()
    inputs = input_types["required"] | input_types.get("optional", {})
    input_tooltips = {name: options["tooltip"] for name, (_, options) in inputs.items()}
    output_tooltips = (
        dict(zip(node.RETURN_NAMES, node.OUTPUT_TOOLTIPS, strict=True)) if node.RETURN_TYPES else {}
    )
    sections = [
        node.DESCRIPTION,
        f"![Example of {styleloom.NODE_DISPLAY_NAME_MAPPINGS[node_id]}]({node_id}.jpg)",
        USAGE_NOTES[node_id.removeprefix("StyleLoom")],
        _format_tooltips("Inputs", input_tooltips),
        _format_tooltips("Outputs", output_tooltips),
    ]
    # ComfyUI renders inline code in dark blue on gray, which is hard to read, so use bold.
    return "\n\n".join(filter(None, sections)).replace("`", "**") + "\n"


def write_help_pages() -> None:
    for node_id in styleloom.NODE_CLASS_MAPPINGS:
        (HELP_DIRECTORY / f"{node_id}.md").write_text(render_help_page(node_id), encoding="utf-8")


def _format_tooltips(title: str, tooltips: dict[str, str]) -> str:
    lines = [f"- **{name}**: {tooltip}" for name, tooltip in tooltips.items()]
    return "\n".join([f"## {title}\n", *lines]) if lines else ""


if __name__ == "__main__":
    write_help_pages()
