"""An agent's first call to its model is made by the process that stored the run.

Most answers need no other step, and a Temporal workflow would add a fifth to their cost. One is started when
more is due, when the attempt fails, or when its lease runs out because this process has died.
"""

import asyncio
import logging

from citewell.errors import NotFound, Unavailable
from citewell_common.auth.caller import Caller
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.due import Due
from citewell_workflow.journal.step import Step
from citewell_workflow.orchestration.launcher import Launcher
from citewell_workflow.orchestration.run_activities import Activities
from citewell_workflow.orchestration.run_workflow import Report
from citewell_workflow.tables import READY

log = logging.getLogger(__name__)


class FirstSteps:
    def __init__(self, activities: Activities, launcher: Launcher) -> None:
        self._activities = activities
        self._launcher = launcher
        self._under_way: set[asyncio.Task[None]] = set()
        self._is_draining = False

    def begin(self, change: Change) -> Step | None:
        """Of a run that is about to be stored."""
        if self._is_draining or not self._activities.has_room:
            return None
        for step in change.steps.at_hand():
            if step.kind == "model" and step.status == READY and step.parent == 1:
                self._activities.begin(change, step)
                return step
        return None

    def perform(self, change: Change, step: Step, caller: Caller) -> None:
        task = asyncio.create_task(self._perform(change, step, caller))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)

    async def drain(self, seconds: float) -> None:
        self._is_draining = True
        if self._under_way:
            _, unfinished = await asyncio.wait(self._under_way, timeout=seconds)
            for task in unfinished:
                task.cancel()

    async def _perform(self, change: Change, step: Step, caller: Caller) -> None:
        report = Report([Due(step.number)])
        try:
            report = await self._activities.perform_begun(change, step, caller)
        except NotFound:  # the run has been erased
            return
        except Unavailable as error:
            log.warning("a step will be tried again: %s", error)
        except Exception:
            log.exception("a step failed unexpectedly, and will be tried again")
        if report.due and not report.run_ended:
            self._launcher.launch(change.run_id, report.due)
