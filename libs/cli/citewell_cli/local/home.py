"""Local mode's data folder."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkstemp

from filelock import FileLock
from pydantic import TypeAdapter

from citewell.connection import local_home

SECRETS_FILE = "secrets.json"
_SECRETS = TypeAdapter(dict[str, str])
_OLD_MASTER_KEYS = "master.old"


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def default(cls) -> "Home":
        return cls(local_home())

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def has_data(self) -> bool:
        return (self.path / "postgres").exists()

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def folder(self, name: str) -> Path:
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        (self.path / name).mkdir(0o700, exist_ok=True)
        return self.path / name

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        """An empty folder on the home's disk, for one holder of the control lock."""
        shutil.rmtree(self.path / f"{name}.tmp", ignore_errors=True)
        try:
            yield self.folder(f"{name}.tmp")
        finally:
            shutil.rmtree(self.path / f"{name}.tmp", ignore_errors=True)

    def lock(self, name: str) -> FileLock:
        """The system releases it when its holder dies, so it can't go stale."""
        return FileLock(self.folder("locks") / name, mode=0o600)

    def secret(self, name: str) -> str:
        """Made when first asked for."""
        if name not in self._secrets():
            self._change_secrets({name: secrets.token_hex(24)})
        return self._secrets()[name]

    def old_master_keys(self) -> list[str]:
        return self._secrets().get(_OLD_MASTER_KEYS, "").split()

    def replace_master_key(self) -> None:
        old = " ".join([*self.old_master_keys(), self.secret("master")])
        self._change_secrets({"master": secrets.token_hex(24), _OLD_MASTER_KEYS: old})

    def forget_old_master_keys(self) -> None:
        self._change_secrets({_OLD_MASTER_KEYS: ""})

    def _secrets(self) -> dict[str, str]:
        file = self.path / SECRETS_FILE
        return _SECRETS.validate_json(file.read_bytes()) if file.exists() else {}

    def _change_secrets(self, changes: dict[str, str]) -> None:
        kept = {name: value for name, value in (self._secrets() | changes).items() if value}
        write_privately(self.path / SECRETS_FILE, _SECRETS.dump_json(kept, indent=2).decode())


def write_privately(path: Path, text: str) -> None:
    """Only the owner can read it, and it is never seen half written."""
    descriptor, draft = mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
