"""Erases one account from each service in turn. Every activity can be repeated."""

from datetime import timedelta

from temporalio import workflow

from citewell_workflow.orchestration.cleanup_options import CLEANUP_OPTIONS

# A cancelled step may write until its next heartbeat, and a request while the gateway reuses its token.
_TIME_TO_STOP = timedelta(seconds=5)


@workflow.defn
class EraseAccount:
    @workflow.run
    async def run(self, account_id: str) -> None:
        await workflow.execute_activity("stop_runs_of_account", account_id, **CLEANUP_OPTIONS)
        await workflow.sleep(_TIME_TO_STOP)
        for activity in ("erase_in_workflow", "erase_in_retrieval", "erase_in_agent", "finish_erasure"):
            await workflow.execute_activity(activity, account_id, **CLEANUP_OPTIONS)
