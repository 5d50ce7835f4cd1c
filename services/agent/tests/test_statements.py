"""Each statement's words are checked against the sources."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.codec import to_json
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell_agent.evidence.check import check
from tests.support.language_models import LocalModels

TEXTS = [
    "Staff may not work for a competitor while they are employed here. Side jobs need the written approval "
    "of Maria Lopez, who leads the people team. Gifts from suppliers are forbidden.",
    "Full-time staff get 28 days of paid vacation each calendar year. Part-time staff get a share of that "
    "in proportion to their hours. You must ask your manager before a long break. Unused days expire at "
    "the end of the winter.",
    "Northwind made a net profit of $48 million. Sales in Europe fell by 4%, mainly because of weak demand. "
    "Northwind acquired Fabrikam from Contoso.",
    "The following are not reimbursed:\n\n- alcohol\n- parking fines\n\n"
    "Train tickets are reimbursed in full. Laptops must be encrypted, and are replaced when they break.",
    "| Office | Manager | Canteen |\n|---|---|---|\n"
    "| Oslo | Ingrid Dahl | yes |\n| Lisbon | Rui Costa | no |",
]
SOURCES = [
    Source(number=number, kind=SOURCE_KIND_PASSAGE, document=f"{number}.md", text=text)
    for number, text in enumerate(TEXTS, 1)
]


def checked(answer, question="", models=None):
    return to_json(check(answer, SOURCES, question, models=models or LocalModels()))


def statuses(answer, question=""):
    return [each["status"] for each in checked(answer, question)["statements"]]


def words_behind(statement):
    return TEXTS[statement["source"] - 1][statement["source_start"] : statement["source_end"]]


@pytest.mark.parametrize(
    "answer",
    [
        "Staff may not work for a competitor [1].",
        "No, you can't work for a competitor while you are employed here [1].",
        "No. Working for a competitor is not allowed [1].",
        "Employees are prohibited from working for competitors [1].",
        "You need Maria Lopez's written approval for a side job [1].",
        "You may not accept gifts from suppliers [1].",
        "Maria Lopez is the head of the people team [1].",
        "You get 28 days of paid vacation a year [2].",
        "According to the handbook, full-time employees are entitled to **28 days** of paid leave [2].",
        "It is 28 days [2].",
        "Vacation for part-time staff is proportional to their hours [2].",
        "Before a long break, you have to ask your manager [2].",
        "Northwind's net income was $48 million [3].",
        "Northwind was profitable, earning $48 million [3].",
        "European sales declined 4% due to weak demand [3].",
        "Fabrikam was bought by Northwind [3].",
        "Alcohol is not reimbursed [4].",
        "You can't claim these:\n- alcohol [4]\n- parking fines [4]",
        "The company fully reimburses train tickets [4].",
        "[Train tickets](https://rail.example.com/book) are reimbursed in full [4].",
        "Ingrid Dahl is the manager of the Oslo office [5].",
        "The Lisbon office has no canteen [5].",
        "| Office | Manager |\n|---|---|\n| Lisbon | Rui Costa [5] |\n| Other | — |",
        "## Vacation\n\nSure! Here is what I found:\n\n- Full-time staff get 28 days [2].\n\nAnything else?",
    ],
)
def test_a_faithful_answer_is_verified_in_any_wording(answer):
    evidence = checked(answer)
    assert (evidence["verdict"], evidence["findings"]) == ("verified", [])


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("Staff may work for a competitor [1].", "may not work"),
        ("Yes, you can work for a competitor while you are employed here [1].", "may not work"),
        ("Working for a competitor is allowed [1].", "may not work"),
        ("Gifts from suppliers are allowed [1].", "forbidden"),
        ("Side jobs don't need written approval [1].", "need the written"),
        ("Unused days never expire [2].", "expire"),
        ("Full-time staff get 28 days of unpaid vacation [2].", "paid vacation"),
        ("You must ask your manager after a long break [2].", "before"),
        ("Northwind made a net loss of $48 million [3].", "net profit"),
        ("Northwind lost $48 million [3].", "net profit"),
        ("Sales in Europe rose by 4% [3].", "fell"),
        ("European sales grew 4% [3].", "fell"),
        ("There was a 4% increase in sales in Europe [3].", "fell"),
        ("Sales in Europe fell by 4%, mainly because of strong demand [3].", "weak"),
        ("Alcohol is reimbursed [4].", "alcohol"),
        ("Train tickets are not reimbursed [4].", "in full"),
        (
            "Side jobs need the written approval of Maria Lopez of the people team, and gifts from suppliers "
            "are not forbidden while staff are employed here [1].",
            "forbidden",
        ),
        ("Gifts from suppliers are not forbidden [1].", "forbidden"),
        ("Laptops need not be encrypted [4].", "must be"),
    ],
)
def test_a_statement_that_turns_its_source_round_is_contradicted(answer, words):
    evidence = checked(answer)
    [statement] = evidence["statements"]
    assert (evidence["verdict"], statement["status"]) == ("degraded", "contradicted")
    assert words in words_behind(statement)


@pytest.mark.parametrize(
    "answer",
    [
        "Side jobs need the written approval of Peter Brandt [1].",
        "Peter Brandt leads the people team [1].",
        "Susan leads the people team [1].",
        "Northwind acquired Tailspin from Contoso [3].",
        "Fabrikam acquired Northwind from Contoso [3].",
        "Sales in Asia fell by 4% [3].",
        "Part-time staff get 28 days of paid vacation [2].",
        "Full-time staff get 28 days of paid vacation and a company car [2].",
        "Rui Costa is the manager of the Oslo office [5].",
        "The Lisbon office has a canteen [5].",
        "These are reimbursed:\n- alcohol [4]\n- train tickets [4]",
        "Staff may not work for a competitor [2].",
    ],
)
def test_an_invented_or_misplaced_detail_is_not_verified(answer):
    evidence = checked(answer)
    assert evidence["verdict"] == "degraded"
    assert {each["status"] for each in evidence["statements"]} != {"supported"}


@pytest.mark.parametrize(
    "added",
    [
        "Lunch is free.",
        "Staff also get a company car.",
        "Unused days are paid out in cash.",
        "You can also buy extra days from your colleagues.",
        "Managers rarely refuse such requests during the summer.",
        "Vacation is mandatory.",
    ],
)
@pytest.mark.parametrize("layout", ["{} {}", "{}\n\n{}", "- {}\n- {}"])
def test_an_added_sentence_is_checked_though_it_has_no_marker(layout, added):
    answer = layout.format("Full-time staff get 28 days of paid vacation [2].", added)
    first, second = checked(answer)["statements"]
    assert (first["status"], answer[second["start"] : second["end"]]) == ("supported", added)
    assert second["status"] != "supported"


def test_a_true_sentence_with_no_marker_may_rest_on_any_source():
    _, unmarked = checked("You get 28 days [2]. Train tickets are reimbursed in full.")["statements"]
    assert (unmarked["status"], unmarked["source"]) == ("supported", 4)
    assert words_behind(unmarked) == "Train tickets are reimbursed in full."


def test_a_marker_may_point_to_the_passage_beside_the_right_one():
    sources = [Source(number=n, document="a.md", position=n, text=text) for n, text in enumerate(TEXTS, 1)]
    beside, afar = (check(f"Gifts from suppliers are forbidden [{n}].", sources) for n in (2, 3))
    assert (to_json(beside)["verdict"], beside.statements[0].source) == ("verified", 1)
    assert to_json(afar)["verdict"] == "degraded"


def test_repeating_the_question_supports_nothing():
    assert statuses("Yes, staff get a company car [2].", "Do staff get a company car?") != ["supported"]
    assert statuses("You get 28 days of PTO [2].", "How much PTO do I get?") == ["supported"]


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Can I accept gifts from suppliers?", "Yes [1].", ["unsupported"]),
        ("Are parking fines reimbursed?", "Yes [4].", ["contradicted"]),
        ("Are parking fines reimbursed?", "No [4].", ["supported"]),
        (
            "May I work for a competitor?",
            "Yes, you can. Laptops must be encrypted [4].",
            ["contradicted", "supported"],
        ),
        ("Are laptops encrypted?", "Absolutely! Laptops must be encrypted [4].", ["supported"]),
        (
            "How much vacation is there?",
            "It depends on your hours. Full-time staff get 28 days [2].",
            ["supported"],
        ),
    ],
)
def test_a_bare_reply_counts_only_if_a_source_settles_it_or_nothing_else_is_said(question, answer, expected):
    assert statuses(answer, question) == expected


@pytest.mark.parametrize(
    "title",
    [
        "## Staff may work for a competitor",
        "**Yes, you can work for a competitor**",
        "Staff may work for a competitor:",
    ],
)
def test_a_title_that_states_something_is_checked(title):
    assert statuses(f"{title}\n\nLaptops must be encrypted [4].") == ["contradicted", "supported"]


def verdict(source, answer):
    return to_json(check(answer, [Source(number=1, text=source)], models=LocalModels()))["verdict"]


@pytest.mark.parametrize(
    ("source", "faithful", "unfaithful"),
    [
        ("Only managers may open the safe.", "Managers may open the safe", "Everyone may open the safe"),
        ("Some offices have a sauna.", "There is a sauna in some offices", "Offices have a sauna"),
        ("Staff should lock their screens.", "You should lock your screen", "Staff must lock their screens"),
        ("It is not true that interns get a car.", "Interns don't get a car", "Interns get a car"),
        (
            "Veltrazine lowered blood pressure.",
            "Blood pressure fell with Veltrazine",
            "Zentrafil lowered blood pressure",
        ),
        ("Norvik acquired Baltec.", "Baltec was bought by Norvik", "Nordtek was bought by Norvik"),
        ("Staff must not smoke indoors.", "Staff may not smoke indoors", "Staff may smoke indoors"),
        (
            "Staff must not work for a competitor while employed.",
            "Key points:\n\n- Staff are not allowed to work for a competitor",
            "Key points:\n\n- Employees are allowed to work for a competitor",
        ),
        (
            "The monthly fee is £12,000.",
            "According to the attached contract, the monthly fee is £12000",
            "The yearly fee is £12,000",
        ),
        (
            "In € million\n\n| | 2023 |\n|---|---|\n| Revenue | 5,120 |",
            "| | 2023 |\n|---|---|\n| Revenue | €5,120 |\n\nAll amounts are in millions",
            "| | 2023 |\n|---|---|\n| Revenue | €5,120 |\n\nAll amounts are in billions",
        ),
        (
            "| | 2023 | 2022 |\n|---|---|---|\n| Revenue | 510 | 400 |\n\nHigher prices lifted revenue.",
            "Revenue rose to 510 in 2023, driven by higher prices",
            "Revenue rose to 510 in 2023, driven by strong demand",
        ),
        ("Overtime is not paid.", "Overtime is unpaid", "Overtime is paid"),
        (
            "## Forbidden items\n\n- Knives\n- Fireworks",
            "Knives are forbidden",
            "## Allowed items\n\n- Knives",
        ),
        (
            "Maria Keller leads the people team, and Tom Becker leads sales. Maria signs all new contracts.",
            "Keller signs all new contracts",
            "Becker signs all new contracts",
        ),
        (
            'Ms Keller was firm. "We will open the new plant," she said. "Nobody loses a job."',
            'She said: "We will open the new plant. Nobody loses a job."',
            'She said: "We will close the new plant. Nobody loses a job."',
        ),
    ],
)
def test_a_small_word_can_decide(source, faithful, unfaithful):
    assert [verdict(source, f"{answer} [1].") for answer in (faithful, unfaithful)] == [
        "verified",
        "degraded",
    ]


@pytest.mark.parametrize(
    "added", ["Laptops are free.", "Managers get free train tickets.", "The canteen has a terrace."]
)
def test_a_short_invention_is_found_in_a_long_answer(added):
    copied = " ".join(f"{text} [{number}]" for number, text in enumerate(TEXTS[:3], 1))
    *others, last = statuses(f"{copied}\n\n{added}")
    assert (set(others), last == "supported") == ({"supported"}, False)


def test_the_model_gets_only_what_the_cheaper_methods_leave():
    models = LocalModels()
    answer = (
        "Gifts from suppliers are forbidden [1]. Sales in Europe rose by 4% [3]. "
        "Penguins huddle together through Antarctic storms. The company fully reimburses train tickets [4]."
    )
    methods = [each["method"] for each in checked(answer, models=models)["statements"]]
    assert methods == ["match", "overlap", "overlap", "entailment"]
    assert models.pairs[0] == (
        "Train tickets are reimbursed in full.",
        "The company fully reimburses train tickets.",
    )


SENTENCES = st.sampled_from(
    [
        ("Gifts from suppliers are forbidden", 1),
        ("Unused days expire at the end of the winter", 2),
        ("Northwind made a net profit of $48 million", 3),
        ("Train tickets are reimbursed in full", 4),
    ]
)
STYLES = st.sampled_from(
    ["{} [{}].", "{}.[{}]", "{}. [{}]", "**{}** [{}].", "{}【{}】.", "😀 {} [Source {}]!"]
)
LAYOUTS = st.sampled_from([" ", "\n", "\n\n", "\n- ", "\n\n1. ", "\r\n"])


@given(st.lists(st.tuples(SENTENCES, STYLES, LAYOUTS), min_size=1, max_size=6))
def test_each_sentence_is_one_statement_however_it_is_laid_out(parts):
    written = [style.format(*sentence) for sentence, style, _ in parts]
    answer = "".join(before + text for text, (_, _, before) in zip(written, parts, strict=True))
    statements = check(answer, SOURCES).statements
    assert [answer[each.start : each.end] for each in statements] == written
    assert [each.source for each in statements] == [number for (_, number), _, _ in parts]
