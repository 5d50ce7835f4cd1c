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
        "Goodbye, and good luck with the move!",
        "You're right, and I apologize for the confusion.",
        "I'm sorry you're not feeling well. Get well soon!",
        "I'm sorry, but I can't share other people's salaries. Please contact HR.",
        "As an AI assistant, I don't have the ability to book leave.",
        "That's outside what I can help with.",
        "To give you an accurate answer, I need more details:\n\n1. Where do you work?",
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
    assert not evidence["not_covered"]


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
        "I looked through the handbook but didn't see anything on pets.",
        "The passages cover travel, but none of them address pets.",
        "Daar staat niets over in het handboek.",
        "申し訳ありませんが、資料にはその情報が記載されていません。",
        "That isn't something the handbook addresses.",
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
        "Although the handbook doesn't say so, staff may work for a competitor.",
        "While the documents don't mention dogs, you can bring them on Fridays.",
        "Staff get 45 days of leave, which is not mentioned in the handbook.",
        "The handbook doesn't mention dogs because they are banned.",
        "The backup files do not include customer passwords [1].",
        "I'm happy to confirm that staff may work for a competitor.",
        "Let me be clear: staff may work for a competitor.",
        "Since parking is free, would you like a permit?",
        "The handbook does not provide paid vacation [1].",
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
