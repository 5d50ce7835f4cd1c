"""Pictures: the text in them, and a copy that a model can look at."""

import os
import subprocess
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps, UnidentifiedImageError

from citewell_retrieval.parsing.blocks import Block
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.page_ranges import read_pages
from citewell_retrieval.parsing.pdf import read_picture

OCR_PIXELS = 5000

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_MODEL_PIXELS = 1024


def read_image(file: File) -> Content:
    image = open_image(file.data)
    picture = _jpeg(image, _MODEL_PIXELS)
    page_count = _page_count(image)

    def read_page(number: int) -> list[Block]:
        image.seek(number - 1)
        page = number if page_count > 1 else None
        return read_picture(flattened(image, OCR_PIXELS), file.ocr_languages, page)

    pages = read_pages(file, page_count, read_page)
    return Content([block for page in pages for block in page], picture=picture)


def as_jpeg(data: bytes, page: int = 1, longest_side: int = _MODEL_PIXELS) -> bytes:
    image = open_image(data)
    if not 1 <= page <= _page_count(image):
        raise UnreadableFile(f"it has no page {page}")
    image.seek(page - 1)
    return _jpeg(image, longest_side)


def open_image(data: bytes) -> Image.Image:
    is_heif = data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS
    try:
        return Image.open(BytesIO(_heif_as_jpeg(data) if is_heif else data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise UnreadableFile("it has more than the limit of 178 million pixels") from None
    except UnidentifiedImageError:
        raise UnreadableFile(f"it is damaged, or not one of {', '.join(_FORMATS)}, HEIC") from None


def flattened(image: Image.Image, longest_side: int) -> Image.Image:
    """Return the picture upright, and on white where it is transparent."""
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):  # Pillow would clip such a scan's greys to white
        upright = upright.convert("I").point(lambda grey: grey / 256)
    upright = upright.convert("RGBA")
    upright.thumbnail((longest_side, longest_side))
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _page_count(image: Image.Image) -> int:
    return getattr(image, "n_frames", 1) if image.format == "TIFF" else 1


def _jpeg(image: Image.Image, longest_side: int) -> bytes:
    jpeg = BytesIO()
    flattened(image, longest_side).save(jpeg, "JPEG", quality=90)
    return jpeg.getvalue()


def _heif_as_jpeg(data: bytes) -> bytes:
    """Decode with a separate program, since the libraries that decode HEIC are all copyleft."""
    with TemporaryDirectory() as folder:
        source = Path(folder, "picture.heic")
        target = Path(folder, "picture.jpg")
        source.write_bytes(data)
        program = os.environ.get("CITEWELL_VIPS", "vips")
        try:
            result = subprocess.run(
                [program, "heifload", source, f"{target}[Q=95,background=255]"],
                capture_output=True,
                env={**os.environ, "VIPS_CONCURRENCY": "1"},
            )
        except FileNotFoundError:
            raise UnreadableFile(
                "it is a HEIC picture, and the retrieval service has no `vips` on its PATH"
            ) from None
        if result.returncode:
            raise UnreadableFile("it is a HEIC picture that is damaged, or too large to decode")
        return target.read_bytes()
