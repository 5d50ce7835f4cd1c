"""Pictures: the text in them, and a copy that a model can look at."""

from io import BytesIO

from PIL import Image, ImageOps, UnidentifiedImageError

from citewell_retrieval.parsing.blocks import Block, Paragraph
from citewell_retrieval.parsing.content import Content, File, UnreadableFile, check_page_count
from citewell_retrieval.parsing.ocr import recognize

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
_MODEL_PIXELS = 1024
_OCR_PIXELS = 5000


def read_image(file: File) -> Content:
    image = _open(file.data)
    pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    check_page_count(pages)
    blocks: list[Block] = []
    for index in range(pages):
        image.seek(index)
        text = recognize(_flat(image, _OCR_PIXELS), file.ocr_languages)
        blocks.append(Paragraph(text, page=index + 1 if pages > 1 else None))
    return Content(blocks, picture=as_jpeg(file.data))


def as_jpeg(data: bytes) -> bytes:
    jpeg = BytesIO()
    _flat(_open(data), _MODEL_PIXELS).save(jpeg, "JPEG", quality=90)
    return jpeg.getvalue()


def _open(data: bytes) -> Image.Image:
    try:
        return Image.open(BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise UnreadableFile("it has more than the limit of 178 million pixels") from None
    except UnidentifiedImageError:
        raise UnreadableFile(f"it is damaged, or not one of {', '.join(_FORMATS)}") from None


def _flat(image: Image.Image, longest_side: int) -> Image.Image:
    """Upright, and on white where it is transparent."""
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    upright.thumbnail((longest_side, longest_side))
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
