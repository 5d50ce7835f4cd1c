"""Removes deleted documents' text from the runs that copied it.

`tracing.py` finds the steps that the text passed through, and `scrubbing.py` replaces it.
"""
