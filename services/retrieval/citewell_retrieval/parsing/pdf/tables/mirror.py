"""Mirrors a page, so that a table in Arabic or Hebrew is read like any other, from its labels onwards."""

from dataclasses import replace
from typing import TypeVar

from citewell_retrieval.parsing.pdf.page import Page, Rect, Word

Shape = TypeVar("Shape", bound=Rect)


def mirrored(page: Page) -> tuple[Page, dict[Word, Word]]:
    """Return the mirror image, and the page's own word for each of the image's."""

    def flipped(shape: Shape) -> Shape:
        return replace(shape, left=page.width - shape.right, right=page.width - shape.left)

    originals = {flipped(word): word for word in page.words}
    image = replace(
        page,
        words=list(originals),
        rules=[flipped(rule) for rule in page.rules],
        fills=[flipped(fill) for fill in page.fills],
    )
    return image, originals
