"""Reads the text in a picture, with Tesseract."""

import csv
import os
import subprocess
from collections.abc import Sequence
from io import BytesIO
from itertools import groupby
from statistics import fmean

from PIL import Image

from citewell_retrieval.parsing.blocks import Block, Paragraph
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.parsing.text import join_wrapped

_MIN_CONFIDENCE = 40  # of 100. Below that, a line is usually the grain of a photo.


def recognize(picture: Image.Image, languages: Sequence[str]) -> str:
    pixels = BytesIO()
    picture.convert("L").save(pixels, "PPM")
    # Mode 1 also turns a page that was scanned sideways.
    options = ["-l", "+".join(languages or ["eng"]), "--psm", "1", "-c", "tessedit_create_tsv=1"]
    command = [os.environ.get("CITEWELL_TESSERACT", "tesseract"), "stdin", "stdout", *options]
    try:
        result = subprocess.run(
            command, input=pixels.getvalue(), capture_output=True, env={**os.environ, "OMP_THREAD_LIMIT": "1"}
        )
    except FileNotFoundError:
        raise UnreadableFile(
            "it needs OCR, and the retrieval service has no `tesseract` on its PATH"
        ) from None
    complaints = result.stderr.decode(errors="replace").splitlines()
    unknown = [line for line in complaints if line.startswith("Failed loading language")]
    if result.returncode or unknown:
        raise UnreadableFile(f"OCR failed: {' '.join(unknown or complaints[-2:])}")
    rows = csv.DictReader(result.stdout.decode().split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE)
    words = [row for row in rows if (row["text"] or "").strip()]
    paragraphs = groupby(words, lambda word: (word["block_num"], word["par_num"]))
    return "\n\n".join(filter(None, (_paragraph(list(paragraph)) for _, paragraph in paragraphs)))


def read_picture(picture: Image.Image, languages: Sequence[str], page: int | None = None) -> list[Block]:
    """Return the text in a picture as blocks."""
    return [Paragraph(text, page=page) for text in recognize(picture, languages).split("\n\n") if text]


def _paragraph(words: list[dict[str, str]]) -> str:
    lines = (list(line) for _, line in groupby(words, lambda word: word["line_num"]))
    trusted = (line for line in lines if fmean(float(word["conf"]) for word in line) >= _MIN_CONFIDENCE)
    return join_wrapped([word["text"] for line in trusted for word in line])
