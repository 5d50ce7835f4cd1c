from collections.abc import Iterator, Sequence

from citewell.errors import InvalidArgument
from citewell.v1.approvals_pb2 import APPROVAL_KIND_FORM, APPROVAL_STATUS_ANSWERED, Approval
from citewell.v1.fields_pb2 import FIELD_TYPE_FILE
from citewell.v1.nodes_pb2 import FormNode
from citewell.values import unpacked
from citewell_workflow.engine.visits.people import Asking
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.fields import choice_among, filled_in, problems_in
from citewell_workflow.graphs.plan import Body


class Form(Asking[FormNode]):
    def exits(self, spec: FormNode) -> Sequence[str]:
        return spec.choices or [""]

    def asked(self, spec: FormNode) -> Sequence[str]:
        return spec.ask

    def problems(self, spec: FormNode, body: Body) -> Iterator[str]:
        yield from super().problems(spec, body)
        yield from problems_in(spec.fields)
        if spec.fields and not spec.save_as:
            yield "save_as is required, for the fields' values"
        if spec.ask and any(field.type == FIELD_TYPE_FILE for field in spec.fields):
            yield "only the run's owner can give it a file"

    def terms(self, spec: FormNode) -> Approval:
        return Approval(kind=APPROVAL_KIND_FORM, fields=spec.fields, choices=spec.choices)

    async def decided(self, visit: Visit, spec: FormNode, approval: Approval) -> None:
        if approval.status != APPROVAL_STATUS_ANSWERED:
            await visit.finish(None, "rejected")
        elif spec.choices:
            if (choice := choice_among(spec.choices, approval.comment)) not in spec.choices:
                raise InvalidArgument(f"the answer must be one of {', '.join(spec.choices)}")
            await visit.finish(choice, choice)
        elif approval.HasField("values"):
            await visit.finish(filled_in(spec.fields, unpacked(approval.values), "field"))
        elif len(spec.fields) == 1:
            await visit.finish(filled_in(spec.fields, {spec.fields[0].name: approval.comment}, "field"))
        else:
            raise InvalidArgument(
                f"the form needs values for {', '.join(field.name for field in spec.fields)}"
            )
