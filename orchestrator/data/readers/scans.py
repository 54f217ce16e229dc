"""A volume as it is stored, and the formats that store it as one array: NIfTI and .npy."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from orchestrator.data.readers.layouts import Layout, Size, Unfit, at_depth, deepest, shown


@dataclass(frozen=True)
class Scan:
    """Opening one reads only headers."""

    axes: str  # such as "xyzc"; c is the channels
    shape: Size
    depth: str
    read: Callable[[Layout], np.ndarray]  # in the scan's own shape and at the layout's depth


def is_nifti(name: str) -> bool:
    return name.lower().endswith((".nii", ".nii.gz"))


def open_nifti(path: Path, *, as_stored: bool) -> Scan:
    """Turned so that x runs to the patient's right, y to the front and z to the head, unless wanted `as_stored`."""
    import nibabel
    from nibabel.orientations import apply_orientation, io_orientation

    image: Any = nibabel.load(path)
    if len(image.shape) < 3:
        raise Unfit(f"it is flat ({shown(image.shape)}). Give a file with three axes")
    stored = (*image.shape[:3], math.prod(image.shape[3:]))
    # Without either code the file has no orientation, and nibabel would guess one that mirrors x.
    oriented = not as_stored and (image.header["sform_code"] or image.header["qform_code"])
    turn = io_orientation(image.affine if oriented else np.eye(4))
    if np.isnan(turn).any():
        raise Unfit("its affine gives an axis no direction. Correct it, or name the stored order as `axes:`")
    depth = _depth(image.get_data_dtype())
    if (image.dataobj.slope, image.dataobj.inter) != (1, 0):
        depth = "float32"

    def read(layout: Layout) -> np.ndarray:
        values = np.asarray(image.dataobj, depth).reshape(stored, order="F")
        return apply_orientation(at_depth(values, depth, layout.depth), turn)

    return Scan("xyzc", (*(stored[axis] for axis in turn[:, 0].argsort()), stored[3]), depth, read)


def open_npy(path: Path, *, as_stored: bool) -> Scan:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.ndim not in (3, 4):
        raise Unfit(f"its shape is {array.shape}. Save an array of three axes, or four with channels")
    if array.ndim == 4 and array.shape[0] > array.shape[-1] and not as_stored:
        raise Unfit(f"its shape is {array.shape}, so its channels may be last. Give `axes: zyxc` or `axes: czyx`")
    depth = _depth(array.dtype)

    def read(layout: Layout) -> np.ndarray:
        values = array * np.uint8(255) if array.dtype == bool else array.astype(depth, copy=False)
        return at_depth(values, depth, layout.depth)

    return Scan("czyx"[-array.ndim :], array.shape, depth, read)


def slice_layout(names: Sequence[str], layouts: Sequence[Layout]) -> Layout:
    """What the slices of one volume have in common."""
    if len(layouts) < 2:
        raise Unfit("it is a single slice. Name the folder of all its slices, or read it as an `image:`")
    for name, each in zip(names, layouts, strict=True):
        if each.size != layouts[0].size:
            raise Unfit(
                f"{name} is {shown(each.size)}, but {names[0]} is {shown(layouts[0].size)}. "
                "Keep only the slices of one volume there"
            )
    return Layout(max(each.channels for each in layouts), layouts[0].size, deepest(each.depth for each in layouts))


def _depth(dtype: np.dtype) -> str:
    if dtype.kind not in "biuf":
        raise Unfit(f"it holds {dtype}, not real numbers. Save it as numbers, with any channels on a fourth axis")
    return {"bool": "uint8", "uint8": "uint8", "uint16": "uint16"}.get(dtype.name, "float32")
