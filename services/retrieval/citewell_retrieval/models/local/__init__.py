"""Finds and reads the files of the models that run in this process."""
