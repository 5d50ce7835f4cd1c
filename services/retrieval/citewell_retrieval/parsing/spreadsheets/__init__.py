"""Reads CSV files and workbooks for both search and SQL: file -> sheets of cells -> tables.

`files.py` gives each sheet's cells, with what `xlsx.py`, `xls.py` and `ods.py` know of their appearance.
`layout.py` finds the tables in a sheet. `writing.py` makes blocks of them, and `data/sheets` typed tables.
"""
