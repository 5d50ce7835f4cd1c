"""Decides what counts of the check of a report's sentences.

"Sales were 120" only names a value, which is right since it was filled in. No source has those words, so the
value alone is the statement. "Sales fell to 120" claims more, and is supported only if a document says so.
"""

import re
from collections.abc import Iterator

from citewell.v1.evidence_pb2 import (
    CHECK_METHOD_FIGURES,
    CHECK_METHOD_MATCH,
    CHECK_METHOD_NONE,
    STATEMENT_STATUS_CONTRADICTED,
    STATEMENT_STATUS_SUPPORTED,
    STATEMENT_STATUS_UNSUPPORTED,
    Evidence,
    EvidenceFinding,
    Statement,
)
from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY
from citewell_agent.citing.quotes import terms
from citewell_agent.evidence.blanking import without_code
from citewell_agent.evidence.claims import ClaimKind, find_claims
from citewell_agent.evidence.markers import Markers
from citewell_agent.evidence.references import NOT_AVAILABLE, Report
from citewell_agent.evidence.report_changes import Change, change_in
from citewell_agent.evidence.report_ranks import without_true_rank
from citewell_agent.evidence.verdict import conclude
from citewell_common.markers import without_markers
from citewell_common.text import cut

# These degrade a report, and don't withhold it: the check is often unable to confirm prose from a table.
DOUBTS = ("unchecked_statement", "unsupported_statement")

_MAX_WORDS_A_VALUE = 5  # content words, as in "Net revenue from online orders this week was"
_UNCONFIRMED = "The values are from the sources, but what is said about them could not be confirmed."
_WRONG_WAY = "The two values don't change in the direction that is stated."
_SIGNPOST = re.compile(
    r"""\b(?:
        here[ ](?:is|are)|the[ ]following|follows?|^below
      | (?:table|figures|details|shown|listed|see)[ ](?:below|above)
      | (?:this|the)[ ](?:report|summary|overview|section)|dieser[ ]bericht|folgenden?
    )\b|本报告|如下|下表""",
    re.IGNORECASE | re.VERBOSE,
)
# A change, comparison, cause or negation, in English, German, French, Spanish and Chinese.
_CLAIMS_MORE = re.compile(
    r"""\b(?:
        r[io]se[ns]?|rising|f[ae]ll(?:s|en|ing)?|gr[eo]w(?:s|n|ing)?|(?:in|de)creas\w+|declin\w+|drop\w*
      | climb\w*|jump\w*|surg(?:ed?|ing)|soar\w*|plung\w+|slump\w*|slipp\w+|dipp\w+|shr[aiu]nk\w*|gained
      | improv\w+|worse\w*|recovered|doubled|tripled|halved|up|down|flat|unchanged|stable|steady
      | (?:high|low|larg|small|bigg|strong|weak)e(?:r|st)|best|worst|better|most|least|led|top|record
      | than|above|below|ahead|behind|exceed\w*|beat|missed|outperform\w*
      | because|due[ ]to|thanks[ ]to|driven|caused|not|never
      | stieg\w*|gestiegen|s[au]nk\w*|gesunken|fiel(?:en)?|gefallen|wuchs\w*|gewachsen|höher\w*|niedriger\w*
      | höchste\w*|wegen|nicht|augment\w+|baiss\w+|hausse|diminu\w+|chut\w+|aument\w+|subi\w+|baj[óa]\w*
      | cay\w+|creci\w+|disminu\w+
    )\b|增长|增加|上升|上涨|下降|下跌|减少|高于|低于|最高|最低|由于|因为""",
    re.IGNORECASE | re.VERBOSE,
)


def add_prose(evidence: Evidence, report: Report, checked: Evidence) -> None:
    """Add to the evidence for a report's values what the check found in `report.prose`."""
    values = {value.start: value for value in report.evidence.statements}
    dates = [each for each in checked.findings if _is_typed_date(each, report)]
    sentences = []
    for sentence in [*checked.statements, *_unlisted_sentences(report, checked)]:
        own = [start for start in range(sentence.start, sentence.end) if start in values]
        blanks = len(own) + report.text.count(NOT_AVAILABLE, sentence.start, sentence.end)
        words = without_markers(report.typed[sentence.start : sentence.end])
        change = change_in(words, [report.text[start : values[start].end] for start in own])
        typed_dates = [each for each in dates if sentence.start <= each.start < sentence.end]
        if typed_dates:
            evidence.findings.extend(typed_dates)
        elif change and _states_nothing_of_its_own(change.other_words, blanks):
            _settle_change(sentence, change, evidence, report)
        elif sentence.status == STATEMENT_STATUS_CONTRADICTED:
            evidence.findings.append(_finding_on(sentence, checked, report))
        elif _states_nothing_of_its_own(words, blanks):
            continue
        elif len(own) == 1 and _ranks_rightly(words, values[own[0]], report):
            _settle_rank(sentence, values[own[0]])
        elif blanks and not _is_confirmed(sentence, report):
            sentence.status = STATEMENT_STATUS_UNSUPPORTED
            sentence.method = CHECK_METHOD_NONE
            evidence.findings.append(_finding("unchecked_statement", _UNCONFIRMED, sentence, report))
        elif sentence.status != STATEMENT_STATUS_SUPPORTED:
            evidence.findings.append(_finding_on(sentence, checked, report))
        sentences.append(sentence)
        for start in own:
            del values[start]

    del evidence.statements[:]
    evidence.ClearField("unlisted_statements")  # `values` has all of those
    evidence.statements.extend([*sentences, *values.values()])
    evidence.findings.extend(each for each in checked.findings if each.code == "check_failed")
    evidence.not_covered = checked.not_covered
    conclude(evidence)


def _unlisted_sentences(report: Report, checked: Evidence) -> Iterator[Statement]:
    """Yield the sentences that the check only counted. They are supported if all of those are."""
    if not checked.HasField("unlisted_statements"):
        return
    unlisted = checked.unlisted_statements
    has_doubts = unlisted.doubtful or unlisted.unchecked
    status = STATEMENT_STATUS_UNSUPPORTED if has_doubts else STATEMENT_STATUS_SUPPORTED
    method = CHECK_METHOD_NONE if has_doubts else CHECK_METHOD_MATCH
    listed = {place for each in checked.statements for place in range(each.start, each.end)}
    markers = Markers(report.prose, list(report.sources.values()))
    for claim in find_claims(without_code(report.prose), markers, []).claims:
        if claim.kind != ClaimKind.TITLE and listed.isdisjoint(range(claim.start, claim.end)):
            yield Statement(start=claim.start, end=claim.end, status=status, method=method)


def _is_typed_date(finding: EvidenceFinding, report: Report) -> bool:
    """A date has no reference of its own, so the model may type one that a source or the request has."""
    span = slice(finding.start, finding.end)
    return finding.code == "unsupported_date" and report.typed[span] == report.text[span]


def _states_nothing_of_its_own(words: str, values: int) -> bool:
    """Say whether a sentence's words only name its values, or only lead through the report."""
    rest, signposts = _SIGNPOST.subn(" ", words.replace("\0", " "))
    allowed = _MAX_WORDS_A_VALUE * (values + min(signposts, 1))
    return allowed > 0 and len(terms(rest)) <= allowed and not _CLAIMS_MORE.search(rest)


def _settle_change(sentence: Statement, change: Change, evidence: Evidence, report: Report) -> None:
    sentence.method = CHECK_METHOD_FIGURES
    sentence.status = STATEMENT_STATUS_SUPPORTED if change.is_right else STATEMENT_STATUS_CONTRADICTED
    if not change.is_right:
        evidence.findings.append(_finding("contradicted_statement", _WRONG_WAY, sentence, report))


def _ranks_rightly(words: str, value: Statement, report: Report) -> bool:
    rest = without_true_rank(words, report.sources[value.source], value.row, value.column)
    return rest is not None and _states_nothing_of_its_own(rest, 1)


def _settle_rank(sentence: Statement, value: Statement) -> None:
    """The sentence rests on the cell that it names."""
    start, end = sentence.start, sentence.end
    sentence.CopyFrom(value)
    sentence.start = start
    sentence.end = end
    sentence.method = CHECK_METHOD_FIGURES


def _is_confirmed(sentence: Statement, report: Report) -> bool:
    """A metric or a table shares its words with any sentence about it, whether that says "rose" or "fell"."""
    source = report.sources.get(sentence.source)
    is_from_text = source is not None and source.kind not in (SOURCE_KIND_METRIC, SOURCE_KIND_QUERY)
    return sentence.status == STATEMENT_STATUS_SUPPORTED and is_from_text


def _finding_on(sentence: Statement, checked: Evidence, report: Report) -> EvidenceFinding:
    """Return one finding for the whole sentence, since a typed number in it has a finding already."""
    own = (
        each.message for each in checked.findings if each.end and sentence.start <= each.start < sentence.end
    )
    message = next(own, "No source supports this.")
    if sentence.status == STATEMENT_STATUS_CONTRADICTED:
        return _finding("contradicted_statement", message, sentence, report)
    code = "unchecked_statement" if sentence.method == CHECK_METHOD_NONE else "unsupported_statement"
    return _finding(code, message, sentence, report)


def _finding(code: str, message: str, sentence: Statement, report: Report) -> EvidenceFinding:
    text = cut(report.text[sentence.start : sentence.end], 200)
    return EvidenceFinding(code=code, message=message, start=sentence.start, end=sentence.end, text=text)
