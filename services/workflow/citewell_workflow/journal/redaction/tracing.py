"""Follows a document's text through a run, from the steps that fetched it to those that copied it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from citewell.v1.nodes_pb2 import Node
from citewell_workflow.graphs.keys import keys_read
from citewell_workflow.journal.step import Step

# What a model or a person wrote is their own, even if it quotes the document, so the trail ends there.
_AUTHORED_RESULTS = ("agent", "approval", "classify", "form", "model", "report")

ANY_KEY = "\t"  # no key of the state can hold a tab


@dataclass(frozen=True)
class Write:
    key: str
    tick: int


@dataclass
class Copies:
    """The numbers of the steps whose input, or whose result, may hold the text."""

    inputs: set[int] = field(default_factory=set)
    results: set[int] = field(default_factory=set)


def keys_read_by(node: Node) -> set[str]:
    """Return the keys of the state that a node reads, or `ANY_KEY` if it may read all."""
    keys = keys_read(node)
    return {ANY_KEY} if keys is None or node.HasField("code") else set(keys)


class Tracer:
    """It goes by keys and not by values, so it may mark a step that read only a harmless part of one."""

    def __init__(
        self,
        steps: Mapping[int, Step],
        reads: Mapping[int, Collection[str]],
        writes: Mapping[int, Collection[Write]],
    ) -> None:
        """`reads` and `writes` are by the number of the step."""
        self._steps = steps
        self._writes = writes
        self._copies = Copies()
        self._untraced: list[Write] = []
        self._parts: dict[int, list[Step]] = defaultdict(list)
        self._readers: dict[str, list[Step]] = defaultdict(list)
        for step in sorted(steps.values(), key=lambda step: step.record.end_tick):
            self._parts[step.parent].append(step)
            for key in reads.get(step.number, ()):
                self._readers[key].append(step)

    def trace(self, fetchers: Iterable[Step]) -> Copies:
        for step in fetchers:
            self._mark_result(step)
        while self._untraced:
            write = self._untraced.pop()
            for readers in (self._readers[write.key], self._readers[ANY_KEY]):
                while readers and readers[-1].record.end_tick >= write.tick:
                    self._mark_input(readers.pop())
        self._mark_renewed_sign_offs()
        return self._copies

    def _mark_renewed_sign_offs(self) -> None:
        """A write that went back to the approvers repeats the prompt of their sign-off."""
        marked = (self._steps[number].record.node for number in self._copies.inputs)
        quoting = {node.id for node in marked if node.kind == "approval"}
        for step in self._steps.values():
            if any(approval.node in quoting for approval in step.record.approvals):
                self._copies.inputs.add(step.number)

    def _mark_input(self, step: Step) -> None:
        self._copies.inputs.add(step.number)
        if step.kind == "graph":  # its only writes are its inputs
            self._untraced += self._writes.get(step.number, ())
        elif step.kind != "agent":
            self._mark_result(step)
            for part in self._parts[step.number]:
                self._mark_input(part)

    def _mark_result(self, step: Step) -> None:
        """A result also passes into the graphs and nodes around its step."""
        while step.number not in self._copies.results and not _has_authored_result(step):
            self._copies.results.add(step.number)
            if step.kind == "node":
                self._untraced += self._writes.get(step.number, ())
            step = self._steps[step.parent]


def _has_authored_result(step: Step) -> bool:
    """The first step's result is the run's answer, which stays with its owner."""
    return not step.parent or step.kind == "agent" or step.record.node.kind in _AUTHORED_RESULTS
