"""Hidden and edited passages, and how they outlast a document's text.

`carrying.py` takes them to a new version of the file, and `rereading.py` to a new reading of the same file.
"""
