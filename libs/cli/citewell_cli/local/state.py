"""What the supervisor tells the other commands about its processes."""

from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel, ValidationError

from citewell_cli.local.home import Home, write_privately

ORPHANS_ADVICE = (
    "run `citewell up` to restart them all under a new supervisor, or `citewell down` to stop them"
)


class ProcessState(BaseModel):
    name: str
    pid: int | None = None
    birth: str = ""  # tells the process from a later one that was given its pid
    ready: bool = False

    @classmethod
    def of(cls, name: str, pid: int) -> "ProcessState":
        return cls(name=name, pid=pid, birth=_birth(pid) or "")

    def find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            if self.pid and _birth(self.pid) == self.birth:
                process = psutil.Process(self.pid)
                return None if process.status() == psutil.STATUS_ZOMBIE else process
        return None

    def is_ready(self) -> bool:
        return self.ready and self.find() is not None


def _birth(pid: int) -> str | None:
    """The boot, and the tick since then at which it started. psutil's time moves when the clock is set."""
    with suppress(OSError):
        tick = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19]
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}+{tick.decode()}"
    return None


class State(BaseModel):
    port: int
    supervisor: ProcessState
    processes: list[ProcessState]  # each after those that it needs
    ports: dict[str, int] = {}  # by name
    is_isolated: bool = False  # whether OpenSearch and Temporal are behind their proxies
    error: str | None = None  # why starting failed

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def orphans(self) -> list[str]:
        """Return the names of the processes that have outlived their supervisor."""
        # A backup or a restore supervises its own processes, and records no pid.
        if not self.supervisor.pid or self.supervisor.find():
            return []
        return [process.name for process in self.processes if process.find()]

    def describe_orphans(self) -> str:
        names = ", ".join(self.orphans())
        return f"the supervisor has died, so nothing restarts a process that stops; these still run: {names}"

    @classmethod
    def read(cls, home: Home) -> "State | None":
        try:
            return cls.model_validate_json((home.path / "state.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def write(self, home: Home) -> None:
        write_privately(home.path / "state.json", self.model_dump_json(indent=2))
