"""Temporal's workflows, and the activities that drive a run."""
