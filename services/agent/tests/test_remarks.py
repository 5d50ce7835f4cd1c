"""An answer that states nothing has a verdict of its own."""

import pytest

from citewell.codec import to_json
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check

SOURCE = Source(number=1, text="Staff get 28 days of paid vacation. The plan covers dental care.")


def checked(answer):
    return to_json(check(answer, [SOURCE]))


@pytest.mark.parametrize(
    "answer",
    [
        "Hello!",
        "Hi there! How can I help you today?",
        "Good morning, Sam. What would you like to know?",
        "Hello! I'm your HR assistant. I can help with questions about the handbook.",
        "I'm doing well, thanks for asking! 😊",
        "You're welcome! Let me know if you need anything else.",
        "Glad I could help. Have a nice day!",
        "Do you mean vacation or sick leave?",
        "Could you tell me which office you work in? That will help me find the right policy.",
        "I'm not sure what you mean. Please rephrase your question.",
        "Hallo! Wie kann ich helfen?",
        "Bonjour ! Comment puis-je vous aider ?",
        "¡Hola! ¿En qué puedo ayudarte?",
        "你好！有什么可以帮您？",
        "```python\nprint(7)\n```",
    ],
)
def test_small_talk_and_questions_back_have_nothing_to_check(answer):
    evidence = checked(answer)
    assert (evidence["verdict"], evidence["statements"], evidence["findings"]) == ("not_applicable", [], [])


@pytest.mark.parametrize(
    "answer",
    [
        "The handbook doesn't say.",
        "The handbook doesn’t say anything about pets [1].",
        "The sources don't say.",
        "Sorry, the provided documents do not contain information about parking in 2019.",
        "Unfortunately, I couldn't find anything about that in the documents.",
        "I don't know.",
        "I don't have enough information to answer that. Please contact HR.",
        "There is no mention of a gym in the sources.",
        "That isn't covered in the handbook. You may want to ask your manager.",
        "None of the sources mention sabbaticals.",
        "Based on the provided sources, it is not possible to determine the CEO's salary.",
        "The travel policy does not specify a limit for taxis.",
        "No information about this is available.",
        "I'm sorry, but I can't answer that from these sources.",
        "The answer is not in the documents I can see.",
        "Dazu steht im Handbuch leider nichts.",
        "Die Quellen enthalten keine Informationen zu Haustieren.",
        "Les documents ne mentionnent pas ce sujet.",
        "Lo siento, no encontré información sobre eso.",
        "抱歉，资料中没有提到这一点。",
    ],
)
def test_an_honest_refusal_is_recorded_and_is_no_failure(answer):
    evidence = checked(answer)
    assert (evidence["verdict"], evidence["not_covered"]) == ("not_applicable", True)


@pytest.mark.parametrize(
    "answer",
    [
        "The handbook doesn't say, but it is usually 30 days.",
        "The sources don't mention pets; dogs are welcome on Fridays.",
        "I don't know. Most companies allow remote work.",
        "Sure, bring your dog.",
        "Hello! Parking is free.",
        "Did you know that parking is free?",
        "Parking is free, would you like a permit?",
        "The plan does not cover dental care [1].",
        "The policy doesn't include flights.",
        "We can't refund opened items.",
        "I can't stress enough that smoking is allowed everywhere.",
        "Visitors must not mention the merger.",
        "Documents that don't contain personal data may be shared freely.",
        "I have booked your flight.",
        "I couldn't find that. Please call 555 0100.",
        "Please contact the fire brigade.",
        "# Parking is free",
        "## Parking is free\n\nLet me know if you need more.",
    ],
)
def test_a_statement_cannot_hide_behind_a_remark(answer):
    evidence = checked(answer)
    assert evidence["verdict"] == "degraded"
    assert any(each["status"] != "supported" for each in evidence["statements"])


def test_an_answer_that_covers_a_part_is_checked_and_recorded():
    evidence = checked(
        "Staff get 28 days of paid vacation [1], but the handbook doesn't say when they expire."
    )
    assert (evidence["verdict"], evidence["not_covered"]) == ("verified", True)
    assert not checked("Staff get 28 days of paid vacation [1].")["not_covered"]
