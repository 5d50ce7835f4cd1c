"""Finds the words in a picture, with Tesseract."""

import csv
import ctypes
import hashlib
import os
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import groupby
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.parsing.ocr_budget import present_budget

MIN_CONFIDENCE = 40  # of 100. Below that, a line is usually handwriting, or the grain of a photo.
_DARK = 176  # of 255
_SHORTEST_RULE = 100  # pixels, or a 25th of a large picture. A letter's stroke is shorter, or thicker.
_RULE_SLENDERNESS = 14
_PR_SET_PDEATHSIG = 1
# Reading is stopped by killing its process, and Tesseract must not go on alone.
_die_with_parent = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)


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
    grey = picture.convert("L")
    key = hashlib.sha256(f"{grey.size} {list(languages)}".encode() + grey.tobytes()).hexdigest()
    table = present_budget().spend(key, partial(_run_tesseract, grey, languages)).decode()
    rows = csv.DictReader(table.split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE)
    words = [row for row in rows if (row["text"] or "").strip()]
    by_line = groupby(words, lambda word: (word["block_num"], word["par_num"], word["line_num"]))
    lines = [list(line) for _, line in by_line]
    legible = [line for line in lines if fmean(float(word["conf"]) for word in line) >= min_confidence]
    return Recognized([list(map(_word, line)) for line in legible], len(lines) - len(legible))


def _word(row: dict[str, str]) -> RecognizedWord:
    return RecognizedWord(row["text"].strip(), *(int(row[key]) for key in ("left", "top", "width", "height")))


def _without_rules(picture: Image.Image) -> Image.Image:
    """Erase long thin lines. Tesseract takes a table's grid for a drawing, and skips the cells in it."""
    pixels = np.array(picture)
    ink = pixels < _DARK
    length = max(_SHORTEST_RULE, max(picture.size) // 25)
    for canvas, dark in ((pixels, ink), (pixels.T, ink.T)):
        long = _in_runs(dark, length)
        rules = long & ~_in_runs(long.T, length // _RULE_SLENDERNESS).T
        canvas[rules] = 255
        canvas[1:][rules[:-1]] = 255  # and their blurred edges
        canvas[:-1][rules[1:]] = 255
    return Image.fromarray(pixels)


def _in_runs(mask: NDArray[np.bool_], length: int) -> NDArray[np.bool_]:
    """Return the pixels of a mask that are in a horizontal run of at least this length."""
    steps = np.diff(np.pad(mask, ((0, 0), (1, 1))).view(np.int8), axis=1)
    # In each row, the start of a run is followed by its end.
    changes = np.flatnonzero(steps != 0)
    rows, starts = np.divmod(changes[::2], steps.shape[1])
    ends = changes[1::2] % steps.shape[1]
    is_long = ends - starts >= length
    runs = np.zeros(mask.shape, np.bool_)
    for row, start, end in zip(rows[is_long], starts[is_long], ends[is_long], strict=True):
        runs[row, start:end] = True
    return runs


def _run_tesseract(picture: Image.Image, languages: Sequence[str]) -> bytes:
    pixels = BytesIO()
    _without_rules(picture).save(pixels, "PPM")
    # Mode 1 also turns a page that was scanned sideways.
    options = ["-l", "+".join(languages or ["eng"]), "--psm", "1", "-c", "tessedit_create_tsv=1"]
    command = [os.environ.get("CITEWELL_TESSERACT", "tesseract"), "stdin", "stdout", *options]
    try:
        result = subprocess.run(
            command,
            input=pixels.getvalue(),
            capture_output=True,
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
            preexec_fn=_die_with_parent,
        )
    except FileNotFoundError:
        raise UnreadableFile(
            "it needs OCR, and the retrieval service has no `tesseract` on its PATH"
        ) from None
    complaints = result.stderr.decode(errors="replace").splitlines()
    unknown = [line for line in complaints if line.startswith("Failed loading language")]
    if result.returncode or unknown:
        raise UnreadableFile(f"OCR failed: {' '.join(unknown or complaints[-2:])}")
    return result.stdout
