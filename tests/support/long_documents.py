"""Documents in which each paragraph has a code of its own, so that a test can tell what a model was given."""

import re

from tests.support.pdfs import BOLD, Drawing

_PROSE = (
    "The depot keeps a record of each delivery that it takes in, and the clerk on duty",
    "signs for it before the driver leaves. Pallets are counted twice, once on the lorry",
    "and once on the floor. Any difference is reported to the carrier on the same day,",
    "and the goods are held in the bay until the carrier has given its answer in writing.",
)
CHAPTERS = ("Business", "Risk Factors", "Properties", "Legal Proceedings", "Results", "Outlook")
PAGES_A_CHAPTER = 10
PARAGRAPHS_A_PAGE = 4


def codes_in(text):
    return re.findall(r"\b[A-Z]+-\d+\b", text)


def paragraph(code):
    return f"Rule {code} applies here. {' '.join(_PROSE)}"


def policy(title, prefix, sections):
    """Markdown, with one paragraph of about 90 tokens under each heading."""
    body = (f"## Topic {number}\n\n{paragraph(f'{prefix}-{number}')}" for number in range(1, sections + 1))
    return "\n\n".join([f"# {title}", *body])


def codes(prefix, count, first=1):
    return [f"{prefix}-{number}" for number in range(first, first + count)]


def codes_on(first_page, last_page):
    """Those of the report."""
    count = (last_page - first_page + 1) * PARAGRAPHS_A_PAGE
    return codes("REP", count, first=(first_page - 1) * PARAGRAPHS_A_PAGE + 1)


def report():
    """A PDF of 60 pages and about 22,000 tokens."""
    drawing = Drawing()
    for page in range(1, len(CHAPTERS) * PAGES_A_CHAPTER + 1):
        chapter, page_in_chapter = divmod(page - 1, PAGES_A_CHAPTER)
        top = 150
        if page_in_chapter == 0:
            top = drawing.write(top, f"Item {chapter + 1}. {CHAPTERS[chapter]}", size=18, font=BOLD)
        for code in codes_on(page, page):
            top = drawing.write(
                top, f"Rule {code} applies to all of the work that is done here, as follows.", *_PROSE
            )
        drawing.showPage()
    return drawing.data()
