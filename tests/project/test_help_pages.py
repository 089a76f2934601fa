import pytest
from help_pages import HELP_DIRECTORY, render_help_page

import styleloom


@pytest.mark.parametrize("node_id", styleloom.NODE_CLASS_MAPPINGS)
def test_help_page_is_up_to_date_and_has_image(node_id):
    """scripts/draw_docs.py writes both."""
    assert (HELP_DIRECTORY / f"{node_id}.md").read_text(encoding="utf-8") == render_help_page(
        node_id
    )
    assert styleloom.read_image(HELP_DIRECTORY / f"{node_id}.jpg").std() > 0.05
