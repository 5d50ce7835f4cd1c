"""Finds and reads the files of embedders and rerankers that run in this process."""
