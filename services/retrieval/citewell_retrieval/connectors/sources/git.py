"""The files of one commit. Nothing is checked out, so none of its links, hooks or filters acts here."""

import asyncio
import base64
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from tempfile import TemporaryDirectory

import anyio

from citewell.files import MAX_FILE_BYTES, TOO_LARGE
from citewell.v1.connectors_pb2 import GitSource
from citewell_retrieval.connectors.protocol import Context, Item, SourceError
from citewell_retrieval.parsing.formats import can_read, ending_of

_SECONDS = 3600
_HISTORY_DEPTH = 1000  # commits, without their files' contents, which tell when each file was changed
_FILE_MODES = ("100644", "100755")  # not links or submodules
# How git words each refusal.
_REFUSALS = {401: r"could not read Username", 403: r"returned error: 403", 404: r"repository '.*' not found"}
_INHERITED = ("PATH", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "GIT_SSL_CAINFO", "SSL_CERT_FILE")


async def items(source: GitSource, context: Context) -> AsyncGenerator[Item, None]:
    git = _Git(context.cleanup.enter_context(TemporaryDirectory()), _environment(source, context.secret))
    branch = [f"--branch={source.branch}"] if source.branch else []
    try:
        await git.run(
            "clone",
            "--quiet",
            "--bare",
            f"--depth={_HISTORY_DEPTH}",
            "--filter=blob:none",
            *branch,
            "--",
            source.url,
            ".",
        )
    except SourceError as error:
        error.closes |= error.status == 401 and not context.secret  # the repository is no longer public
        raise
    blobs = {}
    for entry in (await git.run("ls-tree", "-r", "-z", "HEAD")).decode(errors="replace").split("\0")[:-1]:
        about, _, path = entry.partition("\t")
        mode, _, blob = about.split()
        if mode in _FILE_MODES and not any(part.startswith(".") for part in path.split("/")):
            blobs[path] = blob
    needed = {
        blob
        for path, blob in blobs.items()
        if context.wants(path)
        and can_read(ending_of(path))
        and getattr(context.copy_of(path), "version", "") != blob
    }
    if needed:  # at once, where git would ask the server for each in turn
        options = "--quiet", "--no-tags", "--no-write-fetch-head", "--filter=blob:none", "--stdin"
        await git.run("fetch", *options, "origin", given="\n".join(needed))
    times, oldest = await git.change_times()
    for path, blob in blobs.items():
        # The oldest commit moves on with each push, so its time is given only to a file that is new here.
        time = times.get(path) or (oldest if blob in needed else None)
        yield Item(path, blob, partial(git.content, blob), version_is_digest=True, modified_time=time)


@dataclass(frozen=True)
class _Git:
    folder: str
    environment: dict[str, str]

    async def run(self, *arguments: str, given: str = "") -> bytes:
        try:
            async with asyncio.timeout(_SECONDS):
                done = await anyio.run_process(
                    ["git", *arguments],
                    input=given.encode(),
                    cwd=self.folder,
                    env=self.environment,
                    check=False,
                )
        except FileNotFoundError:
            raise SourceError("git is not installed where Citewell runs") from None
        except TimeoutError:
            raise SourceError(f"git {arguments[0]} took more than {_SECONDS // 60} minutes") from None
        if done.returncode:
            cause = " ".join(done.stderr.decode(errors="replace").split())
            status = next((status for status, words in _REFUSALS.items() if re.search(words, cause)), None)
            raise SourceError(f"git {arguments[0]} failed: {cause}", status)
        return done.stdout

    async def change_times(self) -> tuple[dict[str, datetime], datetime | None]:
        """Return when the branch last changed each path, and the time at which the fetched history ends."""
        options = "--first-parent", "-m", "--no-renames", "--name-only", "-z", "--format=%x00/%ct"
        log = (await self.run("log", *options, "HEAD")).decode(errors="replace")
        commits = [commit.split("\0") for commit in log.split("\0/")[1:]]  # no path starts with a slash
        oldest = None
        if (await self.run("rev-parse", "--is-shallow-repository")).strip() == b"true":
            oldest = _commit_time(commits.pop()[0])  # it seems to add every file
        times: dict[str, datetime] = {}
        for seconds, *paths in commits:
            if time := _commit_time(seconds):
                for path in paths:
                    times.setdefault(path.removeprefix("\n"), time)
        return times, oldest

    async def content(self, blob: str) -> AsyncIterator[bytes]:
        if int(await self.run("cat-file", "-s", blob)) > MAX_FILE_BYTES:
            raise SourceError(TOO_LARGE, 413)
        content = await self.run("cat-file", "blob", blob)
        if content.startswith(b"version https://git-lfs"):
            raise SourceError("its content is in Git LFS, which is not read", 415)
        yield content


def _commit_time(seconds: str) -> datetime | None:
    try:
        return datetime.fromtimestamp(int(seconds), UTC)
    except (OSError, OverflowError, ValueError):
        return None


def _environment(source: GitSource, token: str) -> dict[str, str]:
    """None of this machine's own settings or credentials, and the token in no command line or file."""
    settings = {
        "fetch.negotiationAlgorithm": "noop",
        "http.followRedirects": "false" if token else "initial",  # the header would go along
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "300",
    }
    if token:
        login = base64.b64encode(f"{source.username or 'git'}:{token}".encode()).decode()
        settings["http.extraHeader"] = f"Authorization: Basic {login}"
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **{f"GIT_CONFIG_KEY_{number}": name for number, name in enumerate(settings)},
        **{f"GIT_CONFIG_VALUE_{number}": value for number, value in enumerate(settings.values())},
        "GIT_CONFIG_COUNT": str(len(settings)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": "http:https",
        "GIT_TERMINAL_PROMPT": "0",
        "HOME": os.devnull,
    }
