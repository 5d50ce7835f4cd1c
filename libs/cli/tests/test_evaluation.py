import json
import math

import pytest

from citewell.errors import InvalidArgument
from citewell_cli.evaluation.beir import Query, read_queries
from citewell_cli.evaluation.measures import ndcg, percentile, recall

QUERIES = '{"_id": "1", "text": "walrus"}\n{"_id": 2, "text": "otter"}\n'


def test_the_measures_match_values_worked_out_by_hand():
    relevance = {"a": 2, "b": 1}
    assert ndcg(["x", "b", "a"], relevance, 10) == pytest.approx(
        (1 / math.log2(3) + 1) / (2 + 1 / math.log2(3))
    )
    assert (ndcg(["a"], relevance, 1), recall(["x", "b", "a"], relevance, 2)) == (1, 0.5)
    assert percentile(range(1, 101), 0.95) == 95


@pytest.mark.parametrize(
    "judgments", ["query-id\tcorpus-id\tscore\n1\ta\t1\n2\tb\t0\n", "\ufeff1\ta\t1.0\r\n\r\n", "1 0 a 1"]
)
def test_judgments_are_read_with_or_without_a_header(folder, judgments):
    assert read_queries(folder({"queries.jsonl": QUERIES, "qrels/test.tsv": judgments})) == [
        Query("walrus", {"a": 1})
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"qrels.tsv": "1\ta\t1"}, r"can't read .*queries\.jsonl"),
        ({"queries.jsonl": QUERIES}, r"has none of qrels/test\.tsv"),
        ({"queries.jsonl": QUERIES + "{", "qrels.tsv": ""}, "line 3 is not valid JSON"),
        ({"queries.jsonl": QUERIES, "qrels.tsv": "1\ta\t1\n2\tb"}, "line 2 must be"),
        ({"queries.jsonl": QUERIES, "qrels.tsv": "9\ta\t1"}, "names the query '9'"),
    ],
)
def test_a_bad_test_set_is_refused_with_its_cause(folder, files, message):
    with pytest.raises(InvalidArgument, match=message):
        read_queries(folder(files))


def test_each_mode_is_measured_and_no_collection_is_left(stack, admin, folder):
    corpus = [
        {"_id": "a/1", "title": "Walrus", "text": "It sleeps."},
        {"_id": "b", "text": "A river mammal."},
    ]
    files = {
        "corpus.jsonl": "\n".join(map(json.dumps, corpus)),
        "queries.jsonl": QUERIES,
        "qrels.tsv": "1\ta/1\t1\n2\tb\t1",
    }
    results = {each["mode"]: each for each in stack.json("eval", "retrieval", folder(files))["results"]}
    assert {mode: each["recall_at_10"] for mode, each in results.items()} == {
        "hybrid": 1,
        "keyword": 0.5,
        "vector": 1,
    }
    assert results["keyword"]["ndcg_at_10"] == 0.5
    assert not [each for each in admin.get_all("collections") if each.name.startswith("eval-")]
