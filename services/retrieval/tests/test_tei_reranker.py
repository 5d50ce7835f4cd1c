"""Text Embeddings Inference as a reranker. It wants `texts`, takes 32 of them, and returns a bare list."""

import pytest

from citewell.v1.collections_pb2 import Collection
from citewell.v1.models_pb2 import PROVIDER_OPENAI, PURPOSE_RERANKING, Model
from citewell_retrieval.models.reranking import relevance
from tests.support.tei_server import TeiServer


@pytest.fixture
def tei():
    with TeiServer() as server:
        yield server


@pytest.fixture
def reranker(name, tei):
    return Model(
        name=name, provider=PROVIDER_OPENAI, purpose=PURPOSE_RERANKING, model="bge", base_url=tei.url
    )


def test_it_reorders_the_hits_and_is_recognized_once(admin, name, folder, tei, reranker):
    admin.apply(reranker, Collection(name=name, reranker=name))
    admin.add(name, folder({"a.txt": "walrus walrus", "b.txt": "walrus walrus, said the otter"}))

    def search(query, **options):
        found = admin.search(name, query, mode="keyword", **options)
        assert not found.warnings
        return [hit.document for hit in found.hits]

    assert search("walrus", rerank=False) == ["a.txt", "b.txt"]
    assert search("walrus") == ["b.txt", "a.txt"]
    assert search("walrus " * 550) == ["b.txt", "a.txt"]
    assert tei.statuses == [422, 200, 200]


async def test_more_texts_than_it_takes_are_sent_in_batches(reranker):
    lengths = [(number * 37) % 70 + 1 for number in range(70)]
    assert await relevance(reranker, "walrus", ["x" * length for length in lengths]) == lengths
