import pytest

from styleloom import NODE_CLASS_MAPPINGS, InputError

CONTROLS = {"repeat": "StyleLoomRepeatLayout", "group": "StyleLoomSymmetryGroup"}


@pytest.mark.parametrize("name", CONTROLS)
def test_control_links_to_every_combo_of_its_name_and_to_no_other(name):
    """The host accepts a link unless `output_type != input_type`."""
    output_type = NODE_CLASS_MAPPINGS[CONTROLS[name]].RETURN_TYPES[0]
    for node in NODE_CLASS_MAPPINGS.values():
        declared = node.INPUT_TYPES()
        for input_name, (input_type, _) in (
            declared["required"] | declared.get("optional", {})
        ).items():
            assert (output_type != input_type) == (input_name != name), (node, input_name)


@pytest.mark.parametrize("name", CONTROLS)
def test_control_rejects_unknown_option(name):
    with pytest.raises(InputError, match=f"{name} is 'p7'"):
        NODE_CLASS_MAPPINGS[CONTROLS[name]]().run(**{name: "p7"})
