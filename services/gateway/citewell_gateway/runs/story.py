"""Weaves a run's stored events and its live deltas into one stream with no gap and no repeat."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from citewell.errors import InvalidArgument
from citewell.v1.runs_pb2 import AnswerReset, RunEvent, TextDelta
from citewell_common.internal.v1.events_pb2 import LoggedEvent


@dataclass
class Story:
    """How much a client has been told. Each event's id is this state, so any gateway can go on from it."""

    number: int = 0  # of the last stored event
    step: int = 0
    attempt: int = 0  # whose deltas are being passed on; 0 between attempts
    offset: int = 0  # how much of that attempt's text

    @classmethod
    def after(cls, event_id: str) -> "Story":
        if not event_id:
            return cls()
        if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){3}", event_id):
            raise InvalidArgument(f"{event_id[:50]!r} is not the id of an event")
        return cls(*map(int, event_id.split(".")))

    def misses_events_before(self, logged: LoggedEvent) -> bool:
        if logged.number:
            return logged.number > self.number + 1
        return logged.event.step > self.step or 0 < self.attempt < logged.event.attempt

    def tell(self, logged: LoggedEvent) -> Iterator[RunEvent]:
        """What the client must get because of this event: nothing if it knows, or can't yet follow."""
        event = logged.event
        if logged.number == self.number + 1:
            yield from self._stored(event)
        elif not logged.number and (event.step, event.attempt) == (self.step, self.attempt):
            yield from self._text(event.answer_delta)

    def _stored(self, event: RunEvent) -> Iterator[RunEvent]:
        kind = event.WhichOneof("payload")
        if kind == "step_finished":
            yield from self._text(TextDelta(text=event.step_finished.text))
        elif self.offset and (kind == "step_started" or event.step_failed.will_retry):
            reset = RunEvent(step=self.step, attempt=self.attempt, answer_reset=AnswerReset())
            self.attempt = self.offset = 0
            yield self._stamped(reset)
        self.number += 1
        if kind == "step_started":
            self.step, self.attempt = event.step, event.attempt
        elif kind in ("step_finished", "step_failed", "run_finished"):
            self.attempt = self.offset = 0
        yield self._stamped(event)

    def _text(self, delta: TextDelta) -> Iterator[RunEvent]:
        # After a lost delta nothing fits, until the finished step brings the whole text.
        if delta.offset <= self.offset and (unsent := delta.text[self.offset - delta.offset :]):
            event = RunEvent(
                step=self.step, attempt=self.attempt, answer_delta=TextDelta(text=unsent, offset=self.offset)
            )
            self.offset += len(unsent)
            yield self._stamped(event)

    def _stamped(self, event: RunEvent) -> RunEvent:
        event.id = f"{self.number}.{self.step}.{self.attempt}.{self.offset}"
        event.type = event.WhichOneof("payload") or ""
        return event
