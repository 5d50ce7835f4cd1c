"""Until quotations.py imports this from blanking.py."""

from citewell_agent.evidence.blanking import without_struck_text_and_marks

__all__ = ["without_struck_text_and_marks"]
