"""Finds a PDF's tables from where its words and rules stand. Start with `finder.py`."""

from citewell_retrieval.parsing.pdf.tables.finder import find_tables
from citewell_retrieval.parsing.pdf.tables.joining import join_tables

__all__ = ["find_tables", "join_tables"]
