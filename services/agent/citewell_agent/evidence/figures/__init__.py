"""Checks the numbers and dates of an answer. `check.py` is the way in.

A figure is a number or a date. In a claim it is a `Mention`, and in a source a `Fact`. Both have a `Label`,
which holds the words and the period that the figure belongs to.

1. Read a text's figures: `reading`, with `numbers`, `numerals`, `units`, `dates` and `periods`.
2. Label them: `clauses` for prose, and `layouts`, `tables` and `bands` for tables. `claimed` does so for a
   claim, and `index` for a source.
3. Look each mention up: `verification`, with `values`, `calendar`, `attribution`, `ownership`, `names`,
   `implied_rows`, `qualifiers` and `trends`.
4. Recompute what no source has: `calculations`. A calculation that is written out goes through `formulas`
   and `worksheet`. Any other is searched for, with `operands`, `problems` and `arithmetic`.
5. Compare the cells for a direction that has no amount: `comparisons`.
"""
