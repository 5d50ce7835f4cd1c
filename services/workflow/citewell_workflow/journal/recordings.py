"""Pairs the steps of a fork or replay with those of the run that it comes from."""

from citewell_common.internal.v1.journal_pb2 import Lineage, Recording, StepRecord
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import RECORDINGS
from citewell_workflow.journal.step import Step


def key_of(record: StepRecord) -> str:
    """What makes two parts of a step alike. The nth of those in one run stands for the nth in the other."""
    match kind := record.WhichOneof("kind"):
        case "node":
            return f"{record.node.kind} {record.node.id}"
        case "graph":
            return f"graph {record.graph.index}"
        case "tool":
            return f"tool {record.tool.call.fingerprint}"
    return kind or ""


def place_name(parent: int, key: str, occurrence: int) -> str:
    return f"{parent}/{key}/{occurrence}"


async def give_recording(change: Change, step: Step) -> None:
    if not change.state.has_recordings:
        return
    above = change.steps[step.parent].record.lineage if step.parent else Lineage()
    if step.parent and not above.origin:
        return
    key = key_of(step.record)
    place = place_name(above.origin, key, above.matched.get(key, 0))
    if found := await change.entries.get([RECORDINGS], [place]):
        above.matched[key] += 1
        step.record.lineage.place = place
        step.record.lineage.origin = Recording.FromString(found[place]).number


async def recording_of(change: Change, step: Step) -> Recording:
    """Empty if it has none."""
    place = step.record.lineage.place
    return Recording.FromString((await change.entries.get([RECORDINGS], [place]))[place] if place else b"")
