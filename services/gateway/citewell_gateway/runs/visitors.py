"""What a widget's visitor sees of a run: the answer and its sources, but not the work behind them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from copy import deepcopy

from citewell.v1.runs_pb2 import RunEvent

# Any other payload may hold a tool's raw reply, a node's output or the model's reasoning.
_PUBLIC_PAYLOADS = {
    "run_started",
    "step_started",
    "answer_delta",
    "answer_reset",
    "run_waiting",
    "run_finished",
}


async def redacted(events: AsyncGenerator[RunEvent, None]) -> AsyncGenerator[RunEvent, None]:
    """Yield each event, with its payload emptied unless that is public."""
    async with aclosing(events):
        async for event in events:
            payload = event.WhichOneof("payload")
            if payload == "sources":
                yield _without_metadata(event)
                continue
            if payload is None or payload in _PUBLIC_PAYLOADS:
                yield event
                continue
            emptied = RunEvent()
            emptied.CopyFrom(event)  # other followers of the run share the event
            getattr(emptied, payload).Clear()
            if event.step_failed.HasField("retry_time"):  # a visitor may know of a wait, but not of its cause
                emptied.step_failed.will_retry = True
                emptied.step_failed.retry_time.CopyFrom(event.step_failed.retry_time)
            yield emptied


def _without_metadata(event: RunEvent) -> RunEvent:
    """Metadata is written for staff, and holds such things as internal addresses."""
    copy = deepcopy(event)
    for source in copy.sources.sources:
        source.ClearField("metadata")
    return copy
