"""Compares the words of a claim with those of its sources."""
