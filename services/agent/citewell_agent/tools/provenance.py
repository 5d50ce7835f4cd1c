"""Which addresses `fetch_url` may fetch without approval.

A model that follows a hostile document could put what it has read into an address. So an address must have
been given whole by a person or a source, and by no route that the model's own words can take.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from citewell.v1.runs_pb2 import SPEAKER_ASSISTANT
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell.v1.tools_pb2 import APPROVAL_POLICY_ASK
from citewell.values import parsed
from citewell_agent.answering.step import Step
from citewell_agent.tools.builtin.deliberation import ASK_USER
from citewell_common.addresses import FETCH_URL, addresses_in, hosts_in, normalized
from citewell_common.internal.v1.calls_pb2 import Call, Outcome
from citewell_common.internal.v1.steps_pb2 import Task

_DOUBT = "The model wrote this address itself, so it may carry text out."
_REFUSAL = (
    "The call was not made: an unattended run fetches only addresses that its question or a source gave."
)


@dataclass
class Provenance:
    given: set[str] = field(default_factory=set)  # addresses, normalized
    named_hosts: set[str] = field(default_factory=set)  # in the model's arguments to other systems

    def add_text(self, text: str) -> None:
        self.given |= addresses_in(text)

    def add_call(self, call: Call) -> None:
        if call.function.tool_id:
            self.named_hosts |= hosts_in(call.arguments)

    def add_result(self, call: Call, outcome: Outcome) -> None:
        """Code, SQL, memories and workflows can return what the model wrote, so they give no address."""
        function = call.function
        if outcome.failed or function.program_id:
            return
        if function.tool_id:  # it may echo the model's arguments, or build an address from them
            found = addresses_in(outcome.text)
            self.given |= {address for address in found if not self._is_named(address)}
        elif function.tool in (FETCH_URL, ASK_USER.name):
            self.add_text(outcome.text)

    def _is_named(self, address: str) -> bool:
        origin = address.split("/")[2]
        return any(host in origin for host in self.named_hosts)


def provenance_of(step: Step, attachments: Iterable[str] = (), sources: Iterable[Source] = ()) -> Provenance:
    provenance = Provenance(given=set(step.task.given_addresses))
    passages = (source.text for source in sources if source.kind == SOURCE_KIND_PASSAGE)
    for text in (*_said_by_people(step.task), *attachments, *passages):
        provenance.add_text(text)
    for each in step.rounds:
        provenance.named_hosts.update(each.result.memo.named_hosts)
    for each in step.rounds:
        for job in each.result.jobs:
            provenance.add_call(job.call)
        for job, outcome in zip(each.result.jobs, each.outcomes, strict=True):
            provenance.add_result(job.call, outcome)
    return provenance


def hold_unless_given(call: Call, provenance: Provenance, *, unattended: bool) -> None:
    """Make a call to `fetch_url` wait for approval, or refuse it if there is nobody to ask."""
    if call.problem or normalized(parsed(call.arguments, "the arguments")["url"]) in provenance.given:
        return
    if unattended:
        call.problem = _REFUSAL
    else:
        call.function.approval = APPROVAL_POLICY_ASK
        call.doubt = _DOUBT


def _said_by_people(task: Task) -> list[str]:
    if task.in_workflow or task.HasField("investigation"):  # a model may have written the question
        return [task.agent.instructions]
    earlier = (said.text for said in task.history.messages if said.speaker != SPEAKER_ASSISTANT)
    return [task.agent.instructions, *earlier, task.question]
