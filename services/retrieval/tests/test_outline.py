from hypothesis import given
from hypothesis import strategies as st

from citewell_retrieval.parsing.markdown import outline

lines = st.sampled_from(
    ["# One", "## Two", "### Three", "Under\n===", "text", "", "```", "> # quoted", "- item"]
)


@given(st.lists(lines).map("\n".join))
def test_sections_hold_the_whole_text_once(markdown):
    assert "\n".join(section.text for section in outline(markdown).sections) == markdown


def test_a_heading_closes_those_at_its_level_and_below():
    sections = outline("intro\n# A\n### B\nb\n## C\nc\n# D\nd").sections
    assert [section.headings for section in sections] == [(), ("A", "B"), ("A", "C"), ("D",)]
