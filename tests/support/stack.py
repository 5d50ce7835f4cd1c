"""A whole Citewell, started and driven through its own command."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import psutil

from citewell import Client
from citewell_cli.local.home import Home
from citewell_cli.local.ports import Ports, why_unusable
from citewell_cli.local.state import State
from tests.support.processes import of_each
from tests.support.waiting import eventually

COMMAND = str(Path(sys.executable).with_name("citewell"))


def free_port_pair():
    while why_unusable((port := Ports()["http"]) + 1):
        pass
    return port


class Stack:
    def __init__(self, home, **variables):
        self.home = Path(home)
        self.launcher = []  # goes before each command, as to run it in a namespace
        self.port = free_port_pair()
        self.url = f"http://127.0.0.1:{self.port}"
        self.grpc_address = f"127.0.0.1:{self.port + 1}"
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("CITEWELL_", "OTEL_"))
        }
        self.environment = {**inherited, "CITEWELL_HOME": str(home), **variables}

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *_):
        self.run("down")

    def up(self):
        self.run("up", "--detach", "--port", self.port)

    @cached_property
    def admin_key(self):
        return self.json("env")["CITEWELL_API_KEY"]

    def run(self, *arguments, stdin=None, check=True, **variables):
        command = [*self.launcher, COMMAND, *map(str, arguments)]
        result = subprocess.run(
            command, env=self.environment | variables, input=stdin, capture_output=True, text=True
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == 0 or not check, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def refusal(self, *arguments, **options):
        """What a command that must fail says."""
        result = self.run(*arguments, check=False, **options)
        assert result.returncode != 0, result.stdout
        return result.stderr

    def client(self, key=None):
        return Client(self.url, key or self.admin_key)

    def processes(self):
        """As `citewell status` gives them, which is too slow to poll."""
        return {
            each.name: {"pid": each.pid, "ready": each.is_ready()}
            for each in State.read(Home(self.home)).processes
        }

    def every_process(self):
        supervisor = psutil.Process(self.processes()["gateway"]["pid"]).parent()
        return [supervisor, *supervisor.children(recursive=True)]

    def memory_gb(self, *, quickly=False):
        """Proportional set size, which counts shared pages once; or else the resident size."""
        sizes = of_each(
            self.every_process(),
            lambda each: each.memory_info().rss if quickly else each.memory_full_info().pss,
        )
        return sum(sizes) / 1e9

    def cpu_seconds(self):
        return self.by_process(lambda process: sum(process.cpu_times()[:4]))

    def by_process(self, measure):
        """Each with its children."""
        totals = Counter()
        for name, each in self.processes().items():
            top = psutil.Process(each["pid"])
            totals[name] = sum(of_each([top, *top.children(recursive=True)], measure))
        return totals

    def setting(self, service, name):
        return psutil.Process(self.processes()[service]["pid"]).environ()[f"CITEWELL_{name.upper()}"]

    def kill(self, name, how=signal.SIGKILL):
        pid = self.processes()[name]["pid"]
        os.kill(pid, how)
        return pid

    def await_restart(self, name, old_pid):
        eventually(lambda: (process := self.processes()[name])["ready"] and process["pid"] != old_pid, 120)

    @contextmanager
    def frozen(self, name):
        """With its children, since Postgres serves each connection from one."""
        top = psutil.Process(self.kill(name, signal.SIGSTOP))
        family = [top, *top.children()]
        _signal(family, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(family, signal.SIGCONT)


def _signal(processes, how):
    of_each(processes, lambda process: process.send_signal(how))
