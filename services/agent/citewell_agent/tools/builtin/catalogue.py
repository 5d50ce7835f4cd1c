from citewell_agent.citing.calculations import Calculations
from citewell_agent.context.builder import ContextBuilder
from citewell_agent.memories import Memories
from citewell_agent.tools.builtin.definition import Builtin
from citewell_agent.tools.builtin.deliberation import ASK_USER, PLAN, THINK
from citewell_agent.tools.builtin.documents import DocumentTools
from citewell_agent.tools.builtin.hosted import RUN_PYTHON, SCHEDULE
from citewell_agent.tools.builtin.optional import OptionalTools
from citewell_agent.tools.builtin.reading import ReadDocument
from citewell_agent.tools.builtin.tables import TableTools
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.rpc.stubs import RetrievalStub


def can_ask(task: Task) -> bool:
    """An answer comes as the next message of a stored conversation, or as a workflow's other answers do."""
    return bool(task.conversation_id or task.in_workflow or task.in_evaluation) and not task.HasField(
        "unattended"
    )


class Builtins:
    def __init__(
        self,
        retrieval: RetrievalStub,
        contexts: ContextBuilder,
        calculations: Calculations,
        memories: Memories,
    ) -> None:
        self._documents = [
            *DocumentTools(retrieval, contexts, calculations.snapshots).builtins(),
            ReadDocument(retrieval, calculations.snapshots).builtin(),
        ]
        self._tables = TableTools(calculations)
        self._optional = [*OptionalTools(retrieval, memories).builtins(), RUN_PYTHON, SCHEDULE]
        every = *self._documents, *self._tables.builtins(), THINK, PLAN, ASK_USER, *self._optional
        self.by_name = {each.name: each for each in every}

    async def for_task(self, caller: Caller, task: Task, named: list[str]) -> list[Builtin]:
        return [
            *self._documents * bool(task.agent.collections),
            *self._tables.builtins() * await self._tables.have_tables(caller, task),
            THINK,
            *[PLAN] * (not task.HasField("investigation")),
            *[ASK_USER] * can_ask(task),
            *(each for each in self._optional if each.name in named),
        ]
