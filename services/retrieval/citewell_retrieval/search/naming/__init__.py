"""Prefers the documents that a question names.

`labels` says what a document can be called, and `question` finds what may be a name in a question.
`recognition` matches the two through `lookup`, and `weights` says how well each document fits.
`preference` then searches again, and `scoring` applies the weights.
"""
