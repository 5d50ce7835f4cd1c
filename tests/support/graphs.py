"""Short ways to write graphs, and to read their runs."""

from itertools import pairwise

from citewell.codec import enum_name, from_json
from citewell.v1.reruns_pb2 import ForkRunRequest, GetRunStateRequest, ReplayRunRequest
from citewell.v1.runs_pb2 import RunStatus
from citewell.values import unpacked
from tests.support.runs import steps_of


def edges_of(*paths):
    """A path is like `start check:large sign`, where `large` is the exit by which it leaves `check`."""
    edges = []
    for source, target in (pair for path in paths for pair in pairwise(path.split())):
        node, _, exit_name = source.partition(":")
        edges.append({"source": node, "exit": exit_name, "target": target.partition(":")[0]})
    return edges


def body(*paths, **nodes):
    return {"nodes": [{"id": name, **node} for name, node in nodes.items()], "edges": edges_of(*paths)}


def graph(*paths, **nodes):
    """With no paths, its nodes are a chain. It gets a start and an end if it lacks them."""
    nodes = {"start": {"start": {}}, **nodes}
    nodes["end"] = nodes.pop("end", {"end": {}})
    return body(*(paths or [" ".join(nodes)]), **nodes)


def sets(**values):
    return {"state": {"set": [{"name": name, "value": str(value)} for name, value in values.items()]}}


def when(**cases):
    return {"condition": {"cases": [{"name": name, "when": case} for name, case in cases.items()]}}


def ends(output):
    return {"end": {"output": output}}


def status_of(run):
    return enum_name(RunStatus, run.status)


def state_of(client, run, **which):
    return unpacked(client.reruns.GetRunState(GetRunStateRequest(id=run.id, **which)).state)


def visits(client, run):
    return [step for step in steps_of(client, run.id) if step.kind == "node"]


def replay(client, run, **which):
    return client.reruns.ReplayRun(ReplayRunRequest(id=run.id, **which))


def fork(client, run, **fields):
    return client.wait(client.reruns.ForkRun(from_json(ForkRunRequest, {"id": run.id, **fields})).id)
