"""The workflows that Citewell's own Temporal Schedules start, to delete what has expired."""

from temporalio import workflow

from citewell_workflow.orchestration.cleanup_options import CLEANUP_OPTIONS


@workflow.defn
class ApplyRetention:
    @workflow.run
    async def run(self) -> None:
        has_more = await workflow.execute_activity("apply_retention", **CLEANUP_OPTIONS)
        if has_more:
            workflow.continue_as_new()


@workflow.defn
class ExpireInIdentity:
    @workflow.run
    async def run(self) -> None:
        await workflow.execute_activity("expire_in_identity", **CLEANUP_OPTIONS)
