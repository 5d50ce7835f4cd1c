"""Deletes the copies of whatever has been deleted in one workspace, a batch at a time."""

from temporalio import workflow

from citewell_workflow.orchestration.cleanup_options import CLEANUP_OPTIONS


@workflow.defn
class DeleteCopies:
    @workflow.run
    async def run(self, workspace_id: str) -> None:
        has_more_deletions = await workflow.execute_activity("delete_copies", workspace_id, **CLEANUP_OPTIONS)
        has_more_runs = await workflow.execute_activity("redact_runs", workspace_id, **CLEANUP_OPTIONS)
        if has_more_deletions or has_more_runs:
            workflow.continue_as_new(workspace_id)
