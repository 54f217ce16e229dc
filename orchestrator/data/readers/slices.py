"""Volumes stored as ordinary images: a folder of numbered slices, or the pages of a TIFF file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image, ImageSequence
from PIL.TiffImagePlugin import IMAGEDESCRIPTION

from orchestrator.data.readers.images import decode, decode_page, layout_of, page_layout
from orchestrator.data.readers.layouts import Layout, Unfit
from orchestrator.data.readers.scans import Scan, slice_layout

T = TypeVar("T")

_STRAY_NAMES = {"thumbs.db", "desktop.ini", "dicomdir", "license"}
_SIDECARS = {".csv", ".json", ".md", ".txt", ".xml"}
# How ImageJ and OME-TIFF say that pages run through channels or times as well as depth.
_HYPERSTACK = re.compile(r'channels=|slices=\d+\s+frames=|Size[CT]="(?!1")')


def members(path: Path) -> list[Path]:
    """The files that a volume is made of. Any other file in a folder may be a damaged slice, so it is kept."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.iterdir())
        if not (file.name.startswith(".") or file.name.lower() in _STRAY_NAMES or file.suffix.lower() in _SIDECARS)
        and not file.is_dir()
    ]
    if not files:
        raise Unfit("the folder holds no slices. Name the folder that they lie in directly, or empty the cell")
    return files


def open_slices(files: Sequence[Path]) -> Scan:
    files = _in_numeric_order(files)
    own = slice_layout([file.name for file in files], [_named(file, layout_of) for file in files])
    return _stack(own, len(files), lambda layout: [_named(file, lambda path: decode(path, layout)) for file in files])


def open_pages(path: Path) -> Scan:
    with _pages(path) as pages:
        layouts = list(map(page_layout, pages))

    def read(layout: Layout) -> list[np.ndarray]:
        with _pages(path) as pages:
            return [decode_page(page, layout) for page in pages]

    return _stack(slice_layout([f"page {at + 1}" for at in range(len(layouts))], layouts), len(layouts), read)


def _stack(own: Layout, count: int, slices: Callable[[Layout], list[np.ndarray]]) -> Scan:
    def read(layout: Layout) -> np.ndarray:
        channels = layout.channels if layout.channels in (1, 3) else own.channels  # grey and colour convert
        return np.stack(slices(Layout(channels, own.size, layout.depth)), axis=1)

    return Scan("czyx", (own.channels, count, *own.size), own.depth, read)


@contextmanager
def _pages(path: Path) -> Iterator[Iterator[Image.Image]]:
    with path.open("rb") as stream, Image.open(stream) as file:
        if file.format == "TIFF" and _HYPERSTACK.search(str(file.getexif().get(IMAGEDESCRIPTION))):
            raise Unfit("its pages run through channels or times as well as depth. Save it as NIfTI or .npy")
        yield ImageSequence.Iterator(file)


def _named(file: Path, read: Callable[[Path], T]) -> T:
    try:
        return read(file)
    except Unfit as error:
        raise Unfit(f"{file.name}: {error}") from None
    except Exception as error:
        raise ValueError(f"{file.name}: {error}") from None


def _in_numeric_order(files: Sequence[Path]) -> list[Path]:
    """Of several numbers in the names, the slice's is the one that takes the most values, and the closest ones."""
    runs = [list(map(int, re.findall(r"\d+", file.stem))) for file in files]
    usual = Counter(map(len, runs)).most_common(1)[0][0]
    for file, own in zip(files, runs, strict=True):
        if not own or len(own) != usual:
            raise Unfit(f"{file.name} is not numbered like a slice of this folder. Number it, or move it away")
    numbers = max(zip(*runs, strict=True), key=lambda each: (len(set(each)), min(each) - max(each)))
    ordered = sorted(zip(numbers, files, strict=True))
    for (number, file), (following, other) in pairwise(ordered):
        if following == number:
            raise Unfit(f"{file.name} and {other.name} are both slice {number}. Keep one of them")
        if following > number + 1:
            raise Unfit(f"slice {number + 1} is missing between {file.name} and {other.name}. Add it, or renumber them")
    return [file for _, file in ordered]
