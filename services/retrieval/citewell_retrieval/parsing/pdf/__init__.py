"""Reads PDF files, and the text in pictures. Start with `reader.py`.

1. `extraction.py` takes a page's words and rules from PDFium, and `scans.py` adds those that need OCR.
2. `layout.py` makes tables and paragraphs of them, in reading order.
3. `structure.py` sees all the pages, drops running headers, finds headings and lists, and gives the blocks.
"""

from citewell_retrieval.parsing.pdf.pictures import read_picture
from citewell_retrieval.parsing.pdf.reader import read_pdf

__all__ = ["read_pdf", "read_picture"]
