from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell_retrieval.search.fusion import Ranking, fuse

scores = st.dictionaries(st.sampled_from("abcdefgh"), st.integers(1, 100).map(float)).map(
    lambda unsorted: dict(sorted(unsorted.items(), key=lambda item: -item[1]))
)
rankings = st.lists(
    st.builds(
        Ranking,
        st.sampled_from(["keyword", "vector"]),
        st.sampled_from("pq"),
        st.sampled_from([0.5, 1.0]),
        scores,
        st.just(0),
    ),
    max_size=4,
)


@given(rankings, st.booleans())
def test_fusion_keeps_every_hit_in_order_and_ignores_scale(rankings, by_rank):
    fused = fuse(rankings, by_rank=by_rank)
    assert set(fused) == {key for ranking in rankings for key in ranking.scores}
    assert list(fused.values()) == sorted(fused.values(), reverse=True)
    assert all(0 <= score <= 1 + 1e-9 for score in fused.values())
    scaled = [
        replace(each, scores={key: score * 2**power for key, score in each.scores.items()})
        for power, each in enumerate(rankings)
    ]
    assert fuse(scaled, by_rank=by_rank) == pytest.approx(fused)


@pytest.mark.parametrize("by_rank", [False, True])
def test_an_embedder_has_no_say_in_a_language_that_it_does_not_know(by_rank):
    def best(language):
        by_words = Ranking(
            "keyword", "", 1, {"right": 10, "wrong": 8}, 0, {"right": language, "wrong": language}
        )
        return next(
            iter(
                fuse(
                    [by_words, Ranking("vector", "", 1, {"wrong": 1}, 0, known_languages=["en"])],
                    by_rank=by_rank,
                )
            )
        )

    assert (best("en"), best("zh")) == ("wrong", "right")
