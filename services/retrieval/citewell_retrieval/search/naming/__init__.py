"""Prefers the documents that a question names.

`labels` says what a document can be called, and `question` finds what may be a name in a question.
`lookup` finds the documents, `weights` says how well each fits, and `preference` ranks their passages.
"""
