"""Nodes that set one combo value for a whole workflow."""

from ..core.base.errors import check_choice
from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.pattern.symmetry.groups import GROUP_HELP, GROUPS
from .base import ImageNode, NodeResult
from .widgets import ChoiceOutput, InputTypes, declare_choice


class RepeatLayout(ImageNode):
    DESCRIPTION = "Sets the tile layout once, for every node that has a repeat input."
    SEARCH_ALIASES = ("half-drop", "brick", "repeat type")
    RETURN_TYPES = (ChoiceOutput(LAYOUTS),)
    RETURN_NAMES = ("repeat",)
    OUTPUT_TOOLTIPS = ("Connect it to every repeat input.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {"required": {"repeat": declare_choice(LAYOUTS, LAYOUT_HELP)}}

    def compute_outputs(self, repeat: str) -> NodeResult:
        check_choice("repeat", repeat, LAYOUTS)
        return NodeResult((repeat,))


class SymmetryGroup(ImageNode):
    DESCRIPTION = "Sets the wallpaper group once, for Wallpaper Symmetry and Keep Symmetry."
    SEARCH_ALIASES = ("wallpaper group", "plane group")
    RETURN_TYPES = (ChoiceOutput(GROUPS), ChoiceOutput(LAYOUTS))
    RETURN_NAMES = ("group", "repeat")
    OUTPUT_TOOLTIPS = (
        "Connect it to every group input.",
        "The layout of the unit, which is straight for every group.",
    )

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {"required": {"group": declare_choice(GROUPS, GROUP_HELP)}}

    def compute_outputs(self, group: str) -> NodeResult:
        check_choice("group", group, GROUPS)
        return NodeResult((group, "straight"))
