"""The agentic mode and its built-in tools."""

import pytest

from citewell.errors import NotFound
from citewell.v1.agents_pb2 import Agent
from citewell.v1.approvals_pb2 import APPROVAL_KIND_QUESTION
from citewell.v1.collections_pb2 import Collection
from citewell.v1.memories_pb2 import DeleteMemoryRequest, ListMemoriesRequest
from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, RUN_STATUS_WAITING, STEP_STATUS_SUCCEEDED
from tests.support.model_protocols import ToolCall
from tests.support.model_server import Says, uses
from tests.support.runs import QUESTION, payloads, shown_text, steps_of, story_of
from tests.support.tool_server import Reply, ToolServer


@pytest.fixture
def library(admin, agentic, configure, folder):
    files = {
        "fleet/vans.md": "# Vans\n\nThe depot has nine vans.",
        "fleet/bikes.md": "# Bikes\n\nThe depot has four bikes.",
        "canteen.md": "# Canteen\n\nThe depot canteen serves soup.",
    }
    admin.add(agentic, folder(files))
    configure(collections=[agentic])
    return agentic


@pytest.mark.usefixtures("any_provider")
def test_each_provider_searches_and_then_answers_with_a_citation(admin, agentic, model):
    model.script(uses("search", query="paid vacation days"), Says(["It is ", "28 days [1]."]))
    events = story_of(admin, agentic)
    run = events[-1].run_finished
    assert (run.status, run.output, shown_text(events)) == (RUN_STATUS_SUCCEEDED, *["It is 28 days [1]."] * 2)
    assert [citation.document for citation in run.citations] == ["time-off.md"]
    first, second = model.calls
    assert ("28 days" in first.text, "28 days" in second.text) == (False, True)
    assert [(step.kind, step.name) for step in steps_of(admin, run.id)] == [
        ("agent", agentic),
        ("model", agentic),
        ("tool", "search"),
        ("model", agentic),
    ]


def test_a_request_can_override_the_mode(admin, agent, model):
    admin.ask(QUESTION, agent=agent)
    admin.ask(QUESTION, agent=agent, mode="agentic")
    classic, agentic = model.calls
    assert not classic.tools
    assert set(agentic.tools) == {"search", "list_files", "read_document", "think", "plan", "ask_user"}


def test_citations_are_numbered_across_searches(admin, library, model):
    model.script(
        uses("search", query="vans", path="fleet/vans.md"),
        uses("search", query="soup", path="canteen.md"),
        uses("search", query="vans", path="fleet"),
        Says(["Soup [2], vans [1] and bikes [3]."]),
    )
    run = admin.ask("What is at the depot?", agent=library)
    assert {each.number: each.document for each in run.citations} == {
        1: "fleet/vans.md",
        2: "canteen.md",
        3: "fleet/bikes.md",
    }
    last = model.calls[-1].results[-1]
    assert "You already have [1]" in last
    assert "soup" not in last


def test_files_are_listed_and_read(admin, library, model):
    model.script(
        uses("list_files", path="fleet"),
        Says([ToolCall("read_document", {"path": path}) for path in ("fleet/bikes.md", "nowhere.md")]),
        Says(["Four [1]."]),
    )
    run = admin.ask("How many bikes?", agent=library)
    listed, read, missing = model.calls[-1].results
    assert [line.partition(", modified 2")[0] for line in listed.splitlines()[1:]] == [
        "fleet/bikes.md: Bikes",
        "fleet/vans.md: Vans",
    ]
    assert "four bikes" in read
    assert "nowhere.md" in missing
    assert [citation.document for citation in run.citations] == ["fleet/bikes.md"]


def test_document_tools_show_only_what_the_caller_may_read(admin, account, library, model, folder):
    admin.apply(Collection(name=library, readers=["everyone"]))
    admin.add(library, folder({"pay.md": "The depot chief earns 90,000."}), readers=[account().subject])
    calls = [("search", {"query": "chief earns"}), ("list_files", {}), ("read_document", {"path": "pay.md"})]
    model.script(Says([ToolCall(*call) for call in calls]), Says(["I can't tell."]))
    account().client.ask("What does the chief earn?", agent=library)
    found, listed, read = model.calls[-1].results
    assert "90,000" not in found + read
    assert ("canteen.md" in listed, "pay.md" in listed) == (True, False)


@pytest.mark.parametrize(
    ("queries", "hints"),
    [
        (["vans", "zeppelin", "submarine"], [False, False, True]),
        (["zeppelin", "vans", "submarine"], [False, False, False]),
    ],
)
def test_the_second_empty_search_in_a_row_carries_a_hint(admin, library, model, queries, hints):
    model.script(*(uses("search", query=query) for query in queries), Says(["None."]))
    admin.ask("Any airships?", agent=library)
    assert ["different words" in result for result in model.calls[-1].results] == hints


def test_a_remark_before_a_call_is_no_part_of_the_answer(admin, agentic, model):
    model.script(Says(["Let me look.", 0.2, ToolCall("search", {"query": "vacation"})]), Says(["28 days."]))
    events = story_of(admin, agentic)
    assert shown_text(events) == events[-1].run_finished.output == "28 days."
    assert [step.text for step in payloads(events, "step_finished")] == ["Let me look.", "28 days."]


def test_thoughts_and_plans_are_shown_and_stored(admin, agentic, model):
    items = [{"title": "Find the policy", "status": "done"}, {"title": "Answer"}]
    model.script(uses("think", reasoning="Leave is policy."), uses("plan", items=items), Says(["28 days."]))
    events = story_of(admin, agentic)
    assert [delta.text for delta in payloads(events, "reasoning_delta")] == ["Leave is policy."]
    [plan] = payloads(events, "plan_updated")
    assert [item.title for item in plan.items] == ["Find the policy", "Answer"]
    assert plan.items[0].status == STEP_STATUS_SUCCEEDED
    assert steps_of(admin, events[-1].run_finished.id)[2].reasoning == "Leave is policy."


def test_the_next_message_answers_the_agents_question(admin, agentic, model):
    model.script(uses("ask_user", question="Full-time?"), Says(["28 days."]))
    waiting = admin.ask(QUESTION, agent=agentic)
    [question] = waiting.approvals
    assert (waiting.status, question.kind) == (RUN_STATUS_WAITING, APPROVAL_KIND_QUESTION)
    assert question.prompt == "Full-time?"
    run = admin.ask("Yes, I am.", agent=agentic, conversation_id=waiting.conversation_id)
    assert (run.id, run.output, model.calls[-1].results) == (waiting.id, "28 days.", ["Yes, I am."])
    assert admin.ask("Yes, I am.", agent=agentic, conversation_id=run.conversation_id).id != run.id


def test_a_page_is_fetched_as_text_and_only_from_where_it_is_allowed(
    admin, agentic, configure, model, tool_server
):
    page = "<title>Menu</title><p>Soup on <b>Monday</b>.</p><script>spy()</script>"
    tool_server.replies["/menu"] = Reply(page, headers={"Content-Type": "text/html"})
    configure(tools=["fetch_url"])
    with ToolServer("127.0.0.2") as private:
        urls = f"{tool_server.url}/menu", f"{private.url}/menu"
        model.script(Says([ToolCall("fetch_url", {"url": url}) for url in urls]), Says(["Soup."]))
        admin.ask(f"What is for lunch? See {' and '.join(urls)}.", agent=agentic)
    fetched, refused = model.calls[-1].results
    assert ("Soup on" in fetched, "spy" in fetched) == (True, False)
    assert "CITEWELL_EGRESS_ALLOW" in refused


def test_a_memory_is_its_owners_to_recall_list_and_delete(account, agentic, configure, model):
    configure(tools=["remember", "recall"])
    owner, colleague = account().client, account().client

    def recalled_for(client):
        model.script(uses("recall", query="office"), Says(["Done."]))
        client.ask("Where do I work?", agent=agentic)
        return model.calls[-1].results[0]

    model.script(uses("remember", text="Works in the Oslo office."), Says(["Noted."]))
    owner.ask("I work in Oslo.", agent=agentic)
    assert ("Oslo" in recalled_for(owner), "Oslo" in recalled_for(colleague)) == (True, False)
    [memory] = owner.memories.ListMemories(ListMemoriesRequest()).memories
    assert memory.text == "Works in the Oslo office."
    with pytest.raises(NotFound):
        colleague.memories.DeleteMemory(DeleteMemoryRequest(id=memory.id))
    owner.memories.DeleteMemory(DeleteMemoryRequest(id=memory.id))
    assert "Oslo" not in recalled_for(owner)


def test_with_no_model_an_agentic_agent_quotes_its_sources(admin, name, handbook):
    admin.apply(Agent(name=name, collections=[handbook]))
    run = admin.ask(QUESTION, agent=name, mode="agentic")
    assert "28 days" in run.output
    assert "No model is configured" in run.output
