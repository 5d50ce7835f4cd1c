"""Keyword search finds text that has indexes, exponents and footnote marks, as people type it."""

FILES = {
    "gas.html": "<p>Our CO<sub>2</sub> and H<sub>2</sub>O figures are audited.</p>",
    "hall.html": "<p>Halls are measured in m<sup>2</sup>.</p>",
    "crates.md": "We ship 150[^2] crates, or 10^6 nails.",
}


def test_a_formula_is_found_as_it_is_typed(admin, name, folder):
    admin.add(name, folder(FILES))
    expected = {
        "CO2": ["gas.html"],
        "h2o": ["gas.html"],
        "m2": ["hall.html"],
        "150": ["crates.md"],
        "1502": [],
        "106": [],
    }
    found = {query: admin.search(name, query, mode="keyword").hits for query in expected}
    assert {query: [hit.document for hit in hits] for query, hits in found.items()} == expected
