"""Conversations and their turns. A turn has the id of its run, so planning a run again adds nothing."""

from itertools import dropwhile
from typing import Any
from uuid import UUID, uuid5

from sqlalchemy import Executable, Select, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.v1.conversations_pb2 import Turn
from citewell.v1.runs_pb2 import SPEAKER_ASSISTANT, SPEAKER_USER, ChatMessage, History
from citewell_agent.tables import conversations, turns
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned_row
from citewell_common.database.tables import scoped
from citewell_common.evidence import operand_hashes, remove_calculations
from citewell_common.internal.v1.steps_pb2 import StepResult, Task
from citewell_common.resources.table import name_key
from citewell_common.sources import withhold

_TITLE_CHARACTERS = 100
# With the sources, this leaves room for an answer in a window of 8,000 tokens.
_HISTORY_CHARACTERS = 16_000
_HISTORY_TURNS = 50
_UNANSWERED_CHARACTERS = 4000  # a question may have failed because it was too long for the model
_MAX_ATTACHMENTS = 20  # of one message


def turns_of(caller: Caller, conversation: UUID) -> Select[*tuple[Any, ...]]:
    return scoped(turns, caller).where(turns.c.conversation_id == conversation)


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def find(self, caller: Caller, conversation_id: str) -> Row:
        return await owned_row(self._database, conversations, caller, "conversation", conversation_id)

    async def start(self, caller: Caller, task: Task, conversation: UUID | None = None) -> UUID:
        """Unless it is there."""
        conversation = conversation or uuid5(UUID(task.run_id), "conversation")
        title = " ".join(task.question.replace("\0", " ").split())[:_TITLE_CHARACTERS]
        row = {"id": conversation, "workspace_id": caller.workspace, "owner_id": caller.id, "readers": []}
        created = (
            insert(conversations)
            .values(**row, title=title, agent_key=name_key(task.agent.name) or None)
            .on_conflict_do_nothing()
        )
        await self._database.execute(_new_turn(caller, conversation, task, created))
        return conversation

    async def resume(self, caller: Caller, conversation_id: str, task: Task) -> tuple[UUID, History]:
        conversation = (await self.find(caller, conversation_id)).id
        others = turns_of(caller, conversation).where(turns.c.run_id != UUID(task.run_id))
        latest = others.order_by(turns.c.create_time.desc()).limit(_HISTORY_TURNS)
        history = _history([row.turn for row in await self._database.all(latest)], task.question)
        touched = (
            update(conversations).where(conversations.c.id == conversation).values(update_time=func.now())
        )
        await self._database.execute(_new_turn(caller, conversation, task, touched))
        return conversation, history

    async def last_cited(self, caller: Caller, task: Task) -> list[str]:
        """Return the hashes of the sources that the answer before this task's cites."""
        earlier = turns_of(caller, UUID(task.conversation_id)).where(turns.c.run_id != UUID(task.run_id))
        rows = await self._database.all(earlier.order_by(turns.c.create_time.desc()).limit(_HISTORY_TURNS))
        last = next((row.turn for row in rows if row.turn.HasField("answer")), Turn())
        return [citation.source_hash for citation in last.citations]

    async def questions_before(self, caller: Caller, task: Task, limit: int) -> list[str]:
        """Return the latest questions before the task's own, oldest first."""
        own = turns.alias()
        asked_at = select(own.c.create_time).where(own.c.run_id == UUID(task.run_id)).scalar_subquery()
        earlier = turns_of(caller, UUID(task.conversation_id)).where(turns.c.create_time < asked_at)
        rows = await self._database.all(earlier.order_by(turns.c.create_time.desc()).limit(limit))
        return [row.turn.question for row in reversed(rows)]

    async def record_answer(self, caller: Caller, task: Task, attempt: int, result: StepResult) -> None:
        turn = Turn(
            question=task.question,
            attachments=task.attachments,
            answer=result.text,
            citations=result.answer.citations,
            evidence=result.answer.evidence,
        )
        withhold(turn.citations)
        this_turn = turns.c.workspace_id == caller.workspace, turns.c.run_id == UUID(task.run_id)
        answered = {"turn": turn, "attempt": attempt, "operand_hashes": _operand_hashes(turn)}
        await self._database.execute(
            update(turns).where(*this_turn, turns.c.attempt < attempt).values(answered)
        )

    async def abandon(self, caller: Caller, run_id: UUID) -> None:
        if row := await self._database.first(scoped(turns, caller).where(turns.c.run_id == run_id)):
            unanswered = Turn(question=row.turn.question, attachments=row.turn.attachments)
            await self._database.execute(
                update(turns).where(turns.c.run_id == run_id).values(turn=unanswered, attempt=None)
            )


async def scrub_calculations(transaction: AsyncConnection, caller: Caller, deleted_hashes: set[str]) -> None:
    """Remove from all turns the calculations that repeat the numbers of deleted sources."""
    affected = scoped(turns, caller).where(turns.c.operand_hashes.overlap(sorted(deleted_hashes)))
    for row in await transaction.execute(affected.order_by(turns.c.run_id).with_for_update()):
        remove_calculations(row.turn.evidence, deleted_hashes)
        this_turn = update(turns).where(turns.c.run_id == row.run_id)
        await transaction.execute(this_turn.values(turn=row.turn, operand_hashes=_operand_hashes(row.turn)))


def _operand_hashes(turn: Turn) -> list[str] | None:
    return sorted(operand_hashes(turn.evidence)) or None


def _new_turn(caller: Caller, conversation: UUID, task: Task, along_with: Any) -> Executable:
    place = {"run_id": UUID(task.run_id), "workspace_id": caller.workspace, "conversation_id": conversation}
    statement = insert(turns).values(**place, turn=Turn(question=task.question, attachments=task.attachments))
    return statement.on_conflict_do_nothing().add_cte(along_with.cte())


def _history(newest_first: list[Turn], question: str) -> History:
    """Return the latest turns that fit, and always the very latest. A stopped turn's answer is empty."""

    def is_failed_attempt(turn: Turn) -> bool:
        return turn.question == question and not turn.HasField("answer")

    messages: list[ChatMessage] = []
    room = _HISTORY_CHARACTERS
    for turn in dropwhile(is_failed_attempt, newest_first):
        asked = turn.question if turn.HasField("answer") else turn.question[:_UNANSWERED_CHARACTERS]
        room -= len(asked) + len(turn.answer)
        if room < 0 and messages:
            break
        messages[:0] = [
            ChatMessage(speaker=SPEAKER_USER, text=asked, attachments=turn.attachments),
            ChatMessage(speaker=SPEAKER_ASSISTANT, text=turn.answer),
        ]
    in_view = {each for message in messages for each in message.attachments}
    older = (each for turn in newest_first for each in turn.attachments if each not in in_view)
    for first in messages[:1]:  # files outlast the turns that they came with
        first.attachments.extend(list(dict.fromkeys(older))[: _MAX_ATTACHMENTS - len(first.attachments)])
    return History(messages=messages)
