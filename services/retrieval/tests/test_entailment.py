"""The entailment model, and the service that runs it."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.errors import FailedPrecondition, InvalidArgument
from citewell_common.internal.v1.entailment_pb2 import InferRequest, TextPair
from citewell_common.settings import EntailmentSettings
from citewell_retrieval.entailment import EntailmentService
from citewell_retrieval.models.local.entailment import EntailmentModel, Inference
from tests.support.entailment import write_entailment_model

FILLER = "The office has a kitchen on each floor. "
# The probabilities of entailment and contradiction that transformers 5.27 gives with torch.
REFERENCE = [
    ("Staff may not work for a competitor.", "Staff may work for a competitor.", (0.0078, 0.9693)),
    ("A man is eating pizza.", "A man eats something.", (0.9715, 0.0004)),
    ("Parking is free for staff.", "Most people come by car.", (0.0141, 0.0170)),
    # Distances of over 128 tokens share buckets, and the last premise is cut.
    ("Leave is granted by a manager. " + FILLER * 45, "A director may grant leave.", (0.3744, 0.2459)),
    ("Parking is free. " + FILLER * 200, "Parking costs little.", (0.2492, 0.0028)),
]
PAIR = TextPair(premise="It rains.", hypothesis="It is wet.")


@pytest.fixture(scope="module")
def built_in():
    return EntailmentModel()


def probabilities(inference):
    return inference.entailment, inference.contradiction


def test_in_32_bits_it_gives_what_transformers_gives():
    model = EntailmentModel(allow_8_bits=False)
    for premise, hypothesis, expected in REFERENCE:
        assert probabilities(model.compare(premise, hypothesis)) == pytest.approx(expected, abs=0.0002)


@pytest.mark.parametrize(("premise", "hypothesis", "expected"), REFERENCE, ids=range(len(REFERENCE)))
def test_in_8_bits_it_gives_nearly_the_same(built_in, premise, hypothesis, expected):
    assert probabilities(built_in.compare(premise, hypothesis)) == pytest.approx(expected, abs=0.1)


def test_a_premise_loses_its_end_and_a_hypothesis_never_does(built_in):
    premise = FILLER * 100
    hypothesis = FILLER * 35  # more than half of the window
    whole = built_in.compare(premise, hypothesis)
    assert built_in.compare(premise + "It has no lift.", hypothesis) == whole
    assert built_in.compare(premise, hypothesis.removesuffix("floor. ") + "roof.") != whole
    assert built_in.compare(premise, premise) == Inference(entailment=0, contradiction=0)


@settings(max_examples=30)
@given(premise=st.text(), hypothesis=st.text() | st.just("[SEP] [CLS]"))
def test_any_text_gives_probabilities(built_in, premise, hypothesis):
    inference = built_in.compare(premise, hypothesis)
    assert min(probabilities(inference)) >= 0
    assert sum(probabilities(inference)) <= 1.0001


def serving(source, languages="en"):
    return EntailmentService(EntailmentSettings(entailment_model=source, entailment_languages=languages))


@pytest.mark.parametrize("form", ["safetensors", "onnx"])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"NEUTRAL": 0.1, "CONTRADICTION": 0.2, "ENTAILMENT": 0.7}, (0.7, 0.2)),
        ({"entailment": 0.4, "not_entailment": 0.6}, (0.4, 0)),
    ],
)
async def test_a_replacement_is_read_by_its_labels_for_its_languages(tmp_path, form, labels, expected):
    service = serving(write_entailment_model(tmp_path, labels, form=form), "DE, fr")
    long_pair = TextPair(premise=FILLER * 100, hypothesis="Es regnet.")
    [inference] = (await service.infer(None, InferRequest(pairs=[long_pair], language="de"))).pairs
    assert probabilities(inference) == pytest.approx(expected, abs=0.0001)
    assert not (await service.infer(None, InferRequest(pairs=[PAIR], language="en"))).knows_language


async def test_a_model_that_cannot_be_run_is_named_and_tried_again(tmp_path):
    service = serving(str(tmp_path))
    request = InferRequest(pairs=[PAIR], language="en")
    with pytest.raises(FailedPrecondition, match=f"{tmp_path} can't be run: .* it has no .*safetensors"):
        await service.infer(None, request)
    write_entailment_model(tmp_path, {"LABEL_0": 0.5, "LABEL_1": 0.5})
    with pytest.raises(FailedPrecondition, match=r"no label 'entailment' \(it has label_0, label_1\)"):
        await service.infer(None, request)
    write_entailment_model(tmp_path, {"entailment": 0.5, "neutral": 0.5})
    assert len((await service.infer(None, request)).pairs) == 1


async def test_calls_take_turns_and_a_cancelled_one_spoils_no_other(tmp_path):
    service = serving(write_entailment_model(tmp_path, {"entailment": 0.5, "neutral": 0.5}))
    cancelled, long, short = (
        asyncio.create_task(service.infer(None, InferRequest(pairs=[PAIR] * count, language="en")))
        for count in (1, 1000, 1)
    )
    await asyncio.sleep(0)  # the first has begun to load the model
    cancelled.cancel()
    assert len((await short).pairs) == 1
    assert not long.done()
    assert len((await long).pairs) == 1000


@pytest.mark.parametrize("languages", ["", "english", "en;de"])
def test_languages_are_given_by_their_codes(monkeypatch, languages):
    monkeypatch.setenv("CITEWELL_ENTAILMENT_LANGUAGES", languages)
    with pytest.raises(InvalidArgument, match=r"CITEWELL_ENTAILMENT_LANGUAGES: .*like en,de,fr"):
        EntailmentSettings.from_environment()
