"""The frames of a TIFF file, as a viewer shows them. tifffile does the parsing and decoding."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from dotboost.arrays import Array
from dotboost.errors import DotboostError
from dotboost.io.decoding import OPENCV_AS_SHOWN, check_size, decoding
from dotboost.io.files import reading
from dotboost.io.orientation import ORIENTATION_TAG, UPRIGHT, upright

# tifffile logs the damage that it meets. Here that is an error, and the library prints nothing.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
# Values of the PhotometricInterpretation tag.
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR = 0, 1, 2, 3, 5, 6
_JPEG_COMPRESSIONS = (6, 7)


class Frame(NamedTuple):
    """One picture of an open TIFF file. Its pixels are decoded on demand."""

    path: Path
    page: Any
    # Its place in the page, which may be a volume.
    depth: int = 0

    @property
    def size(self) -> tuple[int, int]:
        """The stored width and height."""
        return self.page.imagewidth, self.page.imagelength

    @property
    def orientation(self) -> int:
        return int(self.page.tags.valueof(ORIENTATION_TAG, UPRIGHT))

    def pixels(self) -> Array:
        """Upright grey or BGR pixels, at their own bit depth."""
        page = self.page
        with decoding(self.path):
            if page.photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK) or (
                page.photometric == _YCBCR and page.compression in _JPEG_COMPRESSIONS
            ):
                return upright(_as_shown(self._samples(), page), self.orientation)
            # tifffile converts no colours. For the rare spaces, such as Lab, OpenCV's libtiff does.
            check_size(self.path, page.imagewidth * page.imagelength)
            content, pages = np.memmap(self.path, mode="r"), (page.index, page.index + 1)
            _, (converted,) = cv2.imdecodemulti(content, OPENCV_AS_SHOWN, None, pages)
            return converted

    def alpha(self) -> Array | None:
        """The upright alpha channel, if there is one."""
        extra = self.page.extrasamples
        if not extra or not extra[0]:
            return None
        with decoding(self.path):
            return upright(self._samples()[..., -len(extra)], self.orientation)

    def _samples(self) -> Array:
        """The stored values, as (height, width, samples)."""
        page, file = self.page, self.page.parent.filehandle
        check_size(self.path, max(page.imagewidth * page.imagelength, page.size // 4))
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > file.size:
            raise DotboostError(f"cannot read {self.path}: it is cut short")
        if self.depth < page.imagedepth:
            stored = page.asarray(squeeze=False, maxworkers=1)[:, self.depth]
        else:
            file.seek(page.dataoffsets[0] + self.depth * page.nbytes)
            stored = file.read_array(page.parent.byteorder + page.dtype.char, page.size)
            stored = stored.reshape(page.shaped)[:, 0]
        # Either the first axis (planar) or the last (interleaved) holds the samples.
        return np.moveaxis(stored, 0, 2).reshape(page.imagelength, page.imagewidth, -1)


@contextmanager
def open_frames(path: Path) -> Iterator[Iterator[Frame]]:
    """The frames of a file, which stays open in the block. Previews and masks are not frames."""
    with reading(path) as file, decoding(path):
        import tifffile

        # The flags would make tifffile give pages without their own tags.
        tiff = tifffile.TiffFile(file, is_lsm=False, is_scanimage=False)
        yield (
            Frame(path, page, depth)
            for page in _full_pages(tiff, path)
            for depth in range(_count_planes(page))
        )


def _full_pages(tiff: Any, path: Path) -> Iterator[Any]:
    last = None
    for page in tiff.pages:
        if not (page.is_reduced or page.is_mask or (last is not None and _is_preview(page, last))):
            yield (last := page)
    # Where the chain of pages breaks off, tifffile just stops. A whole one ends in a zero.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise DotboostError(f"cannot read {path} past page {len(tiff.pages)}: it is cut short")
    if last is None:
        # Some cameras put the preview first, and the picture in a directory below it.
        first = tiff.pages.first
        yield max([first, *(first.pages or ())], key=lambda page: page.size)


def _is_preview(page: Any, full: Any) -> bool:
    """Whether an unmarked page is at most half as large as the one before, and of its shape."""
    scale = page.imagewidth / full.imagewidth
    rounding = 1 + full.imagelength / full.imagewidth
    return (
        2 * page.imagewidth <= full.imagewidth + 1
        and abs(page.imagelength - scale * full.imagelength) <= rounding
    )


def _count_planes(page: Any) -> int:
    """The pictures in a page. ImageJ and MetaMorph may store a whole stack behind the first one."""
    tiff = page.parent
    # A page that was taken out of a stack keeps its description, but has no room for more.
    has_room = page.is_contiguous and page.dataoffsets[0] + 2 * page.nbytes <= tiff.filehandle.size
    if not has_room or tiff.pages.is_multipage:
        return page.imagedepth
    if tiff.is_imagej:
        return tiff.imagej_metadata.get("images", 1)
    return max(page.imagedepth, tiff.series[0].size // page.size)


def _as_shown(samples: Array, page: Any) -> Array:
    """Stored samples as grey or BGR. Alpha, and bands after the third, are left out."""
    if page.photometric == _PALETTE:
        # The entries have 16 bits, but some programs write 8.
        palette = page.colormap >> 8 * int(page.colormap.max() > 255)
        return palette[::-1].T.astype(np.uint8)[samples[..., 0].astype(np.intp)]
    if samples.dtype.kind == "f":
        white = max(1.0, np.max(samples, initial=0, where=np.isfinite(samples)))
    else:
        bits = np.array(page.bitspersample)
        white = (1 << int(bits.max()) - (samples.dtype.kind == "i")) - 1
        if bits.max() < 8:
            samples, white = (samples * (255 / white)).round().astype(np.uint8), 255
    if page.photometric == _CMYK:
        light = (white - samples[..., 2::-1]) * (1 - samples[..., 3:4] / np.float32(white))
        return light.astype(samples.dtype)
    if page.photometric == _WHITE_IS_ZERO:
        return white - samples[..., 0]
    return samples[..., 2::-1] if samples.shape[2] >= 3 else samples[..., 0]
