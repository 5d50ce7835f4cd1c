"""How much of a document's metadata a source keeps, and so a model gets."""

from collections.abc import Mapping

from citewell_common.text import cut

ADDRESS_KEY = "url"

# A prompt may quote thirty documents, and their text matters more.
_MAX_CHARACTERS = 600
_MAX_VALUE_CHARACTERS = 200
_MAX_ADDRESS_CHARACTERS = 500


def bounded_metadata(metadata: Mapping[str, str]) -> dict[str, str]:
    """Keep the address whole or not at all, and of the other pairs the shortest ones that fit."""
    pairs = [
        (key, cut(value, _MAX_VALUE_CHARACTERS)) for key, value in metadata.items() if key != ADDRESS_KEY
    ]
    kept: dict[str, str] = {}
    room = _MAX_CHARACTERS
    for key, value in sorted(pairs, key=lambda pair: (len(pair[0] + pair[1]), pair)):
        room -= len(key + value)
        if room >= 0:
            kept[key] = value
    if 0 < len(metadata.get(ADDRESS_KEY, "")) <= _MAX_ADDRESS_CHARACTERS:
        kept[ADDRESS_KEY] = metadata[ADDRESS_KEY]
    return kept
