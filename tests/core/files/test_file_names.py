"""Properties of `sanitize_name`."""

import ntpath
from pathlib import PurePosixPath, PureWindowsPath

from hypothesis import given, settings
from hypothesis import strategies as st

from styleloom.core.files.file_names import sanitize_name

fragments = st.sampled_from(["con", "NUL", "Com1", "LPT²", "CONIN$", *'. /\\:*?"<>|\0\n'])
names = st.lists(fragments | st.text(min_size=1, max_size=3), min_size=1, max_size=4).map("".join)


def is_reserved_on_windows(name):
    if hasattr(ntpath, "isreserved"):  # Python 3.13 and later.
        return ntpath.isreserved(name)
    return PureWindowsPath(name).is_reserved()


@settings(max_examples=300)
@given(names)
def test_result_is_one_valid_path_component_and_a_fixed_point(name):
    sanitized = sanitize_name(name)
    assert PurePosixPath(sanitized).parts == PureWindowsPath(sanitized).parts == (sanitized,)
    assert sanitized != ".."
    assert not is_reserved_on_windows(sanitized)
    assert sanitize_name(sanitized) == sanitized


@given(st.text(st.characters(categories=["L", "N"]), min_size=1))
def test_valid_name_in_any_script_is_unchanged(text):
    name = f"tile {text} (2).png"
    assert sanitize_name(name) == name
