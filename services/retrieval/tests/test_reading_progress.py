"""A reader's progress leaves the child process while the file is still being read."""

import pytest

from citewell_retrieval.parsing.child import Limits, in_child
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.parsing.progress import relayed_to

READ_UNTIL_SEEN = """
import time
for page in range(1, 2001):
    report(page, 3000)
while not seen.exists():
    time.sleep(0.05)
"""


async def test_thousands_of_reports_become_a_few_that_end_with_the_latest(tmp_path):
    seen = tmp_path / "seen"
    reports = []

    async def on_progress(pages_read, page_count):
        reports.append((pages_read, page_count))
        if pages_read == 2000:
            seen.touch()

    async with relayed_to(on_progress) as report:
        await in_child(Limits(60, 2048), exec, READ_UNTIL_SEEN, {"report": report, "seen": seen})
    assert reports[-1] == (2000, 3000)
    assert len(reports) < 60


async def test_a_report_that_cannot_be_stored_does_not_stop_the_reading(tmp_path, caplog):
    seen = tmp_path / "seen"

    async def on_progress(pages_read, page_count):
        seen.touch()
        raise ConnectionError

    async with relayed_to(on_progress) as report:
        await in_child(Limits(60, 2048), exec, READ_UNTIL_SEEN, {"report": report, "seen": seen})
    assert "progress could not be stored" in caplog.text


async def test_a_reader_that_keeps_reporting_is_still_stopped_at_its_limit():
    async def on_progress(pages_read, page_count):
        pass

    endless = "import time\nwhile True: report(1, 2); time.sleep(0.01)"
    with pytest.raises(UnreadableFile, match="limit of 3 seconds"):
        async with relayed_to(on_progress) as report:
            await in_child(Limits(3, 2048), exec, endless, {"report": report})
