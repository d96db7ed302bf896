"""Image files as samples."""

import logging
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from ni1000.data.source import first_bytes
from ni1000.spec.errors import InputError
from ni1000.support.npz import check_size
from ni1000.support.text import one_line, some

log = logging.getLogger(__name__)

# Pillow reads more formats, but runs external programs for some of them.
FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
ENDINGS = {end for end, name in Image.registered_extensions().items() if name in FORMATS}
MAX_PIXELS = 64_000_000  # of one image
_STARTS = re.compile(rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0")


def is_image(path: Path) -> bool:
    return path.suffix.lower() in ENDINGS or _STARTS.match(first_bytes(path)) is not None


def read_images(
    folder: Path, images: list[Path], shape: tuple[int, ...] | None, colour: bool = False
) -> NDArray[Any]:
    """Images from 0 to 255, resized to ``shape`` or else to the commonest size.

    They are grey, unless ``shape`` is that of a model that was trained in colour. With no
    ``shape``, ``colour`` asks for RGB, unless every image is grey.
    """
    is_colour = shape is not None and shape[2:] == (3,)
    if shape is not None and len(shape) != 2 and not is_colour:
        raise InputError(
            "it holds images, but the model was not trained on grey images or RGB ones"
        )
    sizes, is_open = [], colour and shape is None
    kind: np.dtype[Any] = np.dtype(np.uint8)
    for path in images:
        with _opened(folder, path) as image:
            sizes.append(image.size)
            kind = np.dtype(np.float32) if _is_deep(image) else kind
            is_colour = is_colour or (is_open and _has_colour(image))
    (commonest, _), *_ = Counter(sizes).most_common(1)
    channels = (3,) * is_colour
    check_size(len(images) * math.prod(shape or commonest + channels) * kind.itemsize)
    if shape is None:
        with _opened(folder, images[sizes.index(commonest)]) as image:
            shape = _upright(image, False).size[::-1]  # a photograph may be stored on its side
        shape += channels
    height, width, *_ = shape
    samples, resized = np.empty((len(images), *shape), kind), []
    for sample, path in zip(samples, images, strict=True):
        with _opened(folder, path) as image:
            picture = _upright(image, is_colour)
        if picture.size != (width, height):
            resized.append(str(path))
        pixels = np.asarray(picture.resize((width, height), Image.Resampling.BOX))
        sample[:] = np.atleast_3d(pixels) if is_colour else pixels
    if resized:
        count = "1 image is" if len(resized) == 1 else f"{len(resized)} images are"
        log.warning("Note: %s resized to %d x %d: %s", count, height, width, some(resized))
    return samples


@contextmanager
def _opened(folder: Path, path: Path) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            # Given a name, Pillow maps an uncompressed TIFF into memory, and then fails to turn it.
            (folder / path).open("rb") as file,
            Image.open(file, formats=FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise InputError(f"it has over {MAX_PIXELS:,} pixels, which is the limit")
            yield image
    except UnidentifiedImageError as error:
        raise InputError(
            f"the image {one_line(str(path))} cannot be read: it is damaged or no image"
        ) from error
    # Pillow decodes lazily, in the caller's block, and raises many types for a damaged file.
    except Exception as error:
        raise InputError(f"the image {one_line(str(path))} cannot be read: {error}") from error


def _is_deep(image: Image.Image) -> bool:
    """Whether it has 16 bits, which Pillow's own conversion would clip to 8."""
    return image.mode.startswith("I")


def _has_colour(image: Image.Image) -> bool:
    """Grey pictures are often stored in RGB or with a palette, so this looks at the pixels."""
    if Image.getmodebase(image.mode) == "L":
        return False
    pixels = np.asarray(_upright(image, True))
    return bool(np.any(pixels != pixels[:, :, :1]))


def _upright(image: Image.Image, is_colour: bool) -> Image.Image:
    """The image in grey or RGB, turned upright by its EXIF tag, with transparent parts white."""
    if image.format in ("GIF", "TIFF") and getattr(image, "is_animated", False):
        raise InputError("it holds several pictures: save each in a file of its own")
    image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        raise InputError("its pixels are floating point, so have no known white: use .npz")
    if _is_deep(image):
        return Image.fromarray(np.asarray(image, np.float32) / (0xFFFF // 0xFF))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB" if is_colour else "L")
