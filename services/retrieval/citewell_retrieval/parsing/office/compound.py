"""What the Word and PowerPoint files of 97 to 2003 share.

They are compound files, which hold streams as an archive holds files. Nothing in a stream may move, so we
change them in place. anydoc doesn't report raised text, and blocks have no italics, so raised text is set off
by italics.
"""

import re
from collections.abc import Sequence
from io import BytesIO
from itertools import pairwise

import anydoc
from olefile import OleFileIO

from citewell_retrieval.parsing.inline import raised
from citewell_retrieval.parsing.office.conversion import run_texts

_NUMBER = re.compile(r"[+−-]?\d[\d,]*\s*")


def read_stream(data: bytes, name: str) -> bytes:
    with OleFileIO(BytesIO(data)) as compound:
        return compound.openstream(name).read() if compound.exists(name) else b""


def with_stream(data: bytes, name: str, stream: bytes) -> bytes:
    """Return the file with one stream replaced by another of the same length."""
    file = BytesIO(data)
    OleFileIO(file, write_mode=True).write_stream(name, stream)
    return file.getvalue()


def texts_with_exponents(runs: Sequence[anydoc.Inline]) -> list[str]:
    """Mark the numbers that italics set off from the text that they touch."""
    texts = run_texts(runs)
    is_raised = False
    for index, (before, run) in enumerate(pairwise(runs), 1):
        is_set_off = bool(before.style and run.style and before.style.italic != run.style.italic)
        touches = bool((before.text or "")[-1:].strip())
        is_raised = is_set_off and touches and not is_raised and bool(_NUMBER.fullmatch(texts[index]))
        if is_raised:
            texts[index] = raised(texts[index])
    return texts
