"""Binds the sign-off of an `approval` node to the calls that follow it.

`preview` works out those calls when the sign-off is asked for. When a call is reached, `earlier` finds the
sign-offs that led to it, `changes` finds what has happened since, and `clearance` lets the call go ahead,
sends it back or stops it.
"""
