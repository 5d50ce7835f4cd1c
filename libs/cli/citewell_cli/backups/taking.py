"""Backs up a home as it is at one moment. OpenSearch, Temporal and NATS hold nothing that can't be remade."""

import asyncio
import os
import shutil
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile

from sqlalchemy import func, select

from citewell.errors import FailedPrecondition, InvalidArgument
from citewell_cli.backups.archive import DUMP, FORMAT, Manifest, pack
from citewell_cli.backups.postgres import run_tool
from citewell_cli.local import control
from citewell_cli.local.home import SECRETS_FILE, Home
from citewell_cli.local.ports import Ports
from citewell_cli.local.services import database_url
from citewell_cli.local.state import State
from citewell_common.database.connection import Database


def back_up(home: Home, file: Path) -> None:
    if not home.has_data:
        raise FailedPrecondition(f"there is nothing to back up in {home.path}; is CITEWELL_HOME right?")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=file.parent).close()
    except OSError as error:
        raise InvalidArgument(f"can't write in the folder {file.parent}: {error.strerror}") from None
    with home.lock("control"), home.scratch("backup") as folder:
        manifest = Manifest(format=FORMAT, version=version("citewell"), time=datetime.now(UTC))
        if (state := State.read(home)) and (state.supervisor.find() or "postgres" in state.orphans()):
            asyncio.run(_gather(home, folder, Ports(state.ports)))
        else:
            control.run_briefly(home, ["postgres"], partial(_gather, home, folder))
        pack(folder, manifest, file)


async def _gather(home: Home, folder: Path, ports: Ports) -> None:
    """A blob is written before its row and deleted after it, so the snapshot needs only those around it."""
    shutil.copyfile(home.path / SECRETS_FILE, folder / SECRETS_FILE)
    _link_blobs(home, folder)
    async with (
        aclosing(Database(database_url(home, ports), "public")) as database,
        database.transaction() as held,
    ):
        snapshot = await held.scalar(select(func.pg_export_snapshot()))
        _link_blobs(home, folder)
        options = "--format=custom", f"--snapshot={snapshot}", f"--file={folder / DUMP}"
        await run_tool(home, ports["postgres"], "pg_dump", *options)


def _link_blobs(home: Home, folder: Path) -> None:
    """A link takes no room, and keeps a blob that is deleted meanwhile."""
    for parent, _, names in os.walk(home.path / "blobs"):
        links = folder / Path(parent).relative_to(home.path)
        links.mkdir(exist_ok=True)
        for name in (name for name in names if "#" not in name):  # obstore's mark of a file being written
            with suppress(FileExistsError, FileNotFoundError):
                (links / name).hardlink_to(Path(parent, name))
