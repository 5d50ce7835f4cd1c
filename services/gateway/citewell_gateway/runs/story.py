"""Weaves a run's stored events and its live deltas into one stream with no gap and no repeat."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field

from citewell.errors import InvalidArgument
from citewell.v1.runs_pb2 import AnswerReset, RunEvent, TextDelta
from citewell_common.internal.v1.events_pb2 import LoggedEvent

_MOST_FOLLOWED = 16  # steps at once, which keeps ids short. Any other's text comes when it has finished.
_ID = re.compile(rf"\d{{1,9}}(-\d{{1,9}}(\.\d{{1,9}}){{3}}){{0,{_MOST_FOLLOWED + 1}}}", re.ASCII)


@dataclass
class _Told:
    """Of one step: whose deltas are passed on, and how much of each kind has been."""

    attempt: int = 0
    answer_delta: int = 0
    reasoning_delta: int = 0


@dataclass
class Story:
    """How much a client has been told. Each event's id is this state, so any gateway can go on from it."""

    number: int = 0  # of the last stored event
    steps: dict[int, _Told] = field(default_factory=dict)

    @classmethod
    def after(cls, event_id: str) -> "Story":
        if not event_id:
            return cls()
        if not _ID.fullmatch(event_id):
            raise InvalidArgument(f"{event_id[:50]!r} is not the id of an event")
        number, *parts = event_id.split("-")
        steps = (map(int, part.split(".")) for part in parts)
        return cls(int(number), {step: _Told(*told) for step, *told in steps})

    def misses_events_before(self, logged: LoggedEvent) -> bool:
        return logged.number > self.number + 1

    def tell(self, logged: LoggedEvent) -> Iterator[RunEvent]:
        """What the client must get because of this event: nothing if it knows, or can't yet follow."""
        event = logged.event
        if logged.number == self.number + 1:
            yield from self._stored(event)
        elif not logged.number and self.steps.get(event.step, _Told()).attempt == event.attempt:
            kind = event.WhichOneof("payload") or ""
            yield from self._text(event, kind, getattr(event, kind))

    def _stored(self, event: RunEvent) -> Iterator[RunEvent]:
        kind, finished = event.WhichOneof("payload"), event.step_finished
        if kind == "answer_delta" and not event.node:
            # It is all that a model had written when it was stopped, and the client may have some of it.
            yield from self._text(event, kind, event.answer_delta)
            self.number += 1
            return
        yield from self._text(
            event, "reasoning_delta", TextDelta(text=finished.reasoning or event.tool_finished.reasoning)
        )
        if finished.is_answer:
            yield from self._text(event, "answer_delta", TextDelta(text=finished.text))
        elif kind in ("step_started", "step_finished") or event.step_failed.will_retry:
            yield from self._take_back(event.step, was_remark=kind == "step_finished")
        self.number += 1
        if kind in ("step_started", "step_finished", "step_failed", "tool_finished"):
            self.steps.pop(event.step, None)
        if kind == "step_started" and not event.node and len(self.steps) < _MOST_FOLLOWED:
            self.steps[event.step] = _Told(event.attempt)
        yield self._stamped(event)

    def _take_back(self, step: int, *, was_remark: bool) -> Iterator[RunEvent]:
        if (told := self.steps.get(step)) and told.answer_delta:
            reset = RunEvent(step=step, attempt=told.attempt, answer_reset=AnswerReset(was_remark=was_remark))
            told.attempt = told.answer_delta = 0
            yield self._stamped(reset)

    def _text(self, cause: RunEvent, kind: str, delta: TextDelta) -> Iterator[RunEvent]:
        told = self.steps.get(cause.step, _Told())
        offset = getattr(told, kind)
        # After a lost delta nothing fits, until the finished step brings the whole text.
        if delta.offset <= offset and (unsent := delta.text[offset - delta.offset :]):
            event = RunEvent(step=cause.step, attempt=cause.attempt)
            getattr(event, kind).CopyFrom(TextDelta(text=unsent, offset=offset))
            setattr(told, kind, offset + len(unsent))
            self.steps[cause.step] = told
            yield self._stamped(event)

    def _stamped(self, event: RunEvent) -> RunEvent:
        steps = (".".join(map(str, (step, *astuple(told)))) for step, told in self.steps.items())
        event.id = "-".join([str(self.number), *steps])
        event.type = event.WhichOneof("payload") or ""
        return event
