"""The types of node, with a file for each."""
