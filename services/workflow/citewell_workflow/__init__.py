"""The workflow service. Its layers, from the top, are `features`, `orchestration`, `engine`, `journal`, and
the pure `graphs` and `formulas`. Each imports only those below it.
"""
