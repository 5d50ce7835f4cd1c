"""A workflow's graph and its analysis, with no input or output."""
