"""A notebook is read with the results that it was saved with."""

import json

from tests.support.reading import read_text


def test_cells_and_their_results_are_read_in_order():
    table = "<table><tr><th>Site<th>Staff<tr><td>Oslo<td>12</table>"
    outputs = [
        {"output_type": "stream", "text": ["Loaded\n"]},
        {"output_type": "execute_result", "data": {"text/html": [table], "text/plain": "Site Staff"}},
        {"output_type": "display_data", "data": {"application/vnd.plotly.v1+json": {}}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'year'", "traceback": []},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Staff\n", "By site."]},
        {"cell_type": "code", "source": "# load\nsites", "outputs": outputs},
        {"cell_type": "code", "source": [], "outputs": []},
    ]
    notebook = {"nbformat": 4, "metadata": {"language_info": {"name": "python"}}, "cells": cells}
    text, warnings = read_text("ipynb", json.dumps(notebook))
    assert text.split("\n\n") == [
        "# Staff",
        "By site.",
        "```python\n# load\nsites\n```",
        "```\nLoaded\n```",
        "| Site | Staff |\n| - | - |\n| Oslo | 12 |",
        "```\nKeyError: 'year'\n```",
    ]
    assert warnings == ("Cell 2: A result of the type application/vnd.plotly.v1+json was not read",)
