"""The test sets that a draft has to pass before it is published."""

from citewell.kinds import Kind
from citewell.v1.test_sets_pb2 import TestSet
from citewell.v1.versions_pb2 import Gate
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import scoped
from citewell_common.resources.table import name_key, of_kind, resources
from citewell_workflow.features.planning.targets import Target
from citewell_workflow.graphs.plan import Plan
from citewell_workflow.tables import evaluations


async def gates_of(database: Database, caller: Caller, target: Target, plan: Plan) -> list[Gate]:
    """Whoever owns them.

    An evaluation counts if it is of the set as it is now, and against the live version.
    """
    gating = of_kind(Kind(TestSet), caller.workspace).where(resources.c.spec["gates_publishing"].as_boolean())
    columns = resources.c.id, resources.c.name, resources.c.version, resources.c.spec[target.kind].as_string()
    gates = []
    for set_id, name, revision, tested in await database.all(
        gating.with_only_columns(*columns).order_by("name")
    ):
        if name_key(tested or "") != name_key(target.name):
            continue
        query = scoped(evaluations, caller).where(
            evaluations.c.test_set_id == set_id,
            evaluations.c.test_set_revision == revision,
            evaluations.c.comparison
            == comparison_key(plan.id, str(target.live.program_id) if target.live else ""),
        )
        last = await database.first(query.order_by(evaluations.c.create_time.desc()).limit(1))
        known = last.record.evaluation if last else None
        gates.append(Gate(test_set=name, status=known and known.status, evaluation_id=known and known.id))
    return gates


def comparison_key(*program_ids: str) -> str:
    return " ".join(filter(None, program_ids))
