"""A search prefers the documents that its question names."""

import pytest

from citewell.v1.collections_pb2 import Collection
from tests.support.waiting import eventually

SECTIONS = {
    "Staff": "The company had {number} employees, most of whom worked in its own shops.",
    "Revenue": "Revenue was {number} million dollars, up from the year before.",
    "Costs": "The cost of sales took {number} million dollars of that revenue.",
    "Outlook": "The board expects revenue to grow by {number} basis points.",
    "Risks": "A fall in demand could lower revenue, and {number} claims are pending.",
    "Dividend": "The board proposes to pay {number} cents a share.",
}
CLAUSES = {
    "Term": "The agreement runs for {number} days.",
    "Termination": "Either party may end it with a notice period of {number} days.",
    "Payment": "Invoices are due within {number} days.",
    "Liability": "Liability is limited to {number} thousand euros.",
    "Law": "Disputes go to arbitration after {number} days of talks.",
}
STEPS = {
    "Setting up": "Plug the router in, and wait {number} seconds for the green light.",
    "Factory reset": "To reset the router, hold the rear button for {number} seconds.",
    "Firmware": "An update of the firmware takes {number} seconds, and needs no reset.",
    "Warranty": "The warranty lasts {number} weeks.",
}
RULES = {
    "Vacation": "Employees get {number} days of paid vacation.",
    "Parental leave": "Parents may stay at home for {number} weeks.",
}


def document(sections, number, opening=""):
    parts = (f"## {heading}\n\n{text.format(number=number)}" for heading, text in sections.items())
    return "\n\n".join([opening or "Please read all of this.", *parts])


def numbered(sections, paths):
    """Return documents that differ only in their paths and numbers."""
    return {path: document(sections, number) for number, path in enumerate(paths, 11)}


COMPANIES = ("NORTHWINDTRADERS", "Hale_and_Hale", "Contoso", "Tailspin-Toys")
PERIODS = ("2021", "2022", "2023", "2023Q2", "dated-2022-07-01")
REPORTS = numbered(SECTIONS, (f"{company}_{period}.md" for company in COMPANIES for period in PERIODS))
# More of them than a search looks at, and none has its customer's name in its text.
CONTRACTS = numbered(
    CLAUSES,
    (f"customers/{name}/agreement.md" for name in ("globex", "Blue Yonder", *(f"c{n}" for n in range(60)))),
)
SCANS = {
    f"scan004{number}.md": document(STEPS, 20 + number, f"Manual for the Fabrikam {model}")
    for number, model in enumerate(("X100", "X200", "X300", "X2000"))
}
POLICIES = numbered(
    RULES,
    (f"{country}/{year}/leave.md" for country in ("Österreich", "Spain") for year in (2023, 2024, 2025)),
)
# Each is named for the year after its figures. One company says so on the cover, and one in the text.
LATE_REPORTS = {
    f"Litware-report-{year + 1}.md": document(SECTIONS, year - 2000, f"For the year ended 31 December {year}")
    for year in (2021, 2022, 2023)
} | {
    f"Proseware-report-{year + 1}.md": document(
        SECTIONS | {"Staff": f"In {year} the company had {{number}} employees, more than in {year - 1}."},
        year - 2000,
    )
    for year in (2021, 2022, 2023)
}
BY_CHANCE = {
    "travel.md": "# Trips\n\nTwo people who travel share a taxi. The daily allowance in Spain is 40 euros.",
    "housing.md": "# Flats\n\nThe security deposit for a company flat is one month's rent.",
    "holidays.md": "# Holidays\n\nIn 2024 the office is closed from Christmas until New Year.",
    "medicines.md": "# Medicines\n\nThe insurer pays for G-CSF after chemotherapy.",
    "company-sports-fund.md": document(CLAUSES, 8),
    "security.md": document(STEPS, 5, "# Security"),
    "policy-2.md": document(CLAUSES, 6),
    "budget-2024.md": document(SECTIONS, 7),
}


@pytest.fixture(scope="module")
def library(admin, tmp_path_factory):
    root = tmp_path_factory.mktemp("library")
    for path, text in (REPORTS | CONTRACTS | SCANS | POLICIES | LATE_REPORTS | BY_CHANCE).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    admin.add("named-documents", root)
    yield "named-documents"
    admin.delete("collection", "named-documents")


def best(client, collection, question, count=1, **options):
    hits = client.search(collection, question, limit=count, **options).hits
    return [(hit.document, hit.headings[-1] if hit.headings else "") for hit in hits]


@pytest.mark.parametrize(
    ("question", "path", "heading"),
    [
        ("What was Northwind Traders' revenue in FY2022?", "NORTHWINDTRADERS_2022.md", "Revenue"),
        ("how many employees did contoso have in fy21", "Contoso_2021.md", "Staff"),
        ("How many employees did H&H have in 2023?", "Hale_and_Hale_2023.md", "Staff"),
        ("How many employees did HnH have in Q2 of FY23?", "Hale_and_Hale_2023Q2.md", "Staff"),
        (
            "Which dividend did TailspinToys propose on 1st July 2022?",
            "Tailspin-Toys_dated-2022-07-01.md",
            "Dividend",
        ),
        ("How many employees did Litware have in 2022?", "Litware-report-2023.md", "Staff"),
        ("How many employees did Proseware have in 2022?", "Proseware-report-2023.md", "Staff"),
        ("What is the notice period for globex?", "customers/globex/agreement.md", "Termination"),
        ("When are Blue Yonder's invoices due?", "customers/Blue Yonder/agreement.md", "Payment"),
        ("How do I do a factory reset of the X200?", "scan0041.md", "Factory reset"),
        ("How long is the warranty in the X-2000 manual?", "scan0043.md", "Warranty"),
        ("What does scan0042.md say about the warranty?", "scan0042.md", "Warranty"),
        ("How long is parental leave in Spain?", "Spain/2025/leave.md", "Parental leave"),
        ("vacation days in Osterreich in 2024", "Österreich/2024/leave.md", "Vacation"),
    ],
)
def test_the_named_document_comes_first(admin, library, question, path, heading):
    assert best(admin, library, question) == [(path, heading)]


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
def test_the_named_company_and_year_come_before_other_annual_reports(admin, library, mode):
    hits = best(admin, library, "What was Contoso's revenue in 2021?", count=3, mode=mode)
    assert [path for path, _ in hits] == ["Contoso_2021.md"] * 3


@pytest.mark.parametrize(
    ("question", "paths"),
    [
        (
            "How many employees had Contoso and Tailspin Toys in 2021?",
            ["Contoso_2021.md", "Tailspin-Toys_2021.md"],
        ),
        ("How many employees had Contoso in 2021 and 2023?", ["Contoso_2021.md", "Contoso_2023.md"]),
    ],
)
def test_two_companies_or_two_years_get_both(admin, library, question, paths):
    assert sorted(best(admin, library, question, count=2)) == [(path, "Staff") for path in paths]


def test_a_year_alone_chooses_among_editions(admin, library):
    hits = best(admin, library, "How many days of paid vacation in 2025?", count=2)
    assert sorted(hits) == [("Spain/2025/leave.md", "Vacation"), ("Österreich/2025/leave.md", "Vacation")]


@pytest.mark.parametrize(
    ("question", "path"),
    [
        ("How high is the security deposit?", "housing.md"),
        ("When is the office closed in 2024?", "holidays.md"),
        ("What is the daily allowance in Spain?", "travel.md"),
        ("How high is the deposit for a flat when I work for Contoso?", "housing.md"),
    ],
)
def test_a_document_that_is_named_by_chance_does_not_displace_the_answer(admin, library, question, path):
    assert best(admin, library, question)[0][0] == path


@pytest.mark.parametrize(
    ("question", "rest"),
    [
        ("the travel policy for 2 people", None),
        ("How high is the security deposit?", None),
        ("Who pays for G-CSF?", None),
        ("the travel policy of Contoso", "the travel policy of"),
    ],
)
def test_ordinary_words_and_small_numbers_are_no_names(admin, library, question, rest):
    hits = admin.search(library, question, explain=True).hits
    searched = {placing.query for hit in hits for placing in hit.explanation}
    assert searched - {question} == ({rest} if rest else set())


def test_a_follow_up_takes_from_its_phrasing_only_what_it_does_not_name_itself(admin, library):
    before = "How many employees did Contoso have in 2021?"
    for question, path in (("and in 2023?", "Contoso_2023.md"), ("and H&H?", "Hale_and_Hale_2021.md")):
        assert best(admin, library, question, phrasings=[f"{before} {question}"]) == [(path, "Staff")]


def test_a_passage_with_the_name_is_not_buried_under_a_long_document_that_lacks_the_answer(
    admin, name, folder
):
    duties = {
        f"Duty {n}": f"The account manager for Initech sends report {n} to the board." for n in range(15)
    }
    files = {
        "Initech/agreement.md": document(duties, 1),
        "team.md": "The manager who looks after the account of Initech is Maria Lopez.",
        "jobs.md": "The manager who looks after an account is paid a bonus.",
    }
    admin.add(name, folder(files))
    hits = admin.search(name, "Who is the account manager for Initech?", limit=30, mode="keyword").hits
    scores = {hit.document: hit.score for hit in hits}
    assert scores["team.md"] > 4 * scores["jobs.md"]


def test_a_filter_holds_against_a_name(admin, library):
    hits = best(admin, library, "What is the notice period for globex?", count=5, paths=["customers/c7"])
    assert {path for path, _ in hits} == {"customers/c7/agreement.md"}


def test_metadata_names_a_document_and_a_change_of_it_counts(admin, name, folder):
    def add(path, customer):
        admin.add(name, folder({path: document(CLAUSES, 30)}), metadata={"customer": customer})

    def first_for(customer):
        return best(admin, name, f"What is the notice period for {customer}?")[0][0]

    add("a.md", "Initech")
    add("b.md", "Umbrella Corp")
    assert (first_for("Initech"), first_for("Umbrella")) == ("a.md", "b.md")
    add("a.md", "Umbrella Corp")
    add("b.md", "Initech")
    eventually(lambda: (first_for("Initech"), first_for("Umbrella")) == ("b.md", "a.md"))


def test_a_document_that_the_caller_may_not_read_is_not_named(admin, account, group, folder):
    insider, colleague = account(groups=[group]).client, account().client
    admin.apply(Collection(name=group, readers=["everyone"]))
    admin.add(group, folder({"open.md": document(CLAUSES, 30)}))

    def scores():
        hits = colleague.search(group, "What is the notice period for Initech?", mode="vector").hits
        return [(hit.passage_id, hit.score) for hit in hits]

    before = scores()
    admin.add(group, folder({"Initech/secret.md": document(CLAUSES, 40)}), readers=[f"group:{group}"])
    assert scores() == before
    assert best(insider, group, "What is the notice period for Initech?")[0][0] == "Initech/secret.md"
