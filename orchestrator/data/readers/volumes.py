"""Decode one volume, in any of its formats, to (channels, z, y, x)."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median_low

import numpy as np
from PIL import Image

from orchestrator.data.cache import Cache, digest, file_digest
from orchestrator.data.readers.dicom import is_dicom
from orchestrator.data.readers.layouts import Layout, Size, Unfit, at_depth
from orchestrator.data.readers.named_files import Decoder, NamedFiles
from orchestrator.data.readers.scans import Scan, is_nifti, open_nifti, open_npy
from orchestrator.data.readers.series import open_series
from orchestrator.data.readers.slices import members, open_pages, open_slices
from orchestrator.data.table import Table

_MOST_VOXELS_KEPT = 256**3
_LARGEST_CHOSEN = 128


def open_volumes(table: Table, column: str, size: Size | None, axes: str | None, cache: Cache) -> NamedFiles:
    nifti = [name for name in table.text(column) if is_nifti(name)]
    decoder = Decoder(
        kind="volume",
        digest=partial(_digest, axes=axes, beside_nifti=bool(nifti)),
        layout_of=partial(_layout_of, axes=axes),
        decode=partial(_decode, axes=axes),
        common_size=_common_size,
        resized="resampled",
        cure="Give NIfTI, .npy, multi-page TIFF, a DICOM series or a folder of numbered slices, or empty the cell.",
    )
    return NamedFiles(table, column, size, decoder, cache)


def _digest(path: Path, axes: str | None, beside_nifti: bool) -> str:
    files = members(path)
    if beside_nifti and is_dicom(files[0]):
        raise Unfit(
            "it is DICOM, but other rows are NIfTI, whose x and y run the opposite way. "
            "Convert it to NIfTI too, for instance with dcm2niix"
        )
    order = [file.name for file in files] if len(files) > 1 else None
    return digest(axes, order, list(map(file_digest, files)))


def _open(path: Path, axes: str | None) -> Scan:
    files = members(path)
    if any(map(is_dicom, files)):
        scan = open_series(files)
    elif len(files) > 1:
        scan = open_slices(files)
    elif is_nifti(files[0].name):
        scan = open_nifti(files[0], as_stored=bool(axes))
    elif files[0].suffix.lower() == ".npy":
        scan = open_npy(files[0], as_stored=bool(axes))
    else:
        scan = open_pages(files[0])
    if not math.prod(scan.shape):
        raise Unfit("it has no voxels. Save it again, or empty the cell")
    return replace(scan, axes=_renamed(scan.axes, axes)) if axes else scan


def _renamed(own: str, axes: str) -> str:
    if "c" not in axes:
        spatial = iter(axes)
        return "".join(axis if axis == "c" else next(spatial) for axis in own)
    if "c" not in own:
        raise Unfit(f"it has three axes, but `axes: {axes}` names four. Remove the c")
    return axes


def _layout_of(path: Path, axes: str | None) -> Layout:
    scan = _open(path, axes)
    lengths = dict(zip(scan.axes, map(int, scan.shape), strict=True))
    return Layout(lengths.get("c", 1), tuple(lengths[axis] for axis in "zyx"), scan.depth)


def _decode(path: Path, layout: Layout, axes: str | None) -> np.ndarray:
    scan = _open(path, axes)
    values, own = scan.read(layout), scan.axes
    if "c" not in own:
        values, own = values[None], f"c{own}"
    values = values.transpose([own.index(axis) for axis in "czyx"])
    if len(values) != layout.channels:
        raise Unfit(f"its number of channels is {len(values)}, but other rows have {layout.channels}. Make them alike")
    if values.shape != layout.shape:
        resampled = np.stack([_resampled(channel, layout.size) for channel in values])
        values = at_depth(resampled, layout.depth, layout.depth)
    return np.ascontiguousarray(values)


def _resampled(values: np.ndarray, size: Size) -> np.ndarray:
    """Linear, and averaging where it shrinks. Nothing is cropped, as counts of voxels say little of proportions."""
    for axis, length in enumerate(size):
        if values.shape[axis] != length:
            front = np.moveaxis(values, axis, 0)
            sheet = Image.fromarray(np.ascontiguousarray(front, np.float32).reshape(len(front), -1))
            sheet = sheet.resize((sheet.width, length), Image.Resampling.BILINEAR)
            values = np.moveaxis(np.asarray(sheet).reshape(length, *front.shape[1:]), 0, axis)
    return values


def _common_size(sizes: Sequence[Size]) -> Size:
    if len(set(sizes)) == 1 and math.prod(sizes[0]) <= _MOST_VOXELS_KEPT:
        return sizes[0]
    return tuple(min(median_low(lengths), _LARGEST_CHOSEN) for lengths in zip(*sizes, strict=True))
