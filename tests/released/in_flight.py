"""Records a home whose runs are in flight, with Temporal's database. Run it at a release."""

import json
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from citewell.v1.schedules_pb2 import GetScheduleRequest
from tests.released.record import compress
from tests.support.graphs import graph
from tests.support.identity_fixtures import Workspace
from tests.support.stack import Stack
from tests.support.tool_server import Reply, ToolServer
from tests.support.waiting import eventually

# The recorded runs call this address, so their test serves it too.
HOST = "127.0.0.23"
PORT = 18023


def calls(path, method="POST"):
    return {"http": {"method": method, "url": f"http://{HOST}:{PORT}{path}"}}


def start_runs(workspace):
    """Each run has made one write, and has one more to make after the node at which it stands."""
    stops = {
        "waiting": {"approval": {"prompt": "OK?"}},
        "sleeping": {"wait": {"seconds": 30}},
        "reading": calls("/slow-read", "GET"),
        "writing": calls("/slow-write"),
        "scheduled": calls("/slow-read", "GET"),
    }
    for name, stop in stops.items():
        path = f"start before stop{':approved' if 'approval' in stop else ''} after end"
        nodes = {"before": calls(f"/before/{name}"), "stop": stop, "after": calls(f"/after/{name}")}
        workspace.apply("Workflow", name=name, **graph(path, **nodes))
    workspace.apply("Workflow", name="daily", **graph(post=calls("/daily")))
    workspace.apply("Schedule", name="daily", workflow="daily", cron="0 3 * * *")
    soon = datetime.now(UTC) + timedelta(seconds=3)
    workspace.apply("Schedule", name="once", workflow="scheduled", time=soon.isoformat())

    once = GetScheduleRequest(name="once")
    runs = {"scheduled": eventually(lambda: workspace.admin.schedules.GetSchedule(once).last_run_id)}
    return runs | {name: workspace.admin.run(name, wait=False).id for name in stops if name not in runs}


def copy_temporal(stack, scratch, archive):
    copy = scratch / "temporal.db"
    with closing(sqlite3.connect(stack.home / "temporal/temporal.db")) as database:
        database.execute("VACUUM INTO ?", [str(copy)])
    with ZipFile(archive, "w", ZIP_DEFLATED) as small:
        small.write(copy, "temporal/temporal.db")


def main():
    folder = Path(__file__).with_name(version("citewell")) / "in_flight"
    folder.mkdir()
    with (
        TemporaryDirectory() as scratch,
        ToolServer(HOST, PORT) as server,
        Stack(Path(scratch, "home"), CITEWELL_EGRESS_ALLOW=HOST) as stack,
    ):
        never = Reply(after=threading.Event())
        server.replies = {"/slow-read": never, "/slow-write": never}
        workspace = Workspace.create(stack)
        runs = start_runs(workspace)
        eventually(lambda: len(server.requests) == len(runs) + 3)
        workspace.admin.wait(runs["waiting"])
        with stack.frozen("workflow"):
            copy_temporal(stack, Path(scratch), folder / "temporal.zip")
            compress(stack.json("backup", Path(scratch, "backup.zip"))["file"], folder / "backup.zip")
        (folder / "facts.json").write_text(json.dumps({"key": workspace.key, "runs": runs}, indent=1) + "\n")


if __name__ == "__main__":
    main()
