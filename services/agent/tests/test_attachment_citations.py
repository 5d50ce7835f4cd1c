"""An attachment's passages are sources: numbered, cited, checked against, private, and deleted with it."""

import json
import re

import pytest

from citewell.errors import NotFound
from citewell.v1.attachments_pb2 import DeleteAttachmentRequest
from citewell.v1.conversations_pb2 import ListTurnsRequest, ShareConversationRequest
from citewell.v1.evidence_pb2 import VERDICT_DEGRADED, VERDICT_VERIFIED
from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import GetRunRequest
from citewell.v1.sources_pb2 import SOURCE_KIND_ATTACHMENT, FindDisclosuresRequest, GetSourceRequest
from citewell_common.internal.v1.retrieval_pb2 import ExtractResponse
from tests.support.graphs import fork, graph, replay
from tests.support.long_documents import report
from tests.support.model_server import Refuses, Says, uses
from tests.support.paged_files import CITED, scan, scanned, typed_pdf
from tests.support.runs import notices, payloads, story_of
from tests.support.storage import places_with, sql
from tests.support.waiting import eventually

OFFER = "The new roof costs 4,200 euros."
QUESTION = "What does the roof cost?"
WITH_FILE = {"start": {"inputs": [{"name": "offer", "type": "file"}]}}


def prompt_of(call):
    contents = [message["content"] or "" for message in call.body["messages"]]
    parts = [part for each in contents for part in (each if isinstance(each, list) else [{"text": each}])]
    return "\n".join(part.get("text", "") for part in parts)


def number_of(words, call):
    before, found, _ = prompt_of(call).partition(words)
    assert found
    return re.findall(r"^\[(\d+)\] ", before, re.MULTILINE)[-1]


def citing(*sentences):
    """A model that repeats these sentences, each with the number of the source that has it."""

    def reply(call):
        return Says([" ".join(f"{each.rstrip('.')} [{number_of(each, call)}]." for each in sentences)])

    return reply


def announced(events):
    return [source for each in payloads(events, "sources") for source in each.sources]


def opened(client, citation):
    return client.sources.GetSource(GetSourceRequest(source_hash=citation.source_hash))


def assert_verified_by_attachment(client, run, words=OFFER):
    assert run.evidence.verdict == VERDICT_VERIFIED, (run.error, run.output, run.evidence)
    [citation] = [each for each in run.citations if each.kind == SOURCE_KIND_ATTACHMENT]
    assert words in citation.quote
    assert words in opened(client, citation).text


@pytest.fixture
def attach(admin, folder, name):
    """The same file has the same id, so each test gives its files names of their own."""

    def upload(file_name, content):
        return admin.attach(folder({f"{name}-{file_name}": content}) / f"{name}-{file_name}").id

    return upload


@pytest.fixture
def offer(attach):
    return attach("offer.txt", OFFER)


@pytest.mark.parametrize("has_collections", [True, False])
@pytest.mark.parametrize("mode", ["classic", "agentic"])
def test_a_correct_answer_is_verified(admin, agent, configure, model, offer, mode, has_collections):
    if not has_collections:
        configure(collections=[])
    model.script(citing(OFFER))
    events = story_of(admin, agent, QUESTION, attachments=[offer], mode=mode)
    assert_verified_by_attachment(admin, events[-1].run_finished)
    sources = announced(events)
    assert [source.number for source in sources] == list(range(1, len(sources) + 1))
    assert (sources[0].attachment_id, sources[0].text) == (offer, OFFER)
    assert "square brackets" in model.calls[0].text


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (OFFER, VERDICT_VERIFIED),
        ("The new roof costs 2,400 euros [1].", VERDICT_DEGRADED),
        ("The new roof costs 2,400 euros.", VERDICT_DEGRADED),
    ],
)
def test_an_answer_is_checked_whether_it_cites_or_not(admin, agent, model, offer, answer, verdict):
    model.script(Says([answer]))
    assert admin.ask(QUESTION, agent=agent, attachments=[offer]).evidence.verdict == verdict


def test_a_search_numbers_its_passages_after_the_attachments(admin, agentic, model, offer):
    model.script(uses("search", query="vacation days"), citing(OFFER, "28 days"))
    events = story_of(admin, agentic, QUESTION, attachments=[offer])
    attached, found = events[-1].run_finished.citations
    assert (attached.number, attached.quote) == (1, OFFER)
    assert "28 days" in found.quote
    assert [source.number for source in announced(events)].count(1) == 1


def test_a_research_report_cites_an_attachment(admin, agent, model, offer):
    plan = Says([json.dumps({"complexity": "simple", "steps": ["roofs"]})])
    model.script(plan, uses("search", query="vacation"), Says(["Nothing on roofs."]), citing(OFFER))
    run = admin.ask(QUESTION, agent=agent, attachments=[offer], mode="research")
    assert_verified_by_attachment(admin, run)
    assert "attached files" not in model.calls[1].text


def test_an_answer_from_notes_on_a_long_document_cites_an_attachment(
    admin, agent, configure, model, offer, folder, name
):
    admin.add(name, folder({"report.pdf": report()}) / "report.pdf")
    configure(collections=[name])
    configure(Model, context_tokens=8000)
    model.script(lambda call: citing(OFFER)(call) if OFFER in call.text else Says(["It has rules [1]."]))
    run = admin.ask("summarize report.pdf", agent=agent, attachments=[offer])
    assert "Write your notes" in model.calls[0].text
    assert_verified_by_attachment(admin, run)


def test_a_follow_up_cites_an_earlier_turns_file(admin, agent, configure, model, offer, attach):
    configure(collections=[])
    terms = "The work begins in spring."
    model.script(citing(OFFER))
    conversation = admin.ask(QUESTION, agent=agent, attachments=[offer]).conversation_id
    assert_verified_by_attachment(admin, admin.ask("How much?", agent=agent, conversation_id=conversation))
    model.script(citing(terms))
    later = [attach("terms.txt", terms)]
    run = admin.ask("When?", agent=agent, conversation_id=conversation, attachments=later)
    assert_verified_by_attachment(admin, run, terms)
    assert "euros [1]" not in model.calls[-1].text


def test_a_citation_has_its_page(admin, agent, model, attach):
    model.script(citing(CITED))
    run = admin.ask("What does it say?", agent=agent, attachments=[attach("terms.pdf", typed_pdf())])
    assert [citation.page for citation in run.citations] == [2]


def test_only_what_the_model_got_of_a_long_file_is_a_source(admin, agent, configure, model, attach):
    configure(Model, context_tokens=4000)
    ending = "The gutter costs 731 euros."
    long_file = attach("long.txt", "\n\n".join([OFFER, *["All is well. " * 50] * 100, ending]))
    model.script(citing(OFFER), Says([ending]))
    events = story_of(admin, agent, QUESTION, attachments=[long_file])
    assert "attachment_cut" in notices(events)
    assert_verified_by_attachment(admin, events[-1].run_finished)
    assert admin.ask(QUESTION, agent=agent, attachments=[long_file]).evidence.verdict == VERDICT_DEGRADED


def test_a_prompt_that_is_refitted_to_a_smaller_window_still_cites(admin, agent, model, attach):
    long_file = attach("long.txt", "\n\n".join([OFFER, *["All is well. " * 50] * 100]))
    refusal = Refuses(400, "This model's maximum context length is 4096 tokens.")
    model.script(refusal, citing(OFFER, "28 days"))
    run = admin.ask("The roof's cost, and my vacation days?", agent=agent, attachments=[long_file])
    attached, found = (opened(admin, citation).text for citation in run.citations)
    assert OFFER in attached
    assert "28 days" in found
    assert len(model.calls[1].text) < len(model.calls[0].text) / 2


def test_a_retry_announces_the_passages_once(admin, agent, configure, model, offer):
    configure(collections=[])
    model.script(Refuses(503), citing(OFFER))
    events = story_of(admin, agent, QUESTION, attachments=[offer])
    assert_verified_by_attachment(admin, events[-1].run_finished)
    assert len(announced(events)) == 1


def test_a_picture_is_no_source_even_if_it_shows_text(admin, agent, configure, model, attach):
    configure(collections=[])
    model.script(Says([OFFER]))
    events = story_of(admin, agent, QUESTION, attachments=[attach("offer.png", scanned("PNG", scan(OFFER)))])
    evidence = events[-1].run_finished.evidence
    assert evidence.verdict == VERDICT_DEGRADED
    assert not announced(events)
    assert not evidence.supports


@pytest.mark.parametrize("kind", ["model", "agent"])
@pytest.mark.parametrize("is_streamed", [True, False])
def test_a_workflows_node_cites_its_file(admin, agent, model, workflow, offer, kind, is_streamed):
    question = {"prompt" if kind == "model" else "question": QUESTION}
    nodes = {
        "read": {
            kind: {
                "name": agent,
                "files": "state.offer",
                "stream": is_streamed,
                "save_as": "read",
                **question,
            }
        }
    }
    if not is_streamed:
        nodes["tell"] = {"answer": {"text": "{{ state.read }}"}}
    find = {
        "search": {
            "collections": admin.get("Agent", agent).collections[:],
            "query": "vacation",
            "save_as": "rules",
        }
    }
    model.script(citing(OFFER))
    run = admin.run(workflow(graph(start=WITH_FILE, find=find, **nodes)), {"offer": offer})
    assert_verified_by_attachment(admin, run)
    assert run.citations[0].number > 1
    assert_verified_by_attachment(admin, fork(admin, run, node="read"))
    assert_verified_by_attachment(admin, fork(admin, run, node="end"))
    assert replay(admin, run).identical


def test_a_workflows_output_is_checked_against_a_file_that_it_does_not_cite(
    admin, agent, model, workflow, offer
):
    read = {"model": {"name": agent, "files": "state.offer", "prompt": QUESTION, "save_as": "read"}}
    name = workflow(graph(start=WITH_FILE, read=read, tell={"answer": {"text": "{{ state.read }}"}}))
    model.script(Says([OFFER]))
    assert admin.run(name, {"offer": offer}).evidence.verdict == VERDICT_VERIFIED


def test_only_the_owner_opens_its_passages_even_in_a_shared_chat(admin, account, agent, model, offer):
    model.script(citing(OFFER))
    run = admin.ask(QUESTION, agent=agent, attachments=[offer])
    [citation] = run.citations
    admin.conversations.ShareConversation(
        ShareConversationRequest(id=run.conversation_id, readers=["everyone"])
    )
    colleague = account().client
    [turn] = colleague.conversations.ListTurns(ListTurnsRequest(conversation_id=run.conversation_id)).turns
    assert (list(turn.citations), turn.unreadable_citations) == ([], 1)
    with pytest.raises(NotFound):
        opened(colleague, citation)
    request = FindDisclosuresRequest(source_hashes=[citation.source_hash], readers=["everyone"])
    assert [each.hidden_from for each in admin.sources.FindDisclosures(request).disclosures] == [["everyone"]]


def test_deleting_it_removes_its_copies_and_breaks_no_seal(stack, admin, agent, model, attach, tmp_path):
    attachment = attach("offer.txt", f"{OFFER} The roofer is Quillfeather.")
    model.script(citing(OFFER))
    run = admin.ask(QUESTION, agent=agent, attachments=[attachment])

    def verified_export():
        stack.run("runs", "export", run.id, "-o", tmp_path / "run.json")
        stack.run("verify", tmp_path / "run.json")
        return (tmp_path / "run.json").read_text()

    assert "Quillfeather" in verified_export()
    admin.attachments.DeleteAttachment(DeleteAttachmentRequest(id=attachment))
    with pytest.raises(NotFound):
        opened(admin, run.citations[0])
    assert not admin.runs.GetRun(GetRunRequest(id=run.id)).citations
    assert "Quillfeather" not in verified_export()
    eventually(lambda: not places_with(stack, "Quillfeather"))


def test_a_file_that_was_stored_without_passages_is_cited(stack, admin, agent, model, offer):
    [stored] = (stack.home / "blobs").rglob(f"attachments/{offer}/read")
    stored.write_bytes(ExtractResponse(text=OFFER).SerializeToString())  # as release 0.1.0 wrote it
    model.script(citing(OFFER))
    assert_verified_by_attachment(admin, admin.ask(QUESTION, agent=agent, attachments=[offer]))


@pytest.mark.parametrize("cause", ["expiry", "erasure"])
def test_its_copies_go_when_it_expires_or_its_owner_is_erased(stack, workspace, model, folder, name, cause):
    workspace.apply("Model", name="main", provider="openai", model="scripted", base_url=f"{model.url}/v1")
    workspace.apply("Agent", name="helper", model="main", readers=["everyone"])
    owner = workspace.user("owner@example.com")
    attachment = owner.attach(folder({"offer.txt": f"{OFFER} The roofer is {name}."}) / "offer.txt").id
    model.script(citing(OFFER))
    owner.ask(QUESTION, agent="helper", attachments=[attachment])
    assert "agent.snapshots" in places_with(stack, name)

    if cause == "expiry":
        aging = "UPDATE attachments SET use_time = use_time - interval '31 days'"
        sql(stack, "agent", f"{aging} WHERE id = '{attachment}' RETURNING id")
        workspace.command("workspaces", "settings", "--retention-days", 30)
    else:
        workspace.command("users", "erase", "owner@example.com", "--yes")
    eventually(lambda: not places_with(stack, name), 60)
