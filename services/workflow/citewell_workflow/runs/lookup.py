from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned_row
from citewell_workflow.tables import runs


async def find_run(database: Database, caller: Caller, run_id: str) -> Row:
    return await owned_row(database, runs, caller, "run", run_id)
