"""Reads a file into passages: file -> blocks -> text and passages.

Start with `blocks.py`, the structure that every reader gives. `formats.py` lists the readers, `rendering.py`
writes blocks as the document's text, and `passages.py` cuts that text. It all runs through `child.py`.
"""
