"""Following a deleted document's text through a run's state."""

from hypothesis import given
from hypothesis import strategies as st

from citewell_common.internal.v1.journal_pb2 import GraphRecord, NodeRecord, StepRecord
from citewell_workflow.journal.redaction.tracing import Tracer, Write
from citewell_workflow.journal.step import Step

keys = st.sampled_from("abcdef")
nodes = st.tuples(st.sampled_from(["search", "state", "state", "model"]), st.sets(keys, max_size=2), keys)


@given(st.lists(nodes, max_size=15))
def test_every_copy_is_found_and_nothing_before_the_first_search_is_touched(chain):
    steps = {1: Step(1, 0, StepRecord(graph=GraphRecord()))}
    reads, writes, searches = {}, {}, []
    holds_text, were_given_it, gave_it = set(), set(), set()
    for number, (kind, read, written) in enumerate(chain, 2):
        steps[number] = Step(number, 1, StepRecord(node=NodeRecord(kind=kind), end_tick=2 * number + 1))
        reads[number] = read
        writes[number] = [Write(written, 2 * number)]
        if kind == "search":
            searches.append(steps[number])
        if read & holds_text:
            were_given_it.add(number)
        if kind == "search" or (kind == "state" and number in were_given_it):
            gave_it.add(number)
            holds_text.add(written)
        else:
            holds_text.discard(written)

    copies = Tracer(steps, reads, writes).trace(searches)

    assert copies.inputs >= were_given_it
    assert copies.results >= gave_it
    assert all(steps[number].record.node.kind != "model" for number in copies.results)
    assert min(copies.inputs | copies.results, default=None) == min(gave_it, default=None)
