"""The answer when there is no model: the sentences that best match the question, quoted and cited."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from citewell.v1.sources_pb2 import Citation, Source
from citewell.v1.tables_pb2 import Table
from citewell_agent.answering.prompt import joined
from citewell_agent.citing.quotes import Quote, best_quote, sentences, terms
from citewell_agent.context.recency import has_subject
from citewell_agent.context.tables import is_shown_in_part, sources_of
from citewell_common.markers import without_false_markers
from citewell_common.sources import cite
from citewell_common.text import markdown_text

_MAX_QUOTES = 3
_RANK_DISCOUNT = 0.8  # the search also knows about meaning, so its order counts
_WORTH_QUOTING = 0.6  # of the best quote's score
_TITLE_WEIGHT = 0.5  # of a word in the quote or its heading
_ON_SUBJECT = 0.5  # of the best source's match with the subject
_SUBJECT_WEIGHT = 0.5  # the subject has been answered already, and the follow-up's own words have not

_TABLE = re.compile(r"^(?P<header>\|.*\n\|[ :|-]*-[ :|-]*)(?P<rows>(?:\n\|.*)++)", re.MULTILINE)
_ROW = re.compile(r"\|.*")
_HEADING_MARK = re.compile(r"^#{1,6} ", re.MULTILINE)

_NOTHING_FOUND = "Nothing that you may read matches the question."
_WEAK_MATCH = "No sentence has the words of the question. This one is the closest in meaning:"
_SOME_ROWS = "These are only some of the spreadsheet's rows. For totals, use `citewell tables query`."
_NO_MODEL = (
    "No model is configured, so Citewell can only quote your documents. For written answers, add a Model "
    "with `default: true`: `citewell apply --help` shows how."
)


def quoted_answer(
    question: str,
    sources: Sequence[Source],
    tables: Sequence[Table] = (),
    *,
    subject: str = "",
    warning: str = "",
) -> tuple[str, list[Citation]]:
    """`tables` are those of the spreadsheets among the sources. `subject` is what a follow-up is about."""
    if sources and sources[0].recency_rank == 1 and not has_subject(question):
        return _newest_documents(sources)
    citations = _best_citations(question, subject, _on_subject(subject, sources))
    texts = {source.number: source.text for source in sources}
    quotes = [_quotation(citation, texts[citation.number]) for citation in citations]
    if _quotes_part_of_a_table(
        dict(zip((each.number for each in citations), quotes, strict=True)), sources, tables
    ):
        quotes.append(_SOME_ROWS)
    if citations and not terms(question) & terms(citations[0].quote):
        quotes.insert(0, _WEAK_MATCH)
    return joined([*(quotes or [_NOTHING_FOUND]), warning, _NO_MODEL]), citations


def quoted_openings(sources: Sequence[Source]) -> tuple[str, list[Citation]]:
    """Quote the first sentence of each source, under the name of its document and section."""
    citations = []
    paragraphs = []
    for (_, document), own in groupby(sources, lambda source: (source.collection, source.document)):
        paragraphs.append(f"**{markdown_text(document)}**")
        for source in own:
            citations.append(cite(source, source.number, *sentences(source.text)[0]))
            quotation = _quotation(citations[-1], source.text)
            heading = markdown_text(source.headings[-1]) if source.headings else ""
            paragraphs.append(
                f"{heading}: {quotation}" if heading and heading not in quotation else quotation
            )
    return "\n\n".join([*paragraphs, _NO_MODEL]), citations


def _newest_documents(sources: Sequence[Source]) -> tuple[str, list[Citation]]:
    """Answer "What changed last?", which no sentence of a document does."""
    by_rank = {source.recency_rank: source for source in reversed(sources) if source.recency_rank}
    newest = [by_rank[rank] for rank in sorted(by_rank)]
    lines = [
        f"- {markdown_text(source.document)}, on {source.modified_time.ToDatetime():%Y-%m-%d %H:%M} UTC "
        f"[{source.number}]"
        for source in newest
    ]
    citations = [cite(source, source.number, *sentences(source.text)[0]) for source in newest]
    return joined(["These documents were modified last:", "\n".join(lines), _NO_MODEL]), citations


def _quotes_part_of_a_table(
    quotes: Mapping[int, str], sources: Sequence[Source], tables: Sequence[Table]
) -> bool:
    """`quotes` are by the number of their source."""
    for table in tables:
        own = [quotes[source.number] for source in sources_of(table, sources) if source.number in quotes]
        if own and is_shown_in_part(table, own):
            return True
    return False


def _on_subject(subject: str, sources: Sequence[Source]) -> Sequence[Source]:
    """Leave out the sources that have only the follow-up's words, as the canteen's prices for interns do."""
    if not subject:
        return sources
    words = list(map(_terms_of, sources))
    weights = _weights(terms(subject), words)
    matches = [sum(weight for term, weight in weights.items() if term in each) for each in words]
    lowest = _ON_SUBJECT * max(matches, default=0)
    # The search's best hit may be on the subject in other words.
    return [source for rank, source in enumerate(sources) if rank == 0 or matches[rank] > lowest]


def _terms_of(source: Source) -> set[str]:
    return terms(" ".join([source.title, *source.headings, source.text]))


def _weights(asked: set[str], words_of_sources: Sequence[set[str]]) -> dict[str, float]:
    counts = Counter(term for words in words_of_sources for term in sorted(words & asked))
    return {term: math.log(1 + len(words_of_sources) / count) ** 2 for term, count in counts.items()}


def _best_citations(question: str, subject: str, sources: Sequence[Source]) -> list[Citation]:
    weights = _weights(terms(question), list(map(_terms_of, sources)))
    for term in terms(subject) & weights.keys():
        weights[term] *= _SUBJECT_WEIGHT
    new_terms = terms(question) - terms(subject)
    scored = []
    for rank, source in enumerate(sources):
        quote = best_quote(source.text, weights)
        # A sentence seldom repeats the words of its heading and title, which still say what it is about.
        matched = terms(" ".join([*source.headings[-1:], source.text[quote.start : quote.end]]))
        shares = dict.fromkeys(terms(source.title), _TITLE_WEIGHT) | dict.fromkeys(matched, 1.0)
        score = sum(weight * shares.get(term, 0) for term, weight in weights.items())
        span = (quote.start, quote.end)
        if subject and not new_terms & matched:
            span = _rest_of_paragraph(source.text, quote)
            score *= _SUBJECT_WEIGHT**rank  # only the search can tell whether it bears on the follow-up
        scored.append((score * _RANK_DISCOUNT**rank, cite(source, source.number, *span)))
    scored.sort(key=lambda pair: -pair[0])
    chosen: dict[str, Citation] = {}
    for score, citation in scored:
        if not chosen or score > _WORTH_QUOTING * scored[0][0]:
            chosen.setdefault(citation.quote, citation)
    return list(chosen.values())[:_MAX_QUOTES]


def _rest_of_paragraph(text: str, quote: Quote) -> tuple[int, int]:
    """A quote with only the subject's words was the last answer, so a follow-up's is likely to come next."""
    paragraph_end = text.find("\n\n", quote.end)
    return quote.start, len(text.rstrip()) if paragraph_end < 0 else paragraph_end


def _quotation(citation: Citation, text: str) -> str:
    """Return the quote with its marker. Rows stay a table, under their caption and header."""
    marker = f"[{citation.number}]"
    table = _TABLE.search(text)
    if not (table and _overlaps(table, citation)):
        return f"{_in_quotation_marks(citation.quote)} {marker}"
    rows = _quoted_rows(table, citation)
    lines = without_false_markers("\n".join([table["header"], *(row[0] for row in rows)]))
    caption = _as_prose(_HEADING_MARK.sub("", text[: table.start()]))
    # With no blank line after the marker, the check takes the table's numbers to be from that source.
    quotation = f"{caption} {marker}\n{lines}".lstrip()
    rest = text[table.end() : citation.quote_end].strip()
    return f"{quotation}\n\n{_in_quotation_marks(rest)} {marker}" if rest else quotation


def quoted_span(citation: Citation, text: str) -> tuple[int, int]:
    """Return the place of what is quoted. A citation of only a table's header brings all of its rows."""
    table = _TABLE.search(text)
    if not (table and _overlaps(table, citation)):
        return citation.quote_start, citation.quote_end
    return citation.quote_start, max(citation.quote_end, _quoted_rows(table, citation)[-1].end())


def _quoted_rows(table: re.Match[str], citation: Citation) -> list[re.Match[str]]:
    rows = list(_ROW.finditer(table.string, *table.span("rows")))
    return [row for row in rows if _overlaps(row, citation)] or rows


def _overlaps(match: re.Match[str], citation: Citation) -> bool:
    return match.start() < citation.quote_end and citation.quote_start < match.end()


def _as_prose(text: str) -> str:
    return without_false_markers(" ".join(text.split()))


def _in_quotation_marks(text: str) -> str:
    return _as_prose(f"“{text.strip()}”")
