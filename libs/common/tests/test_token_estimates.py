"""Estimates of tokens hold in every script."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell_common.models.sizes import fractional_tokens, least_tokens

WORDS = ["Staff", "don't", "कर्मचारियों", "விடுமுறை", "কর্মচারী", "сотрудники", "می\u200cشود", "报销", "ください"]


@given(st.lists(st.sampled_from([*WORDS, "1,234.50", "-" * 60, "\n" * 40])))
def test_no_tokenizer_stays_under_the_least_count(words):
    """Not even one that has a token for each whole word and each rule."""
    tokens = sum(5 if word[0].isdigit() else 1 for word in words)
    assert least_tokens(" ".join(words)) <= tokens


@given(st.lists(st.text()))
def test_the_estimate_of_a_stream_does_not_depend_on_its_pieces(pieces):
    assert sum(map(fractional_tokens, pieces)) == pytest.approx(fractional_tokens("".join(pieces)))
