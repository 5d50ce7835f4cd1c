"""Binds the sign-off of an `approval` node to the calls that follow it.

`preview` works out those calls when the sign-off is asked for. When a call is reached, `earlier` finds the
sign-offs that led to it, and `clearance` checks that they still hold.
"""
