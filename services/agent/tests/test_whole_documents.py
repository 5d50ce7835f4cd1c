"""Summaries and comparisons get their documents whole or portion by portion, and so does `read_document`."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import DeleteDocumentRequest
from citewell.v1.models_pb2 import Model
from citewell.v1.passages_pb2 import ListPassagesRequest, Passage, UpdatePassageRequest
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED, STEP_STATUS_SUCCEEDED
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.answering.whole.planning import cut_into_runs
from citewell_agent.whole.outline import present_outline, sections_of
from citewell_common.internal.v1.retrieval_pb2 import PassageSummary
from citewell_common.models.truncation import OLLAMA_FINGERPRINT
from tests.support.documents import word
from tests.support.graphs import ends, graph
from tests.support.long_documents import codes, codes_in, codes_on, paragraph, policy, report
from tests.support.model_protocols import ToolCall
from tests.support.model_server import Gate, Refuses, Says, uses
from tests.support.runs import notices, payloads, shown_text, story_of, until
from tests.support.waiting import eventually

LIBRARY = "whole-documents"
MOONLIGHTING = codes("MOON", 30)
REPORT = codes_on(1, 60)
_SOURCE = re.compile(r"^\[(\d+)\] (?:(?!^\[\d+\] ).)*?Rule (\w+-\d+)", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def library(admin, tmp_path_factory):
    root = tmp_path_factory.mktemp("library")
    (root / "policies").mkdir()
    texts = {
        "policies/moonlighting.md": policy("Moonlighting", "MOON", 30),
        "policies/travel-2025.md": policy("Travel Policy 2025", "OLD", 8),
        "policies/travel-2026.md": policy("Travel Policy 2026", "NEW", 8),
        "canteen.md": "# Canteen\n\nThe canteen serves soup at noon, by rule SOUP-1.",
        "log.txt": "\n\n".join(map(paragraph, codes("LOG", 120))),
    }
    for path, text in texts.items():
        (root / path).write_text(text)
    (root / "a.docx").write_bytes(word("# Offer", paragraph("AAA-1"), "# Terms", paragraph("AAA-2")))
    (root / "b.docx").write_bytes(word("# Offer", paragraph("BBB-1")))
    (root / "report.pdf").write_bytes(report())
    admin.apply(Collection(name=LIBRARY, readers=["everyone"]))
    admin.add(LIBRARY, root)
    return LIBRARY


@pytest.fixture
def reader(agent, configure, library):
    configure(collections=[library])
    return agent


def last_message(call):
    return call.body["messages"][-1]["content"]


def is_for_notes(call):
    return "Write your notes" in last_message(call)


def diligently(call):
    """A model that notes the first and last rule of a portion, and answers with all its notes."""
    prompt = last_message(call)
    if is_for_notes(call):
        found = _SOURCE.findall(prompt)
        notes = [f"Rule {code} applies [{number}]." for number, code in (found[0], found[-1])]
    else:
        notes = re.findall(r"Rule \S+ applies \[\d+\]\.", prompt)
    return Says([" ".join(notes) or "It is about rules [1]."])


def codes_read(model):
    """The codes in the prompts for notes, in the order of the document."""
    found = [code for call in model.calls if is_for_notes(call) for code in codes_in(last_message(call))]
    return sorted(found, key=lambda code: int(code.partition("-")[2]))


def assert_cites_real_passages(run):
    cited = re.findall(r"Rule (\S+) applies \[(\d+)\]", run.output)
    quotes = {str(citation.number): citation.quote for citation in run.citations}
    assert cited
    assert all(code in codes_in(quotes[number]) for code, number in cited)


@pytest.mark.parametrize(
    ("question", "options", "wanted"),
    [
        ("summarize moonlighting.md", {}, MOONLIGHTING),
        ("give me an overview of the Moonlighting policy", {}, MOONLIGHTING),
        ("summarize the moonlightning policy", {}, MOONLIGHTING),
        ("summarize this", {"paths": ["policies/moonlighting.md"]}, MOONLIGHTING),
        ("compare the 2025 and 2026 travel policies", {}, codes("OLD", 8) + codes("NEW", 8)),
        ("what's different between a.docx and b.docx", {}, ["AAA-1", "AAA-2", "BBB-1"]),
        ("summarize pages 7-8 of report.pdf", {}, codes_on(7, 8)),
    ],
)
def test_named_documents_come_whole_and_in_order_in_one_call(admin, reader, model, question, options, wanted):
    model.script(Says(["It has rules [1]."]))
    run = admin.ask(question, agent=reader, **options)
    [call] = model.calls
    assert codes_in(last_message(call)) == wanted
    assert [citation.number for citation in run.citations] == [1]


def test_a_large_window_takes_a_long_document_at_once(admin, reader, configure, model):
    configure(Model, context_tokens=128_000)
    model.script(lambda call: Says([f"Rule {REPORT[-2]} applies [{_number_of(REPORT[-2], call)}]."]))
    run = admin.ask("tl;dr of report.pdf", agent=reader)
    [call] = model.calls
    assert codes_in(last_message(call)) == REPORT
    assert [citation.page for citation in run.citations] == [60]


def _number_of(code, call):
    before = last_message(call).partition(f"Rule {code} ")[0]
    return re.findall(r"^\[(\d+)\] ", before, re.MULTILINE)[-1]


def test_a_question_that_sets_two_files_side_by_side_gets_both(admin, reader, model):
    admin.ask("Is travel-2025.md stricter than travel-2026.md?", agent=reader)
    assert codes_in(last_message(model.calls[0]))[:16] == codes("OLD", 8) + codes("NEW", 8)


@pytest.mark.parametrize(
    "question",
    [
        "Who signs for a delivery, according to report.pdf?",
        "Summarize what report.pdf says about pallets",
        "summarize the rules on deliveries",
        "summarize what report.pdf says in chapter 9",
    ],
)
def test_other_questions_get_a_search(admin, reader, configure, model, question):
    configure(Model, context_tokens=128_000)
    admin.ask(question, agent=reader)
    [call] = model.calls
    assert 0 < len(codes_in(last_message(call))) < len(REPORT) / 2


def test_a_section_of_a_long_document_is_summarized(admin, reader, model):
    admin.ask("Summarize the risk factors in report.pdf", agent=reader)
    assert set(codes_on(11, 20)) <= set(codes_in(last_message(model.calls[-1])))


@pytest.mark.parametrize(
    ("first", "follow_up", "wanted"),
    [
        ("Who may approve a second job, by moonlighting.md?", "summarize it", MOONLIGHTING),
        ("When is soup served?", "tl;dr of that document", ["SOUP-1"]),
        ("summarize b.docx", "now compare it with a.docx", ["BBB-1", "AAA-1", "AAA-2"]),
    ],
)
def test_the_conversation_says_which_document(admin, reader, model, first, follow_up, wanted):
    conversation = admin.ask(first, agent=reader).conversation_id
    admin.ask(follow_up, agent=reader, conversation_id=conversation)
    assert codes_in(last_message(model.calls[-1])) == wanted


def test_a_search_node_gives_a_named_document_whole(admin, library, workflow):
    find = {"search": {"collections": [library], "query": "summarize moonlighting.md", "save_as": "found"}}
    name = workflow(graph(find=find, end=ends("{{ state.found }}")))
    assert codes_in(admin.run(name).output) == MOONLIGHTING


def test_without_a_model_each_sections_opening_is_quoted(admin, library):
    run = admin.ask("summarize report.pdf", collections=library)
    assert [citation.page for citation in run.citations] == [1, 11, 21, 31, 41, 51]
    assert ("Risk Factors" in run.output, "No model is configured" in run.output) == (True, True)
    assert not run.evidence.findings


def test_a_long_document_is_read_portion_by_portion(admin, reader, configure, model):
    configure(Model, context_tokens=16_000)
    model.script(diligently)
    events = story_of(admin, reader, "summarize report.pdf")
    run = events[-1].run_finished
    [plan] = payloads(events, "research_plan")
    done = [item for item in payloads(events, "research_progress") if item.status == STEP_STATUS_SUCCEEDED]
    assert codes_read(model) == REPORT
    assert len(done) == len(plan.items) == len(model.calls) - 1 > 2
    assert plan.items[0].title.startswith("report.pdf, pages 1-")
    assert (shown_text(events), notices(events)) == (run.output, [])
    pages = sorted(citation.page for citation in run.citations)  # portions are numbered as they finish
    assert (pages[0], pages[-1], len(pages)) == (1, 60, 2 * len(done))
    assert_cites_real_passages(run)


def test_a_workflows_agent_reads_in_portions_and_shares_its_numbers(
    admin, reader, configure, model, workflow
):
    configure(Model, context_tokens=16_000)
    model.script(diligently)
    find = {"search": {"collections": [LIBRARY], "query": "soup", "limit": 1, "save_as": "found"}}
    ask = {"agent": {"name": reader, "question": "summarize report.pdf", "save_as": "summary"}}
    assert_cites_real_passages(
        admin.run(workflow(graph(find=find, ask=ask, end=ends("{{ state.summary }}"))))
    )
    assert codes_read(model) == REPORT


def test_a_server_that_truncates_still_gets_to_read_everything(admin, reader, model):
    heard = []

    def within_4096_tokens(call):
        size = len(call.text) // 4
        if size <= 4096 and is_for_notes(call):
            heard.extend(codes_in(last_message(call)))
        usage = {
            "prompt_tokens": min(size, 4096),
            "completion_tokens": 9,
            "total_tokens": min(size, 4096) + 9,
        }
        last_chunk = {"usage": usage, "system_fingerprint": OLLAMA_FINGERPRINT}
        return Says(diligently(call).pieces, last_chunk=last_chunk)

    model.script(within_4096_tokens)
    events = story_of(admin, reader, "summarize report.pdf")
    assert (sorted(heard), notices(events)) == (sorted(REPORT), ["prompt_refitted"])
    assert_cites_real_passages(events[-1].run_finished)


def test_notes_that_dont_fit_a_small_window_are_condensed(admin, reader, configure, model):
    def wordily(call):
        prompt = last_message(call)
        if is_for_notes(call):
            return Says([*diligently(call).pieces, " More is said." * 30])
        return (
            diligently(call)
            if "Question:" in prompt
            else Says([diligently(call).pieces[0].split(". ")[0] + "."])
        )

    configure(Model, context_tokens=4096)
    model.script(wordily)
    events = story_of(admin, reader, "summarize report.pdf")
    assert (codes_read(model), notices(events)) == (REPORT, [])
    assert any("Condense these notes" in call.text for call in model.calls)
    assert max(tokens_in(last_message(call)) for call in model.calls) < 4096
    assert_cites_real_passages(events[-1].run_finished)


def test_what_a_limit_leaves_unread_is_named(admin, reader, configure, model):
    def expensively(call):
        usage = {"prompt_tokens": 9000, "completion_tokens": 10, "total_tokens": 9010}
        return Says(diligently(call).pieces, last_chunk={"usage": usage})

    configure(limits={"max_tokens": 20_000})
    model.script(expensively)
    events = story_of(admin, reader, "summarize report.pdf")
    run = events[-1].run_finished
    [notice] = payloads(events, "notice")
    assert re.fullmatch(
        r"Not read: from report\.pdf, .*60, because the token budget was spent\.", notice.message
    )
    assert notice.message in run.output
    assert REPORT[-1] not in codes_read(model)
    assert_cites_real_passages(run)


def test_a_portion_that_fails_is_named(admin, reader, configure, model):
    configure(Model, context_tokens=16_000)
    model.script(lambda call: Refuses(400) if "Rule REP-1 " in call.text else diligently(call))
    events = story_of(admin, reader, "summarize report.pdf")
    [notice] = payloads(events, "notice")
    assert notice.message.startswith("Not read: report.pdf, pages 1-")
    assert_cites_real_passages(events[-1].run_finished)


def test_portions_that_were_read_outlast_a_crash(stack, admin, reader, configure, model):
    gate = Gate()
    configure(Model, context_tokens=16_000)
    model.script(
        lambda call: Says([*([] if is_for_notes(call) else ["So: ", gate]), *diligently(call).pieces])
    )
    events = admin.events(admin.ask("summarize report.pdf", agent=reader, wait=False).id)
    until(events, "answer_delta")
    stack.kill("agent")
    gate.set()
    assert_cites_real_passages(list(events)[-1].run_finished)
    assert codes_read(model) == REPORT


def test_notes_are_not_used_once_their_document_is_deleted(admin, agent, configure, model, folder):
    gate = Gate()
    admin.add(agent, folder({"plans.md": policy("Plans", "PLAN", 40)}))
    configure(collections=[agent])
    configure(Model, context_tokens=6000)
    model.script(lambda call: Says([gate, *diligently(call).pieces]))
    run = admin.ask("summarize plans.md", agent=agent, wait=False)
    eventually(lambda: model.calls)
    admin.documents.DeleteDocument(DeleteDocumentRequest(collection=agent, path="plans.md"))
    gate.set()
    run = list(admin.events(run.id))[-1].run_finished
    assert (run.status, run.error) == (RUN_STATUS_FAILED, "plans.md is no longer available")


def test_nothing_comes_from_what_is_hidden_or_unreadable(admin, account, agent, configure, model, folder):
    admin.apply(Collection(name=agent, readers=["everyone"]))
    admin.add(agent, folder({"open.md": policy("Open", "OPEN", 3)}))
    admin.add(agent, folder({"pay.md": policy("Pay", "PAY", 3)}), readers=[account().subject])
    hidden = admin.passages.ListPassages(ListPassagesRequest(collection=agent, path="open.md")).passages[1]
    admin.passages.UpdatePassage(
        UpdatePassageRequest(collection=agent, passage=Passage(id=hidden.id, disabled=True))
    )
    configure(collections=[agent])
    client = account().client
    client.ask("compare open.md and pay.md", agent=agent)
    assert codes_in(last_message(model.calls[-1])) == ["OPEN-1", "OPEN-3"]

    calls = [
        ToolCall("read_document", {"path": path, "section": "Topic 2"}) for path in ("open.md", "pay.md")
    ]
    model.script(Says(calls), Says(["No."]))
    client.ask("What is the second topic?", agent=agent, mode="agentic")
    outline, refusal = model.calls[-1].results
    assert re.findall(r"Topic \d", outline + refusal) == ["Topic 1", "Topic 3"]


@pytest.fixture
def read(admin, reader, model):
    """Has the model call `read_document`, and gives what it is told."""

    def call(path, **arguments):
        model.script(uses("read_document", path=path, **arguments), Says(["Done."]))
        admin.ask("What does it say?", agent=reader, mode="agentic")
        return model.calls[-1].results[0]

    return call


def test_read_document_gives_a_short_document_whole(read):
    result = read("policies/moonlighting.md")
    assert (codes_in(result), "<outline>" in result) == (MOONLIGHTING, False)


def test_read_document_outlines_a_long_pdf(read):
    result = read("report.pdf")
    assert re.search(r"^#2 Item 2\. Risk Factors \(pages 11-20, [\d,]+ tokens\)$", result, re.MULTILINE)
    assert codes_in(result)[0] == "REP-1"
    assert len(codes_in(result)) < 40


@pytest.mark.parametrize(
    ("arguments", "pages"),
    [
        ({"page": 7}, (7, 7)),
        ({"page": "pp. 7–9"}, (7, 9)),
        ({"section": "#2"}, (11, 20)),
        ({"section": 3}, (21, 30)),
        ({"section": "risk factors"}, (11, 20)),
        ({"section": "Item 4"}, (31, 40)),
    ],
)
def test_read_document_opens_pages_and_sections(read, arguments, pages):
    assert codes_in(read("report.pdf", **arguments)) == codes_on(*pages)


@pytest.mark.parametrize(
    ("path", "arguments", "told"),
    [
        ("report.pdf", {"page": 61}, "the document has pages 1-60"),
        ("report.pdf", {"page": "3, 9"}, "a number or one range"),
        ("report.pdf", {"section": "Dividends"}, "#6 Item 6. Outlook"),
        ("log.txt", {"page": 1}, "has no pages"),
    ],
)
def test_read_document_says_what_there_is_instead(read, path, arguments, told):
    result = read(path, **arguments)
    assert ("Error:" in result, told in result) == (True, True)


def test_read_document_says_how_to_go_on_within_the_window(read, configure):
    configure(Model, context_tokens=8000)
    seen = []
    arguments = {}
    for _ in range(10):
        result = read("report.pdf", section="Properties", **arguments)
        seen += codes_in(result)
        assert tokens_in(result) <= 2000
        if not (start := re.search(r"start=(\d+)", result)):
            break
        arguments = {"start": int(start[1])}
    assert (seen, bool(arguments)) == (codes_on(21, 30), True)


def test_read_document_outlines_a_document_without_headings(read):
    number, code = re.findall(r"^#(\d+) “Rule (\S+)", read("log.txt"), re.MULTILINE)[5]
    assert codes_in(read("log.txt", section=number).partition("<source>")[2])[0] == code


def test_read_document_still_takes_a_part(read):
    result = read("policies/moonlighting.md", part=2)
    assert (result.startswith("Part 2 of 3."), codes_in(result)) == (True, MOONLIGHTING[10:20])


PASSAGES = st.lists(
    st.builds(
        PassageSummary,
        headings=st.lists(st.sampled_from(["Scope", "Terms", "Fees " * 40]), max_size=3),
        size_bytes=st.integers(1, 3000),
        tokens=st.integers(1, 700),
    ),
    min_size=1,
    max_size=60,
)


@given(PASSAGES, st.integers(0, 1500))
def test_an_outline_stays_within_its_room(passages, room):
    assert tokens_in(present_outline(sections_of(passages), room)) <= room


@given(PASSAGES, st.integers(1, 5000))
def test_portions_hold_each_passage_once_and_fit(passages, room):
    runs = list(cut_into_runs(passages, room))
    assert [passage for run in runs for passage in run] == passages
    assert all(len(run) == 1 or sum(passage.size_bytes for passage in run) <= 3 * room for run in runs)
