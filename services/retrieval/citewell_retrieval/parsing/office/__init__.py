"""Reads Word, PowerPoint, OpenDocument and RTF files. Start with `reader.py`.

The anydoc library parses them all, and `conversion.py` turns its model into blocks. anydoc overlooks some of
what a person sees, and shows some of what is hidden. So each format's module first rewrites the file into one
that anydoc reads as it is displayed.
"""
