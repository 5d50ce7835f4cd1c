"""The child process that reads files."""

import os
import time

import pytest

from citewell_retrieval.parsing.child import Limits, in_child
from citewell_retrieval.parsing.content import UnreadableFile


@pytest.mark.parametrize(
    ("limits", "work", "argument", "message"),
    [
        (Limits(1, 2048), time.sleep, 60, "more than the limit of 1 seconds"),
        (Limits(60, 1024), bytearray, 2**31, "more than the limit of 1024 MB"),
        (Limits(60, 2048), os._exit, 1, "crashed"),
    ],
    ids=["time", "memory", "crash"],
)
async def test_work_past_a_limit_fails_alone(limits, work, argument, message):
    with pytest.raises(UnreadableFile, match=message):
        await in_child(limits, work, argument)
    assert await in_child(Limits(60, 2048), len, "next") == 4


async def test_what_earlier_work_has_reserved_does_not_count_against_the_next():
    reserve = "import mmap, sys; sys.reserved = mmap.mmap(-1, 2**30, flags=mmap.MAP_PRIVATE)"
    await in_child(Limits(60, 2048), exec, reserve)
    assert await in_child(Limits(60, 1024), eval, "len(bytearray(2**28))") == 2**28
