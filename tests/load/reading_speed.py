"""How quickly a folder of PDFs is read into passages, apart from OCR and embedding."""

import os
import resource
import sys
import time
from pathlib import Path

import anyio
import pypdfium2

from citewell_cli.local.programs import Programs
from citewell_common.onnx_files import onnx_files
from citewell_retrieval.parsing.child import Limits, in_child, parse
from citewell_retrieval.parsing.content import File
from tests.load.targets import Targets

PAGES_A_SECOND = 40
MEMORY_MB = 1024
PASSAGE_TOKENS = 200
# Files are read one after another, so one child process reads them all. Tesseract is a child of that one.
LIMITS = Limits(seconds=3600, memory_mb=4 * MEMORY_MB)


async def measure(paths):
    tokenizer = onnx_files()[1]
    pages = passages = 0
    for path in paths:
        started = await in_child(LIMITS, time.process_time)
        parsed = await parse("pdf", File(path.read_bytes()), tokenizer, PASSAGE_TOKENS, LIMITS)
        seconds = await in_child(LIMITS, time.process_time) - started
        with pypdfium2.PdfDocument(path) as document:
            pages += len(document)
            print(f"{path.name}: {len(document)} pages in {seconds:.1f} s", *parsed.warnings, sep="\n  ")
        passages += len(parsed.passages)
    usage = await in_child(LIMITS, resource.getrusage, resource.RUSAGE_SELF)
    print(f"{pages:,} pages gave {passages:,} passages")
    targets = Targets()
    targets.at_least("pages a CPU second", pages / (usage.ru_utime + usage.ru_stime), PAGES_A_SECOND)
    targets.at_most("peak memory in MB", usage.ru_maxrss / 1024, MEMORY_MB)
    return targets.missed


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("*.pdf")) if any(sys.argv[1:]) else []
    if not files:
        sys.exit("Name a folder that has PDFs: make reading-speed FILES=folder")
    os.environ["CITEWELL_TESSERACT"] = str(Programs.install().tesseract)
    sys.exit(anyio.run(measure, files))
