"""The RPCs, with a folder for each feature."""
