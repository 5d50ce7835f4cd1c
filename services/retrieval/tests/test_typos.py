"""A search forgives typos, with the words of the documents that its caller may read."""

import secrets
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.collections_pb2 import Collection
from citewell_retrieval.search.typos import apply_corrections
from tests.support.edited_files import File
from tests.support.runs import payloads

FILES = {
    "family.md": "# Family\n\nTell your manager early. Maternity leave lasts 26 weeks. "
    "Forms are on the intranet.",
    "grades.md": "# Grades\n\nEach level has a salary band. Your level is reviewed yearly. "
    "A level has steps.",
    "expenses.md": "# Expenses\n\nReimbursement of a hotel or a guest house takes ten days.",
    "start.md": "# First day\n\nOnboarding starts at nine. Ask Jansen or Jensen about Kubernetes.",
    "errors.md": "# Errors\n\nPump KLM-4138 logs ERR_TIMEOUT in getUserName. "
    "Mail helpdesk@example.com about GDPR.",
    "trips.md": "# Trips\n\nA large group may raise its budget. KOWALCZYK has booking QXZPRT, van abcd7.",
    "network.md": "# Network\n\nThe Wi-Fi password is on the wiki.",
    "indemnite.md": "# Indemnité\n\nNous versons l'indemnité de transport à la fin de chaque mois.",
    "urlaub.md": "# Urlaub\n\nDie Kündigung ist schriftlich einzureichen, und die Frist beträgt drei Monate.",
}


@pytest.fixture(scope="module")
def policies(admin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    for path, text in FILES.items():
        (folder / path).write_text(text)
    name = f"policies{secrets.token_hex(4)}"
    admin.add(name, folder)
    return name


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
def test_maternty_leve_finds_maternity_leave(admin, policies, mode):
    found = admin.search(policies, "maternty leve", mode=mode)
    assert (found.corrected_query, found.hits[0].document) == ("maternity leave", "family.md")


@pytest.mark.parametrize(
    ("typed", "corrected"),
    [
        ("salary leve", "salary level"),
        ("Is there a Hotle?", "Is there a Hotel?"),
        ("reimbersment of KLM-4137", "reimbursement of KLM-4137"),
        ("jntranet forms", "intranet forms"),
        ("kuberntes", "kubernetes"),
        ("Frist der Kündigng", "Frist der Kündigung"),
        ("Quand est versée l'indemnté ?", "Quand est versée l'indemnité ?"),
        ("Wer kennt sich mit Kuberntes aus?", "Wer kennt sich mit Kubernetes aus?"),
        ("谁了解Kuberntes？", "谁了解Kubernetes？"),
        ("Wieviel bekomme ich für ein Hotle?", "Wieviel bekomme ich für ein Hotel?"),
        ("Who is Kowalczik?", "Who is Kowalczyk?"),
    ],
)
def test_a_typo_becomes_the_nearest_word_that_fits_the_query(admin, policies, typed, corrected):
    assert admin.search(policies, typed).corrected_query == corrected


@pytest.mark.parametrize(
    "query",
    [
        "paternity horse",
        "offboarding",
        "wifi password",
        "Jansen Jensen",
        "KLM-4137 4139 INV2024",
        "ERR_TIMEOUTT getUserNane GDPS",
        "helpdsk@example.com",
        '"hotle" `hotle`',
        "Ile dni urlopu dostanę na hotle?",
        "Wie lange ist die Frist?",
        "Wer zahlt die Reise?",
        "Quel est le salaire du groupe ?",
        "产假有多长？",
        "booking qxzpry",
        "van abcde",
    ],
)
def test_real_words_identifiers_and_other_languages_stay_as_typed(admin, policies, query):
    assert not admin.search(policies, query).HasField("corrected_query")


def test_exact_spelling_corrects_nothing(admin, policies):
    assert not admin.search(policies, "maternty", mode="keyword", exact_spelling=True).hits


def test_a_word_outside_the_filters_is_still_no_typo(admin, name, folder):
    admin.add(name, folder({"a.txt": "Ask Jansen.", "b.txt": "Ask Jensen."}))
    assert not admin.search(name, "Jansen", mode="keyword", paths=["b.txt"]).hits


def test_the_quoted_answer_has_the_sentence_that_was_meant(admin, policies):
    run = admin.ask("maternty leve", collections=policies)
    assert run.output.startswith("“Maternity leave lasts 26 weeks.” [1]")
    [notice] = payloads(admin.events(run.id), "notice")
    assert notice.message == "Searched for: maternity leave"


def test_words_that_the_caller_cant_read_change_nothing(admin, outsider, account, group, folder):
    # There are more of these near spellings than the index's fuzzy search takes by default.
    crowd = " ".join(f"zorbla{one}{two}" for one in "abcdefgh" for two in string.ascii_lowercase)
    crowd += " ".join(f" zorbla{letter}x zorbl{letter}xx" for letter in string.ascii_lowercase)
    outsider.add(group, folder({"theirs.txt": f"{crowd} quenteros"}))
    admin.apply(Collection(name=group, readers=["everyone"]))
    admin.add(group, folder({"open.md": "# One\nProject zorblaxxy.\n# Two\nProject wintermute."}))
    admin.add(group, folder({"closed.txt": "zorblaxx and falconet"}), readers=[f"group:{group}"])
    File(admin, group, "open.md").hide("wintermute")

    def corrected(client, query):
        return client.search(group, query).corrected_query

    colleague, insider = account().client, account(groups=[group]).client
    assert corrected(colleague, "zorblaxx") == "zorblaxxy"
    assert corrected(insider, "zorblaxx") == ""
    assert corrected(insider, "falconnet") == "falconet"
    assert [corrected(colleague, typo) for typo in ("falconnet", "quenteross", "wintermutte")] == ["", "", ""]


@given(
    st.from_regex(r"\w{0,3}[-_./@\d]", fullmatch=True),
    st.from_regex(r"[-_./@]?\d\w{0,3}|[A-Z]\w{0,3}|[-_./@]\w{1,3}", fullmatch=True),
)
def test_a_typo_within_an_identifier_is_never_replaced(before, after):
    identifiers = f"{before}leve leve{after} LEVE"
    assert apply_corrections(f"{identifiers} leve", {"leve": "leave"}) == f"{identifiers} leave"
