"""Which documents a request for a summary or a comparison names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.documents_pb2 import Document
from citewell_agent.whole.naming import Request, find_naming

TITLES = {
    "policies/moonlighting.md": "Moonlighting",
    "travel-2024.pdf": "Travel Policy 2024",
    "travel-2025.pdf": "Travel Policy 2025",
    "travel-2026.pdf": "Travel Policy 2026",
    "holidays-2025.md": "Holidays 2025",
    "a.docx": "a.docx",
    "b.docx": "b.docx",
    "data.docx": "data.docx",
    "notes.md": "Notes",
    "board notes.md": "Board",
    "sales/README.md": "Selling",
    "ops/README.md": "Operations",
    "vacation.md": "Vacation days",
    "interns.md": "Interns",
    "contractors.md": "Contractors",
    "conduct.md": "Code of Conduct",
    "it.md": "IT Policy",
    "staff.pdf": "Employee Handbook",
    "training.md": "Security Awareness Training for Suppliers",
    "ACME_2022_10K.pdf": "Form 10-K",
    "ACME_2023_10K.pdf": "Form 10-K",
    "GLOBEX_2022_10K.pdf": "Form 10-K",
    "NORTHWIND_2023_10K.pdf": "NORTHWIND_2023_10K.pdf",
    "rk.pdf": "Reisekostenrichtlinie",
    "tt.md": "Politique de télétravail",
    "jz.md": "兼职政策",
    "ot.md": "Отпуск",
}
DOCUMENTS = [Document(collection="all", path=path, title=title) for path, title in TITLES.items()]
MOONLIGHTING = ["policies/moonlighting.md"]


def naming_of(text):
    request = Request(text)
    return find_naming(request, DOCUMENTS) if request.asks_for_whole else None


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("summarize moonlighting.md", MOONLIGHTING),
        ("Summarise `policies/Moonlighting.MD`.", MOONLIGHTING),
        ("give me an overview of the Moonlighting policy", MOONLIGHTING),
        ("tl;dr of moonlighting", MOONLIGHTING),
        ("TLDR moonlighting in 3 bullet points please", MOONLIGHTING),
        ("What is moonlighting.md about?", MOONLIGHTING),
        ("What are the key points of the policy on moonlighting?", MOONLIGHTING),
        ("My boss wants a summary of moonlighting.md for a board meeting", MOONLIGHTING),
        ("and moonlighting.md?", MOONLIGHTING),
        ("Explain moonlighting.md", MOONLIGHTING),
        ("I need a thorough summary of every section of moonlighting.md", MOONLIGHTING),
        ("compare the 2025 and 2026 travel policies", ["travel-2025.pdf", "travel-2026.pdf"]),
        ("travel policy 2024 vs 2026", ["travel-2024.pdf", "travel-2026.pdf"]),
        ("What changed from the 2024 travel policy to the 2025 one?", ["travel-2024.pdf", "travel-2025.pdf"]),
        ("Compare the travel policies", ["travel-2024.pdf", "travel-2025.pdf", "travel-2026.pdf"]),
        ("what's different between a.docx and b.docx", ["a.docx", "b.docx"]),
        ("How does b.docx differ from the code of conduct document?", ["b.docx", "conduct.md"]),
        ("summarize board notes.md", ["board notes.md"]),
        ("summarize ops/README.md", ["ops/README.md"]),
        ("Sum up the Code of Conduct", ["conduct.md"]),
        ("summarize the IT policy", ["it.md"]),
        ("summarize the handbook", ["staff.pdf"]),
        ("Summarize Acme's 2023 annual report", ["ACME_2023_10K.pdf"]),
        (
            "compare the Acme 2023 10-K with the Globex 2022 10-K",
            ["ACME_2023_10K.pdf", "GLOBEX_2022_10K.pdf"],
        ),
        ("an overview of North Wind's 2023 report", ["NORTHWIND_2023_10K.pdf"]),
        ("Fasse bitte die Reisekostenrichtlinie kurz zusammen", ["rk.pdf"]),
        ("Was ist der Unterschied zwischen a.docx und b.docx?", ["a.docx", "b.docx"]),
        ("Peux-tu résumer la politique de teletravail ?", ["tt.md"]),
        ("Hazme un resumen de moonlighting.md", MOONLIGHTING),
        ("请总结一下兼职政策", ["jz.md"]),
        ("比较a.docx和b.docx", ["a.docx", "b.docx"]),
        ("moonlighting.mdを要約してください", MOONLIGHTING),
        ("Сделай краткое содержание документа «Отпуск»", ["ot.md"]),
    ],
)
def test_a_request_for_all_of_some_documents(text, paths):
    naming = naming_of(text)
    assert [document.path for document in naming.documents] == paths
    assert (naming.focus, naming.has_other_words, naming.is_ambiguous) == ("", False, False)


@pytest.mark.parametrize(
    "text",
    [
        "Compare vacation days for interns and contractors",
        "summarize the rules on moonlighting",
        "Summarize vacation for interns",
        "Who approves the travel policy?",
        "What was the revenue in ACME_2023_10K.pdf?",
        "What is the hotel limit in summary.md?",
        "summarize the security policy",
        "summarize the Initech 2023 report",
        "summarize missing.md",
        "summarize hr/README.md",
        "summarize this",
    ],
)
def test_other_requests_name_no_document(text):
    assert naming_of(text) is None


@pytest.mark.parametrize(
    ("text", "focus"),
    [
        ("Summarize the risk factors in ACME_2023_10K.pdf", "risk factors"),
        ("summarize what the employee handbook says about parking", "parking"),
        ("How does revenue compare in Acme's 2022 and 2023 reports?", "revenue"),
        ("Did revenue in Acme's 2023 report differ from the 2022 report?", "revenue"),
        ("summarize the Acme 2023 report's risk factors", "risk factors"),
        ("What was the total in the summary of a.docx?", "total"),
        ("For a.docx and b.docx, list the fees", "fees"),
        ("Compare the margins of Acme 2022 and Acme 2023 in their reports", "margins"),
    ],
)
def test_a_request_may_want_only_one_thing_from_a_document(text, focus):
    assert naming_of(text).focus == focus


@pytest.mark.parametrize(
    ("text", "points_back"),
    [
        ("tl;dr", True),
        ("Summarize it for my manager", True),
        ("can you summarize this document in 100 words?", True),
        ("Fass das bitte zusammen", True),
        ("总结一下这个文件", True),
        ("Summarize this year's changes", False),
        ("summarize this: we met and agreed on nothing", False),
        ("Summarize our conversation", False),
        ("summarize the handbook", False),
    ],
)
def test_a_request_may_leave_its_subject_to_the_chat(text, points_back):
    assert Request(text).points_back == points_back


@given(
    st.lists(
        st.sampled_from([*TITLES, *TITLES.values(), "summarize", "compare", "and", "policy"])
        | st.text(max_size=5),
        max_size=8,
    )
)
def test_any_request_names_each_document_at_most_once(pieces):
    naming = naming_of(" ".join(pieces))
    paths = [document.path for document in naming.documents] if naming else []
    assert len(paths) == len(set(paths))
