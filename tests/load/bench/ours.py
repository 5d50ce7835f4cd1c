"""Citewell, as `citewell up` starts it."""

import time
from contextlib import contextmanager

from citewell.codec import from_json
from citewell.v1.agents_pb2 import Agent
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.workflows_pb2 import Workflow
from tests.load.bench.work import EDGES, SETTERS, TESTS, Product
from tests.load.notes import unique
from tests.support.graphs import ends, graph, sets, when


class Citewell(Product):
    def __init__(self, stack, model_url):
        super().__init__(stack.url)
        self.key, self._stack, self._model_url = stack.admin_key, stack, model_url

    @contextmanager
    def profiled(self, work, count):
        before = self._stack.cpu_seconds()
        yield
        spent = self._stack.cpu_seconds() - before
        parts = (f"{name} {1000 * seconds / count:.1f}" for name, seconds in spent.most_common())
        print(f"CPU for one {work}, ms: {1000 * spent.total() / count:.1f} ({', '.join(parts)})")

    async def ingest(self, folder):
        self.agent = unique()  # its collection and the workflow have that name too
        self._stack.run("add", self.agent, folder)

    async def prepare(self):
        nodes = {name: sets(x=value.replace("x", "state.x")) for name, value in SETTERS.items()}
        nodes |= {name: when(go=test.replace("x", "state.x")) for name, test in TESTS.items()}
        paths = (f"{source}:{way or ''} {target}" for source, way, target in EDGES)
        self._stack.client().apply(
            Model(name="paced", provider=PROVIDER_OPENAI, model="paced", base_url=self._model_url),
            from_json(
                Agent, {"name": self.agent, "mode": "classic", "model": "paced", "collections": [self.agent]}
            ),
            from_json(Workflow, {"name": self.agent, **graph(*paths, **nodes, end=ends("x={{ state.x }}"))}),
        )

    async def search(self, query, limit, **options):
        body = {"collections": [self.agent], "query": query, "limit": limit, **options}
        return (await self.call("/api/v1/search", json=body, headers=self.authorization))["hits"]

    async def run_graph(self):
        body = {"workflow": self.agent, "wait": True}
        return (await self.call("/api/v1/runs", json=body, headers=self.authorization))["output"]


def idle_figures(stack):
    """Of a home that has been used: how long it takes to start, and its memory half a minute later."""
    stack.run("down")
    started = time.monotonic()
    stack.up()
    seconds = time.monotonic() - started
    time.sleep(30)
    return {"start": seconds, "memory": stack.memory_gb()}
