"""Embedders and rerankers that load from safetensors. The expected figures are those their makers publish."""

import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from citewell.v1.collections_pb2 import Collection
from citewell.v1.model_checks_pb2 import CheckModelRequest
from citewell.v1.models_pb2 import POOLING_MEAN, PROVIDER_ONNX, PURPOSE_EMBEDDING, PURPOSE_RERANKING, Model
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.models.embedding import embed_passages, embed_queries
from citewell_retrieval.models.local.files import find_model
from citewell_retrieval.models.local.settings import with_own_settings
from citewell_retrieval.models.reranking import relevance
from tests.support.waiting import eventually

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"

SENTENCES = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
MINILM_SIMILARITIES = [0.6660, 0.1046, 0.1411]
QUESTION = "How many people live in Berlin?"
ANSWERS = [
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
    "Berlin is well known for its museums.",
]
ANSWER_SCORES = [8.607138, -4.320078]

POSITIONS = "embeddings.position_embeddings.weight"

# Each test has an event loop of its own.
pytestmark = pytest.mark.filterwarnings("ignore:alru_cache detected event loop change")


def embedder(source, name="local", **fields):
    return Model(name=name, provider=PROVIDER_ONNX, purpose=PURPOSE_EMBEDDING, model=str(source), **fields)


def reranker(source, name="local"):
    return Model(name=name, provider=PROVIDER_ONNX, purpose=PURPOSE_RERANKING, model=str(source))


async def embed(source, texts, **fields):
    model = await with_own_settings(embedder(source, **fields))
    return (await embed_queries(model, texts)).astype(np.float32)


async def similarities(source):
    first, second, third = await embed(source, SENTENCES)
    return [first @ second, first @ third, second @ third]


def copy_model(source, folder):
    """Its weights are a link, so replace them with `save_weights`."""
    weights, _ = find_model(source)
    shutil.copytree(
        weights.parent, folder, ignore=shutil.ignore_patterns("*.safetensors"), dirs_exist_ok=True
    )
    (folder / "model.safetensors").symlink_to(weights)
    return folder


def save_weights(folder, tensors, renaming):
    renamed = {}
    for name, tensor in tensors.items():
        for old, new in renaming.items():
            name = name.replace(old, new)
        renamed[name] = tensor
    (folder / "model.safetensors").unlink()
    save_file(renamed, folder / "model.safetensors")


def update_json(path: Path, **fields):
    old = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(old | fields))


def add_module(folder, kind):
    modules = json.loads((folder / "modules.json").read_text())
    modules.insert(2, {"path": f"2_{kind}", "type": f"sentence_transformers.models.{kind}"})
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / f"2_{kind}").mkdir()
    return folder / f"2_{kind}"


@pytest.fixture
def minilm(tmp_path):
    return copy_model(MINILM, tmp_path / "minilm")


@pytest.mark.parametrize(
    ("source", "published"),
    [(MINILM, MINILM_SIMILARITIES), ("sentence-transformers/all-mpnet-base-v2", [0.6817, 0.0492, 0.0421])],
)
async def test_an_embedder_gives_the_published_similarities(source, published):
    assert await similarities(source) == pytest.approx(published, abs=0.0005)


async def test_a_reranker_gives_the_published_scores_and_takes_a_long_pair():
    scores = await relevance(reranker(CROSS_ENCODER), QUESTION, [*ANSWERS, "Walrus. " * 1000])
    assert scores[:2] == pytest.approx(ANSWER_SCORES, abs=0.001)
    assert scores[2] < ANSWER_SCORES[1]


async def test_the_same_weights_score_the_same_as_xlm_roberta(tmp_path):
    folder = copy_model(CROSS_ENCODER, tmp_path)
    tensors = load_file(folder / "model.safetensors")
    tensors[f"bert.{POSITIONS}"] = np.pad(tensors[f"bert.{POSITIONS}"], [(2, 0), (0, 0)])
    renaming = {"classifier": "classifier.out_proj", "bert.pooler": "classifier", "bert.": "roberta."}
    save_weights(folder, tensors, renaming)
    update_json(folder / "config.json", model_type="xlm-roberta", max_position_embeddings=514)
    assert await relevance(reranker(folder), QUESTION, ANSWERS) == pytest.approx(ANSWER_SCORES, abs=0.001)


async def test_the_same_weights_embed_the_same_as_distilbert_in_bfloat16(minilm):
    tensors = load_file(minilm / "model.safetensors")
    tensors[POSITIONS] += tensors.pop("embeddings.token_type_embeddings.weight")[0]
    renaming = {
        "encoder.": "transformer.",
        "self.query": "q_lin",
        "self.key": "k_lin",
        "self.value": "v_lin",
        "attention.output.dense": "attention.out_lin",
        "attention.output.LayerNorm": "sa_layer_norm",
        "intermediate.dense": "ffn.lin1",
        "output.dense": "ffn.lin2",
        "output.LayerNorm": "output_layer_norm",
    }
    save_weights(minilm, {name: each.astype(ml_dtypes.bfloat16) for name, each in tensors.items()}, renaming)
    config = {"dim": 384, "n_heads": 12, "n_layers": 6, "activation": "gelu", "max_position_embeddings": 512}
    (minilm / "config.json").write_text(json.dumps(config | {"model_type": "distilbert"}))
    assert await similarities(minilm) == pytest.approx(MINILM_SIMILARITIES, abs=0.005)


@pytest.mark.parametrize(
    "pooling", [{"pooling_mode": "cls"}, {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}]
)
async def test_its_own_pooling_holds_unless_the_model_states_one(minilm, pooling):
    update_json(minilm / "1_Pooling/config.json", **pooling)
    [usual] = await embed(MINILM, ["walrus"])
    [own] = await embed(minilm, ["walrus"])
    [stated] = await embed(minilm, ["walrus"], pooling=POOLING_MEAN)
    assert own @ usual < 0.9
    assert stated @ usual > 0.999


async def test_its_own_window_prompts_and_dense_layer_hold(minilm):
    update_json(minilm / "sentence_bert_config.json", max_seq_length=128)
    update_json(minilm / "config_sentence_transformers.json", prompts={"query": "ask ", "passage": "tell "})
    dense = add_module(minilm, "Dense")
    update_json(dense / "config.json", bias=False, activation_function="torch.nn.modules.linear.Identity")
    save_file({"linear.weight": np.eye(8, 384, dtype=np.float32)}, dense / "model.safetensors")

    model = await with_own_settings(embedder(minilm))
    [query] = await embed_queries(model, ["ice " * 125 + "walrus " * 100])
    [passage] = await embed_passages(model, ["otter"])
    expected = (await embed(MINILM, ["ask " + "ice " * 125, "tell otter"]))[:, :8]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert np.allclose([query, passage], expected, atol=0.002)


async def test_a_window_larger_than_the_encoder_s_is_cut_to_fit():
    texts = ["ice " * 510, "ice " * 510 + "walrus " * 400]
    fitting, longer = await embed(MINILM, texts, max_input_tokens=8000)
    assert np.array_equal(fitting, longer)


@pytest.mark.parametrize(
    ("file", "fields", "error"),
    [
        ("config.json", {"model_type": "qwen3"}, "its architecture, qwen3, doesn't load from safetensors"),
        ("config.json", {"position_embedding_type": "alibi"}, "bert with alibi positions"),
        ("config.json", {"hidden_act": "swiglu"}, "activation function swiglu is not supported"),
        ("config.json", {"num_hidden_layers": 7}, "its weights have no encoder.layer.6"),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, "its pooling, lasttoken, is not supported"),
        ("sentence_bert_config.json", {"max_seq_length": "long"}, "has settings that can't be read"),
    ],
)
async def test_what_is_not_supported_is_named(minilm, file, fields, error):
    update_json(minilm / file, **fields)
    with pytest.raises(ModelFailure, match=error):
        await embed(minilm, ["walrus"])


async def test_an_unknown_module_is_named(minilm):
    add_module(minilm, "LSTM")
    with pytest.raises(ModelFailure, match="its module LSTM is not supported"):
        await embed(minilm, ["walrus"])


def test_the_model_test_says_that_an_embedder_is_no_reranker(admin):
    result = admin.model_checks.CheckModel(CheckModelRequest(model=reranker(MINILM)))
    assert "it has no classifier, so it is not a reranker" in result.error


def test_a_collection_searches_with_both_by_their_names_on_the_hub(admin, name, folder):
    admin.apply(
        embedder(MINILM, f"{name}-embedder"),
        reranker(CROSS_ENCODER, f"{name}-reranker"),
        Collection(name=name, embedder=f"{name}-embedder", reranker=f"{name}-reranker"),
    )
    admin.add(name, folder({"a.txt": ANSWERS[1], "b.txt": ANSWERS[0]}))
    found = admin.search(name, QUESTION, explain=True)
    assert [hit.document for hit in found.hits] == ["b.txt", "a.txt"]
    assert {each.ranking for each in found.hits[0].explanation} >= {"vector", "rerank"}
    assert admin.get("collection", name).backlog == 0


def test_documents_are_embedded_again_when_the_model_s_own_settings_change(admin, name, folder, minilm):
    def similarity():
        return admin.search(name, "walrus", mode="vector", explain=True).hits[0].explanation[0].score

    admin.apply(embedder(minilm, name), Collection(name=name, embedder=name))
    admin.add(name, folder({"walrus.txt": "walrus"}))
    assert similarity() > 0.99
    update_json(minilm / "config_sentence_transformers.json", prompts={"document": "Taxes are due in May. "})
    eventually(lambda: similarity() < 0.9)
