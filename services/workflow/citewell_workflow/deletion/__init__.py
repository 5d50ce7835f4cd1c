"""Deleting runs, and removing deleted documents' text from the runs that copied it.

`runs.py` serves an owner who deletes a run or a conversation. For a deleted document, `cleaning.py` in the
parent package marks the runs that used it, `tracing.py` finds the steps that its text passed through, and
`redaction.py` removes it from them.
"""
