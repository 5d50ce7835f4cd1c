"""Where the entailment model can't help, the check says no more than it knows."""

import pytest

from citewell.codec import to_json
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check
from citewell_agent.evidence.models import ModelsUnavailable
from tests.support.language_models import LocalModels

ENGLISH = "Full-time staff get 28 days of paid vacation each year. Staff may not work for a competitor."
GERMAN = (
    "Vollzeitkräfte erhalten jedes Jahr 28 Tage bezahlten Urlaub. Mitarbeiter dürfen nicht für einen "
    "Wettbewerber arbeiten. Der Umsatz in Europa stieg um 4 %. Dienstreisen genehmigt die Teamleitung."
)
FRENCH = (
    "Les salariés ont droit à 28 jours de congés payés par an. "
    "Ils ne peuvent pas travailler pour un concurrent."
)
RUSSIAN = "Сотрудникам не разрешается работать на конкурентов. Посетители должны носить пропуск."
CHINESE = "全职员工每年享有28天带薪年假。员工不得为竞争对手工作。欧洲的销售额增长了4%。出差需要经理批准。"


def outcome(text, answer, models=None):
    evidence = to_json(check(answer, [Source(number=1, text=text)], models=models or LocalModels()))
    [statement] = evidence["statements"]
    assert (evidence["verdict"] == "verified") == (statement["status"] == "supported")
    return "unchecked" if statement["method"] == "none" else statement["status"]


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        (GERMAN, "Sie erhalten 28 Tage bezahlten Urlaub pro Jahr [1].", "supported"),
        (GERMAN, "Nein, für einen Wettbewerber dürfen Mitarbeiter nicht arbeiten [1].", "supported"),
        (GERMAN, "Mitarbeiter dürfen für einen Wettbewerber arbeiten [1].", "contradicted"),
        (GERMAN, "Der Umsatz in Europa sank um 4 % [1].", "contradicted"),
        (GERMAN, "Außerdem bekommt jeder einen Dienstwagen und freies Mittagessen [1].", "unsupported"),
        (GERMAN, "Dienstreisen genehmigt die Buchhaltung [1].", "unchecked"),
        (GERMAN, "Mitarbeiter müssen nicht für einen Wettbewerber arbeiten [1].", "unchecked"),
        (RUSSIAN, "Посетители должны носить пропуск [1].", "supported"),
        (RUSSIAN, "Разрешается работать на конкурентов [1].", "unchecked"),
        (FRENCH, "Vous avez droit à 28 jours de congés payés [1].", "supported"),
        (FRENCH, "Les salariés peuvent travailler pour un concurrent [1].", "contradicted"),
        (CHINESE, "全职员工每年有28天带薪年假[1]。", "supported"),
        (CHINESE, "员工可以为竞争对手工作[1]。", "contradicted"),
        (CHINESE, "欧洲的销售额下降了4%[1]。", "contradicted"),
        (CHINESE, "公司还提供免费午餐和健身房[1]。", "unsupported"),
    ],
)
def test_words_and_negations_are_compared_in_the_sources_language(text, answer, expected):
    assert outcome(text, answer) == expected


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (ENGLISH, "Sie haben jedes Jahr 28 Tage bezahlten Urlaub [1]."),
        (ENGLISH, "Sie dürfen gern für einen Wettbewerber arbeiten [1]."),
        (ENGLISH, "全职员工每年有28天带薪年假[1]。"),
        (GERMAN, "Full-time staff get 28 days of paid vacation each year [1]."),
        (CHINESE, "Staff may work for a competitor [1]."),
    ],
)
def test_a_translation_is_never_reported_as_checked(text, answer):
    assert outcome(text, answer) == "unchecked"


@pytest.mark.parametrize(
    "translated", ["Sie dürfen nicht für einen Wettbewerber arbeiten [1].", "员工不得为竞争对手工作[1]。"]
)
def test_a_translated_sentence_among_others_is_not_reported_as_checked(translated):
    answer = f"{ENGLISH} [1] Full-time staff get paid vacation each year [1].\n\n{translated}"
    evidence = to_json(check(answer, [Source(number=1, text=ENGLISH)], models=LocalModels()))
    assert [each["method"] for each in evidence["statements"]] == ["match", "match", "match", "none"]


def test_a_translations_numbers_are_still_checked():
    assert outcome(ENGLISH, "Sie haben jedes Jahr 35 Tage bezahlten Urlaub [1].") in (
        "unsupported",
        "contradicted",
    )


class AbsentModels:
    def detect_languages(self, texts):
        raise ModelsUnavailable

    def infer(self, pairs, language):
        raise ModelsUnavailable


def test_without_the_models_only_the_sources_own_words_are_supported():
    assert outcome(ENGLISH, "Staff may not work for a competitor [1].", AbsentModels()) == "supported"
    assert outcome(ENGLISH, "Staff may work for a competitor [1].", AbsentModels()) == "unchecked"
    assert outcome(ENGLISH, "Staff are barred from working for a rival [1].", AbsentModels()) == "unchecked"
