"""Finds the words in a picture, with Tesseract."""

import csv
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby
from statistics import fmean

from PIL import Image

from citewell_retrieval.parsing.content import UnreadableFile

MIN_CONFIDENCE = 40  # of 100. Below that, a line is usually handwriting, or the grain of a photo.


@dataclass(frozen=True, slots=True)
class RecognizedWord:
    """A word and its place in pixels, in the picture as it was given, even if that is sideways."""

    text: str
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Recognized:
    lines: list[list[RecognizedWord]]  # each in reading order
    illegible_lines: int  # which are left out


def recognize_words(
    picture: Image.Image, languages: Sequence[str], min_confidence: int = MIN_CONFIDENCE
) -> Recognized:
    rows = csv.DictReader(
        _run_tesseract(picture, languages).split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE
    )
    words = [row for row in rows if (row["text"] or "").strip()]
    by_line = groupby(words, lambda word: (word["block_num"], word["par_num"], word["line_num"]))
    lines = [list(line) for _, line in by_line]
    legible = [line for line in lines if fmean(float(word["conf"]) for word in line) >= min_confidence]
    return Recognized([list(map(_word, line)) for line in legible], len(lines) - len(legible))


def _word(row: dict[str, str]) -> RecognizedWord:
    return RecognizedWord(row["text"].strip(), *(int(row[key]) for key in ("left", "top", "width", "height")))


def _run_tesseract(picture: Image.Image, languages: Sequence[str]) -> str:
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
    return result.stdout.decode()
