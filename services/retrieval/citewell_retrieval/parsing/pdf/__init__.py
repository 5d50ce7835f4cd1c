"""Reads PDF files: file -> pages of words -> tables and prose -> blocks. Start with `reader.py`."""

from citewell_retrieval.parsing.pdf.reader import read_pdf

__all__ = ["read_pdf"]
