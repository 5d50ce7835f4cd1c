from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned_row, readable_row
from citewell_common.database.tables import not_found, scoped
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import runs, steps


async def find_run(database: Database, caller: Caller, run_id: str) -> Row:
    return _unless_deleted(await owned_row(database, runs, caller, "run", run_id))


async def readable_run(database: Database, caller: Caller, run_id: str) -> Row:
    """Also one that is shared with the caller."""
    return _unless_deleted(await readable_row(database, runs, caller, "run", run_id))


async def find_step(database: Database, caller: Caller, run: Row, number: int) -> Step:
    row = await database.first(
        scoped(steps, caller).where(steps.c.run_id == run.id, steps.c.number == number)
    )
    if row is None:
        raise not_found("step", number)
    return Step.of(row)


def _unless_deleted(run: Row) -> Row:
    if run.is_deleted:
        raise not_found("run", run.id)
    return run
