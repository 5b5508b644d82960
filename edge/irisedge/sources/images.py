"""Image decoding, with Pillow, because OpenCV accepts a truncated JPEG as complete."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from irisedge.core.arrays import GrayImage
from irisedge.core.frame import Frame, correct_orientation
from irisedge.errors import SourceError
from irisedge.sources import grayscale

ImageInput: TypeAlias = Path | bytes

SUFFIXES = frozenset(
    {".bmp", ".j2k", ".jp2", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_FILE_BYTES = 600_000_000  # enough for MAX_PIXELS in uncompressed 16-bit color
DNG_MESSAGE = "DNG raw files are not supported; convert it to a 16-bit TIFF or PNG"

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "JPEG2000", "WEBP")
_MULTI_FRAME_FORMATS = ("PNG", "TIFF", "WEBP")  # a JPEG's further images are previews, depth maps or gain maps
_HIGH_DEPTH_GRAY_MODES = ("I", "I;16", "I;16B", "I;16L")
_REDUCED_RESOLUTION_FLAG = 1  # in a TIFF page's NewSubfileType
_STRIP_PIXELS = 1_000_000
# The clockwise rotation and the mirroring that correct each EXIF orientation.
_EXIF_CORRECTIONS = {
    2: (0, True),
    3: (180, False),
    4: (180, True),
    5: (90, True),
    6: (90, False),
    7: (270, True),
    8: (270, False),
}


def read_image(path: Path) -> GrayImage:
    """Return the first frame of the image at `path`; see `read_image_frames`."""
    return _read_first_frame(path)


def decode_image(content: bytes) -> GrayImage:
    """Return the first frame of the image file whose bytes are `content`; see `read_image_frames`."""
    return _read_first_frame(content)


def read_image_frames(file: ImageInput) -> Iterator[Frame]:
    """Yield each page or animation frame of `file` in grayscale, with its EXIF orientation applied.

    Only the frames of an animation have a `timestamp_ns`. Thumbnails are skipped.

    Raises:
        SourceError: The file is unreadable, damaged, too large, or in an unsupported format.
    """
    with _translate_decoder_errors():
        image = _open_image(file)
    with closing(image):
        with _translate_decoder_errors():
            page_indices = _list_pages(image)
        timestamp_ns = 0
        for page_index in page_indices:
            with _translate_decoder_errors():
                if page_index != image.tell():
                    image.seek(page_index)
                gray = _decode_page(image, file)
            duration_ms = image.info.get("duration")
            if page_index == page_indices[-1]:
                image.close()  # frees up to 4 bytes a pixel before the caller processes the frame
            yield Frame(np.ascontiguousarray(gray), timestamp_ns if duration_ms else None)
            timestamp_ns += round((duration_ms or 0) * 1e6)


def check_file_size(byte_count: int) -> None:
    """Raise SourceError if `byte_count` is 0 or exceeds MAX_FILE_BYTES."""
    if not byte_count:
        raise SourceError("the file is empty")
    if byte_count > MAX_FILE_BYTES:
        raise SourceError(f"exceeds the limit of {MAX_FILE_BYTES // 10**6} MB")


def _read_first_frame(file: ImageInput) -> GrayImage:
    return next(read_image_frames(file)).gray


@contextmanager
def _translate_decoder_errors() -> Iterator[None]:
    """Raise SourceError for each of Pillow's errors, and suppress its warnings about metadata."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError:
        raise SourceError(grayscale.SIZE_LIMIT_MESSAGE) from None
    except MemoryError:
        raise SourceError("too large for this machine's memory") from None
    except UnidentifiedImageError:
        raise SourceError("not an image in a known format") from None
    except (OSError, EOFError, LookupError, SyntaxError, TypeError, ValueError, struct.error) as error:
        raise SourceError(getattr(error, "strerror", None) or f"damaged image: {error}") from None


def _open_image(file: ImageInput) -> ImageFile.ImageFile:
    check_file_size(len(file) if isinstance(file, bytes) else file.stat().st_size)
    Image.preinit()  # registers the common formats; otherwise Pillow imports all its plugins to find them
    return Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=_FORMATS)


def _list_pages(image: ImageFile.ImageFile) -> list[int]:
    """Return the indices of the full-size pages of `image`."""
    page_count = getattr(image, "n_frames", 1) if image.format in _MULTI_FRAME_FORMATS else 1
    if image.format != "TIFF":
        return list(range(page_count))
    page_indices = []
    for page_index in range(page_count):
        image.seek(page_index)
        tags = image.getexif()
        if ExifTags.Base.DNGVersion in tags:
            raise SourceError(DNG_MESSAGE)
        if not tags.get(ExifTags.Base.NewSubfileType, 0) & _REDUCED_RESOLUTION_FLAG:
            page_indices.append(page_index)
    if not page_indices:
        raise SourceError("only a thumbnail can be decoded; convert a raw file to a 16-bit TIFF or PNG")
    return page_indices


def _decode_page(image: ImageFile.ImageFile, file: ImageInput) -> GrayImage:
    grayscale.check_size(*image.size)
    if image.mode == "F":
        raise SourceError("floating-point pixels have no known range; save it with 8 or 16 bits")
    has_16_bit_color = _has_16_bit_color(image)
    image.load()
    if has_16_bit_color:
        return grayscale.convert_to_gray(_decode_16_bit_color(file, image.tell()))
    if image.mode == "L" or image.mode in _HIGH_DEPTH_GRAY_MODES:
        gray = grayscale.convert_to_gray(np.asarray(image))
    else:
        gray = _convert_color_in_strips(image)
    rotation, mirrored = _EXIF_CORRECTIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, False))
    return correct_orientation(Frame(gray), rotation, mirrored).gray


def _convert_color_in_strips(image: Image.Image) -> GrayImage:
    """Converting the whole image to an array would triple the peak memory."""
    sample = image.resize(grayscale.CHANNEL_SAMPLE_SIZE, Image.Resampling.NEAREST)
    channels = grayscale.select_channels(np.asarray(sample.convert("RGB")))
    width, height = image.size
    gray = np.empty((height, width), np.uint8)
    strip_height = _STRIP_PIXELS // width
    for top in range(0, height, strip_height):
        bottom = min(top + strip_height, height)
        strip = image.crop((0, top, width, bottom)).convert("RGB")
        gray[top:bottom] = grayscale.average_channels(np.asarray(strip), channels)
    return gray


def _has_16_bit_color(image: ImageFile.ImageFile) -> bool:
    """Pillow reveals the depth only in the raw mode of an unloaded image; in a BMP, ";16" means bits per pixel."""
    return image.mode in ("RGB", "RGBA") and ";16" in str(image.tile) and image.format != "BMP"


def _decode_16_bit_color(file: ImageInput, page_index: int) -> NDArray[Any]:
    """Pillow keeps only the top 8 bits of each color sample, of which a 10-bit sensor uses two.

    OpenCV applies the EXIF orientation itself.
    """
    content = np.frombuffer(file, np.uint8) if isinstance(file, bytes) else np.memmap(file, np.uint8, mode="r")
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    is_decoded, pages = cv2.imdecodemulti(content, flags, None, (page_index, page_index + 1))
    if not is_decoded:
        raise SourceError("this kind of 16-bit color cannot be decoded")
    return pages[0]
