import asyncio
import logging
import os
from dataclasses import asdict
from typing import Annotated

import typer

from citewell.connection import Connection
from citewell.errors import FailedPrecondition
from citewell_cli.doctor import set_aside
from citewell_cli.doctor.dependencies import dependency_checks
from citewell_cli.doctor.findings import Check, examine
from citewell_cli.doctor.machine import key_check, local_checks
from citewell_cli.local.home import Home
from citewell_cli.output import AsJson, count, show, show_json, tell


def doctor(
    retry: Annotated[
        bool, typer.Option("--retry", help="In place of the checks: put back the rows that were set aside.")
    ] = False,
    discard: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="In place of the checks: delete a record that was set aside."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Where a service's settings are in the environment, as in a pod, it checks what those name.

    With CITEWELL_URL it checks that server, and otherwise local mode. It exits with 1 if anything is wrong.
    """
    logging.disable()  # libraries log what the findings say
    checks = _checks()  # beside local mode, this also puts its settings in the environment
    if retry or discard:
        asyncio.run(_settle_rows(discard or [], retry=retry))
        return
    findings = asyncio.run(examine(checks))
    is_healthy = all(finding.ok for finding in findings)
    if as_json:
        show_json({"ok": is_healthy, "checks": list(map(asdict, findings))})
    else:
        width = max(len(finding.name) for finding in findings)
        indent = f"{'':6}  {'':{width}}  "
        for finding in findings:
            detail = finding.detail.replace("\n", f"\n{indent}")
            show(f"{'ok' if finding.ok else 'FAILED':6}  {finding.name:{width}}  {detail}")
            if finding.advice:
                show(f"{indent}To mend it: {finding.advice}")
    raise typer.Exit(not is_healthy)


async def _settle_rows(discarded: list[str], *, retry: bool) -> None:
    if not (url := os.environ.get("CITEWELL_DATABASE_URL")):
        raise FailedPrecondition("this needs the database; run it beside local mode, or in a retrieval pod")
    for name in discarded:
        await set_aside.discard(url, name)
        tell(f"Discarded {name}")
    if retry:
        rows = count(await set_aside.retry_all(url), "row")
        tell(f"Put back {rows}. Any that fail again are set aside again, so check with `citewell doctor`.")


def _checks() -> list[Check]:
    if checks := dependency_checks():
        return checks
    home, url = Home.default(), os.environ.get("CITEWELL_URL", "").strip().rstrip("/")
    is_elsewhere = url and url != getattr(Connection.local(home.path), "url", None)
    return [key_check()] if is_elsewhere else local_checks(home)
