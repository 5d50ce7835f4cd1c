"""Mixed work goes on while a seeded schedule kills or freezes every process, and models go away.

Then nothing may be missing.
"""

import math
import random
import re
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, groupby, islice

from citewell.codec import from_json
from citewell.errors import DeadlineExceeded, FailedPrecondition, Unavailable
from citewell.v1.agents_pb2 import Agent
from citewell.v1.approvals_pb2 import APPROVAL_KIND_UNKNOWN_OUTCOME, ApproveRequest, RejectRequest
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import DOCUMENT_STATUS_READY, GetDocumentRequest, GetDocumentTextRequest
from citewell.v1.models_pb2 import PROVIDER_OPENAI, PURPOSE_EMBEDDING, Model
from citewell.v1.runs_pb2 import GetRunRequest
from citewell.v1.tools_pb2 import Tool
from citewell.v1.workflows_pb2 import Workflow
from tests.support.agent_fixtures import TICKET
from tests.support.broker import sandboxes_of
from tests.support.embedding_server import EmbeddingServer
from tests.support.graphs import ends, graph, replay, status_of
from tests.support.ingesting import scanned_report, upload
from tests.support.model_server import Refuses, Says, uses
from tests.support.processes import alive
from tests.support.runs import payloads, shown_text
from tests.support.tool_server import Reply
from tests.support.waiting import eventually

_ANSWER = ["It ", 0.2, "is ", 0.2, "there ", 0.2, "[1]."]
_SAVE_N = "import json; open('n', 'w').write(str(json.load(open('state.json'))['n']))"
_PATIENCE_SECONDS = 300
_INGESTION_PATIENCE_SECONDS = 900  # all scans and large files take turns in two slots
_CLIENTS = 24
_OUTAGE_SECONDS = 4
_LARGE_FILE_LINES = 17_000  # over 1 MB
_SCANNED_LINES = 30
_MOST_TEXT = 100_000  # characters in one reply


class Outage:
    """Once it is armed, it begins with the next call, so that it surely meets one."""

    def __init__(self):
        self.is_armed = False
        self.refusals = 0
        self._end = math.inf

    def refuses(self):
        if not self.is_armed:
            return False
        self._end = min(self._end, time.monotonic() + _OUTAGE_SECONDS)
        is_on = time.monotonic() < self._end
        self.refusals += is_on
        return is_on


class UnsteadyEmbedder(EmbeddingServer):
    def __init__(self):
        super().__init__()
        self.outage = Outage()

    def respond(self, request, body):
        if self.outage.refuses():
            request.start(503)
        else:
            super().respond(request, body)

    def remember(self, asked):
        pass


class Chaos:
    def __init__(self, stack, model, embedder, tool_server, name, seed, scanned_pages):
        self._stack, self._client, self._name = stack, stack.client(), name
        self._random, self._outside = random.Random(seed), tool_server
        self._jobs = self._add, self._ask, self._use_tool, self._pay
        self._remote = f"{name}-remote"  # the collection whose embedder goes away
        self._scanned_pages = scanned_pages
        self._model_outage = Outage()
        self._outages = self._model_outage, embedder.outage
        self._run_ids = []
        self._orphans = []  # the sandboxes of a broker that was killed
        self.doubts = []  # writes that were put to a person
        model.script(self._reply_to)
        tool_server.replies["/write"] = lambda _: time.sleep(0.3) or Reply()
        self._apply(model.url, embedder.url, f"{tool_server.url}/write")

    def run(self, jobs, frozen, freeze_seconds):
        """Processes that are not `frozen` are killed. Each fault meets some jobs at every stage."""
        victims = self._random.sample(sorted(self._stack.processes()), k=10)
        outage_times = {outage: self._random.choice(victims[:5]) for outage in self._outages}
        work = enumerate(islice(cycle(self._jobs), jobs))
        with ThreadPoolExecutor(_CLIENTS) as clients:
            outcomes = []
            for victim in victims:
                for outage in self._outages:
                    outage.is_armed |= outage_times[outage] == victim
                for number, job in islice(work, jobs // len(victims)):
                    outcomes.append(clients.submit(job, number))
                    time.sleep(self._random.uniform(0, 0.3))
                if victim in frozen:
                    with self._stack.frozen(victim):
                        time.sleep(self._random.uniform(*freeze_seconds))
                else:
                    self._kill(victim)
        failures = [error for outcome in outcomes if (error := outcome.exception())]
        if failures:
            raise ExceptionGroup(f"{len(failures)} of {jobs} jobs failed", failures)
        assert all(outage.refusals for outage in self._outages)
        self._check_runs()
        eventually(lambda: len(self._sandboxes()) <= 1, 60)  # the spare
        assert alive(self._orphans) == []

    def _kill(self, victim):
        if victim == "sandbox-broker":
            self._orphans = self._sandboxes()
        if victim == "nats":
            self._stack.kill(victim, signal.SIGSTOP)
            shutil.rmtree(self._stack.home / "nats/jetstream", ignore_errors=True)
        self._stack.await_restart(victim, self._stack.kill(victim))

    def _apply(self, model_url, embedder_url, write_url):
        name = self._name
        nodes = {
            "save": {"code": {"python": _SAVE_N}},
            "sign": {"approval": {"prompt": "Pay?"}},
            "load": {"code": {"python": "2 * int(open('n').read())", "save_as": "twice"}},
            "pay": {"http": {"method": "POST", "url": write_url, "json": "{'title': string(state.n)}"}},
            "end": ends("{{ state.twice }}"),
        }
        paths = "start save sign:approved load pay end", "pay:error end"
        http = {"method": "POST", "url": write_url, "parameters": TICKET}
        self._client.apply(
            Collection(name=name),
            Model(
                name=self._remote,
                provider=PROVIDER_OPENAI,
                purpose=PURPOSE_EMBEDDING,
                model="64",
                base_url=f"{embedder_url}/v1",
            ),
            Collection(name=self._remote, embedder=self._remote),
            Model(name=name, provider=PROVIDER_OPENAI, model="scripted", base_url=f"{model_url}/v1"),
            from_json(Tool, {"name": name, "description": "Open a ticket.", "http": http}),
            Agent(name=name, model=name, collections=[name]),
            from_json(Agent, {"name": f"{name}-acts", "model": name, "mode": "agentic", "tools": [name]}),
            from_json(Workflow, {"name": name, **graph(*paths, **nodes)}),
        )
        self._add_note(name, -1)

    def _reply_to(self, call):
        if self._model_outage.refuses():
            return Refuses(503)
        if not call.tools:
            return Says(_ANSWER)
        return (
            Says(["Filed."]) if call.results else uses(self._name, title=call.body["messages"][-1]["content"])
        )

    def _add(self, number):
        kinds = (
            partial(self._add_note, self._name),
            self._add_scan,
            self._add_large_file,
            partial(self._add_note, self._name),
            partial(self._add_note, self._remote),
        )
        kinds[number // len(self._jobs) % len(kinds)](number)

    def _add_note(self, collection, number):
        path = f"{number}.txt"
        self._ingest(collection, path, f"Crate K{number}X is in the north.".encode())
        for mode in ("keyword", "vector"):
            assert len(self._hits(collection, path, f"K{number}X", mode)) == 1

    def _add_scan(self, number):
        path = f"{number}.pdf"
        text = self._ingest(self._remote, path, scanned_report("walrus", self._scanned_pages, _SCANNED_LINES))
        sheets = [int(each) for each in re.findall(r"on sheet (\d+) ate", text)]
        assert [sheet for sheet, _ in groupby(sheets)] == list(range(1, self._scanned_pages + 1)), text
        assert max(Counter(sheets).values()) <= _SCANNED_LINES, text
        for mode in ("keyword", "vector"):
            assert self._hits(self._remote, path, "walrus herrings", mode)

    def _add_large_file(self, number):
        path = f"{number}.md"
        lines = [
            f"Pallet P{line}X left the northern depot for the harbour at dawn."
            for line in range(_LARGE_FILE_LINES)
        ]
        text = self._ingest(self._remote, path, "\n\n".join(lines).encode())
        assert text.split("\n\n") == lines
        for line in (0, _LARGE_FILE_LINES - 1):
            hits = self._hits(self._remote, path, f"P{line}X", "keyword")
            assert sum(lines[line] in hit.text for hit in hits) == 1
        assert self._hits(self._remote, path, "pallet", "vector")

    def _ingest(self, collection, path, content):
        """Return the document's text once it is ready."""
        place = {"collection": collection, "path": path}
        _patiently(lambda: upload(self._client, collection, path, content))

        def is_ready():
            time.sleep(0.5)
            document = self._client.documents.GetDocument(GetDocumentRequest(**place))
            assert (document.error, document.warnings) == ("", []), document
            return document.status == DOCUMENT_STATUS_READY

        _patiently(is_ready, _INGESTION_PATIENCE_SECONDS)
        request = GetDocumentTextRequest(**place, length=_MOST_TEXT)
        pieces = []
        while not pieces or request.offset < pieces[-1].total_length:
            pieces.append(_patiently(lambda: self._client.documents.GetDocumentText(request)))
            request.offset += _MOST_TEXT
        return "".join(piece.text for piece in pieces).strip()

    def _hits(self, collection, path, query, mode):
        return _patiently(lambda: list(self._client.search(collection, query, mode=mode, paths=[path]).hits))

    def _ask(self, number):
        run_id = self._start(self._client.ask, number, "Where is the crate?", agent=self._name)
        events = _patiently(lambda: list(self._client.events(run_id)))
        run = events[-1].run_finished
        assert (shown_text(events), run.output, len(run.citations)) == ("It is there [1].",) * 2 + (1,), run

    def _use_tool(self, number):
        run = self._see_through(
            self._start(self._client.ask, number, str(number), agent=f"{self._name}-acts"), number
        )
        assert (run.output, self._writes()[number]) == ("Filed.", 1), run

    def _pay(self, number):
        run = self._see_through(self._start(self._client.run, number, self._name, {"n": number}), number)
        assert (run.output, self._writes()[number]) == (str(2 * number), 1), run
        assert _patiently(lambda: replay(self._client, run)).identical

    def _start(self, start, number, *arguments, **fields):
        key = f"{self._name}-{number}"
        self._run_ids.append(
            run_id := _patiently(lambda: start(*arguments, **fields, wait=False, idempotency_key=key)).id
        )
        return run_id

    def _see_through(self, run_id, number):
        """As a careful person would, who looks whether a write in doubt has arrived."""
        decided = set()
        while (run := _patiently(lambda: self._client.wait(run_id))).approvals:
            [request] = run.approvals
            assert request.id not in decided, f"a decision was lost: {request}"
            which = {"run_id": run_id, "approval_id": request.id}
            if request.kind == APPROVAL_KIND_UNKNOWN_OUTCOME:
                self.doubts.append(number)
            try:
                if self._writes()[number]:
                    assert request.kind == APPROVAL_KIND_UNKNOWN_OUTCOME, f"it wrote without leave: {request}"
                    self._client.approvals.Reject(RejectRequest(**which))
                else:
                    self._client.approvals.Approve(ApproveRequest(**which))
                decided.add(request.id)
            except (DeadlineExceeded, FailedPrecondition, Unavailable):  # its reply may be what was lost
                time.sleep(0.5)
        return run

    def _writes(self):
        return Counter(int(request.json["title"]) for request in self._outside.requests)

    def _check_runs(self):
        assert set(self._writes().values()) == {1}
        assert len(set(self._run_ids)) == len(self._run_ids)
        for run_id in self._run_ids:
            events = list(self._client.events(run_id))
            numbers = [int(event.id.partition("-")[0]) for event in events]  # a delta may repeat one
            assert [number for number, _ in groupby(numbers)] == list(range(1, numbers[-1] + 1))
            assert (events[0].type, len(payloads(events, "run_finished"))) == ("run_started", 1)
            assert set(Counter(each.step for each in events if each.type == "step_finished").values()) == {1}
            assert status_of(self._client.runs.GetRun(GetRunRequest(id=run_id))) == "succeeded"

    def _sandboxes(self):
        return sandboxes_of(self._stack.processes()["sandbox-broker"]["pid"])


def _patiently(call, seconds=_PATIENCE_SECONDS):
    """Until it gives something true, through any outage."""

    def attempt():
        try:
            return call()
        except (DeadlineExceeded, Unavailable):
            time.sleep(0.5)

    return eventually(attempt, seconds)
